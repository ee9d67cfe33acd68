# Prometheus rules. Every web server reports the whole fleet's figures, so each rule takes the
# maximum over servers and never the sum. Route by the labels owner and severity.
groups:
  - name: leveling
    rules:
      - record: leveling:accepts:increase10m
        expr: sum(max by (outcome) (increase(leveling_accept_seconds_count{outcome!="refused"}[10m])))
      - record: leveling:accepts_missed:increase10m
        expr: |
          leveling:accepts:increase10m
          - max(increase(leveling_accept_seconds_bucket{outcome="accepted",le="0.3"}[10m]))
      - record: command:leveling_due:increase10m
        expr: |
          sum by (command) (
            max by (command, ending) (increase(leveling_endings_total{ending!="cancelled"}[10m])))
      - record: command:leveling_missed:increase10m
        expr: |
          max by (command) (increase(leveling_late_completions_total[10m]))
          + max by (command) (increase(leveling_endings_total{ending="expired"}[10m]))

      - alert: LevelingUnreachable
        expr: absent(leveling_component_up)
        for: 2m
        labels: { severity: page, owner: operator }
        annotations:
          summary: "No web server reports metrics: the site or its database is down."
          runbook: /admin/leveling/overview/runbook/#the-site-is-down

      - alert: LevelingMonitorSilent
        expr: max(leveling_component_up{component="monitor"}) == 0
        for: 1m
        labels: { severity: page, owner: operator }
        annotations:
          summary: "The monitor is silent, so the site sends no other alert."
          runbook: /admin/leveling/overview/runbook/#the-monitor-is-silent

      - alert: LevelingRelaySilent
        expr: max(leveling_component_up{component="relay"}) == 0
        for: 1m
        labels: { severity: page, owner: operator }
        annotations:
          summary: "The relay is silent."
          runbook: /admin/leveling/overview/runbook/#the-relay-is-silent

      - alert: LevelingRedisDown
        expr: max(leveling_component_up{component="redis"}) == 0
        for: 1m
        labels: { severity: page, owner: operator }
        annotations:
          summary: "Redis does not answer."
          runbook: /admin/leveling/overview/runbook/#redis-is-down

      - alert: LevelingNoWorker
        expr: max by (queue) (leveling_workers) == 0 and on (queue) leveling_objective_seconds
        for: 1m
        labels: { severity: page, owner: operator }
        annotations:
          summary: "No worker is on the queue {{ $labels.queue }}."
          runbook: /admin/leveling/overview/runbook/#a-queue-has-no-worker

      - alert: LevelingBreakerOpen
        expr: max by (dependency) (leveling_dependency_breaker_open) == 1
        for: 1m
        labels: { severity: page, owner: operator }
        annotations:
          summary: "The provider {{ $labels.dependency }} is failing."
          runbook: /admin/leveling/overview/runbook/#a-provider-is-failing

      - alert: LevelingAgeWarn
        expr: |
          max by (command, owner) (leveling_pressure_level) == 1
          or max by (command, owner) (leveling_oldest_age_seconds / leveling_objective_seconds) >= 1
          unless max by (command, owner) (leveling_pressure_level) >= 2
        labels: { severity: warn }
        annotations:
          summary: "{{ $labels.command }} is growing late."
          runbook: /admin/leveling/overview/runbook/#work-is-late

      - alert: LevelingAgePage
        expr: max by (command, owner) (leveling_pressure_level) >= 2
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.command }} is about to miss its objective."
          runbook: /admin/leveling/overview/runbook/#work-is-late

      - alert: LevelingSheddingDoesNotHelp
        expr: max by (command, owner) (leveling_pressure_level) == 3
        labels: { severity: page }
        annotations:
          summary: "Shedding has not helped {{ $labels.command }}."
          runbook: /admin/leveling/overview/runbook/#shedding-does-not-help

      - alert: LevelingDepth
        expr: max by (command, owner) (leveling_waited_long > leveling_depth_objective and leveling_paused == 0)
        for: 1m
        labels: { severity: warn }
        annotations:
          summary: "Too much of {{ $labels.command }} is waiting."
          runbook: /admin/leveling/overview/runbook/#too-much-work-is-waiting

      - alert: LevelingDeadLetters
        expr: max by (command, owner) (leveling_outbox_entries{stage="dead"}) > 0
        labels: { severity: warn }
        annotations:
          summary: "{{ $labels.command }} has dead letters."
          runbook: /admin/leveling/overview/runbook/#there-are-dead-letters

      - alert: LevelingForeignDeadLetters
        expr: max(leveling_foreign_dead_letters) > 0
        labels: { severity: warn, owner: operator }
        annotations:
          summary: "Unreadable messages were dead-lettered."
          runbook: /admin/leveling/overview/runbook/#there-are-dead-letters

      - alert: LevelingUnknownOutcome
        expr: max by (command, owner) (leveling_outbox_entries{stage="unknown"}) > 0
        labels: { severity: warn }
        annotations:
          summary: "{{ $labels.command }} has a call whose outcome is unknown."
          runbook: /admin/leveling/overview/runbook/#an-outcome-is-unknown

      - alert: LevelingAcceptingSlow
        expr: |
          leveling:accepts_missed:increase10m >= 5
          and leveling:accepts_missed:increase10m / leveling:accepts:increase10m > 0.01
        labels: { severity: warn, owner: operator }
        annotations:
          summary: "Under 99% of requests are accepted within 300 ms."
          runbook: /admin/leveling/overview/runbook/#accepting-is-slow

      - alert: LevelingCompletionLate
        expr: |
          max by (command, owner) (leveling_objective_seconds)
          and on (command) command:leveling_missed:increase10m >= 5
          and on (command) command:leveling_missed:increase10m / command:leveling_due:increase10m > 0.05
        labels: { severity: warn }
        annotations:
          summary: "Under 95% of {{ $labels.command }} is done in time."
          runbook: /admin/leveling/overview/runbook/#too-little-is-done-in-time
