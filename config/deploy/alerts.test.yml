# promtool test rules config/deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a system within its objectives raises nothing
    interval: 1m
    input_series:
      - { series: 'leveling_component_up{component="monitor"}', values: 1+0x20 }
      - { series: 'leveling_objective_seconds{command="c",owner="shop",queue="normal"}', values: 300+0x20 }
      - { series: 'leveling_accept_seconds_count{outcome="accepted"}', values: 0+1000x20 }
      - { series: 'leveling_accept_seconds_bucket{outcome="accepted",le="0.3"}', values: 0+995x20 }
      - { series: 'leveling_endings_total{command="c",ending="succeeded"}', values: 0+100x20 }
      - { series: 'leveling_endings_total{command="c",ending="expired"}', values: 0+0x20 }
      - { series: 'leveling_late_completions_total{command="c"}', values: 0+4x20 }
      - { series: 'leveling_workers{queue="normal"}', values: 3+0x20 }
      - { series: 'leveling_workers{queue="low"}', values: 0+0x20 }
      - { series: 'leveling_pressure_level{command="c",owner="shop",queue="normal"}', values: 0+0x20 }
      - { series: 'leveling_oldest_age_seconds{command="c",owner="shop",queue="normal"}', values: 100+0x20 }
      - { series: 'leveling_outbox_entries{command="c",owner="shop",queue="normal",stage="dead"}', values: 0+0x20 }
      - { series: 'leveling_waited_long{command="c",owner="shop",queue="normal"}', values: 5000+0x20 }
      - { series: 'leveling_depth_objective{command="c",owner="shop",queue="normal"}', values: 5000+0x20 }
      - { series: 'leveling_paused{command="c",owner="shop",queue="normal"}', values: 0+0x20 }
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: []

  - name: no metrics at all
    interval: 1m
    input_series:
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="LevelingUnreachable",owner="operator"}', value: 1 }

  - name: a restart of the relay raises nothing
    interval: 1m
    input_series:
      - { series: 'leveling_component_up{component="relay"}', values: 1+0x14 0 1 }
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: []

  - name: parts that have stopped
    interval: 1m
    input_series:
      - { series: 'leveling_objective_seconds{command="c",owner="shop",queue="normal"}', values: 300+0x20 }
      - { series: 'leveling_component_up{component="monitor"}', values: 0+0x20 }
      - { series: 'leveling_component_up{component="relay"}', values: 0+0x20 }
      - { series: 'leveling_component_up{component="redis"}', values: 0+0x20 }
      - { series: 'leveling_workers{queue="normal"}', values: 0+0x20 }
      - { series: 'leveling_dependency_breaker_open{dependency="mail"}', values: 1+0x20 }
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="LevelingMonitorSilent",owner="operator"}', value: 1 }
          - { labels: '{alertname="LevelingRelaySilent",owner="operator"}', value: 1 }
          - { labels: '{alertname="LevelingRedisDown",owner="operator"}', value: 1 }
          - { labels: '{alertname="LevelingNoWorker",owner="operator"}', value: 1 }
          - { labels: '{alertname="LevelingBreakerOpen",owner="operator"}', value: 1 }

  - name: the first step of the ladder, seen by two servers
    interval: 1m
    input_series:
      - { series: 'leveling_component_up{component="monitor"}', values: 1+0x20 }
      - { series: 'leveling_pressure_level{command="c",owner="shop",queue="normal",instance="a"}', values: 1+0x20 }
      - { series: 'leveling_pressure_level{command="c",owner="shop",queue="normal",instance="b"}', values: 1+0x20 }
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="LevelingAgeWarn",owner="shop"}', value: 1 }

  - name: work that is overdue but off the ladder
    interval: 1m
    input_series:
      - { series: 'leveling_component_up{component="monitor"}', values: 1+0x20 }
      - { series: 'leveling_objective_seconds{command="c",owner="shop",queue="normal"}', values: 300+0x20 }
      - { series: 'leveling_oldest_age_seconds{command="c",owner="shop",queue="normal"}', values: 301+0x20 }
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="LevelingAgeWarn",owner="shop"}', value: 1 }

  - name: the top of the ladder
    interval: 1m
    input_series:
      - { series: 'leveling_component_up{component="monitor"}', values: 1+0x20 }
      - { series: 'leveling_objective_seconds{command="c",owner="shop",queue="normal"}', values: 300+0x20 }
      - { series: 'leveling_pressure_level{command="c",owner="shop",queue="normal"}', values: 3+0x20 }
      - { series: 'leveling_oldest_age_seconds{command="c",owner="shop",queue="normal"}', values: 400+0x20 }
      - { series: 'leveling_waited_long{command="c",owner="shop",queue="normal"}', values: 5001+0x20 }
      - { series: 'leveling_depth_objective{command="c",owner="shop",queue="normal"}', values: 5000+0x20 }
      - { series: 'leveling_paused{command="c",owner="shop",queue="normal"}', values: 0+0x20 }
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="LevelingAgePage",owner="shop"}', value: 1 }
          - { labels: '{alertname="LevelingSheddingDoesNotHelp",owner="shop"}', value: 1 }
          - { labels: '{alertname="LevelingDepth",owner="shop"}', value: 1 }

  - name: work that waits for a person
    interval: 1m
    input_series:
      - { series: 'leveling_component_up{component="monitor"}', values: 1+0x20 }
      - { series: 'leveling_outbox_entries{command="c",owner="shop",queue="normal",stage="dead"}', values: 1+0x20 }
      - { series: 'leveling_outbox_entries{command="c",owner="shop",queue="normal",stage="unknown"}', values: 1+0x20 }
      - { series: 'leveling_foreign_dead_letters', values: 1+0x20 }
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="LevelingDeadLetters",owner="shop"}', value: 1 }
          - { labels: '{alertname="LevelingUnknownOutcome",owner="shop"}', value: 1 }
          - { labels: '{alertname="LevelingForeignDeadLetters",owner="operator"}', value: 1 }

  - name: both service objectives missed
    interval: 1m
    input_series:
      - { series: 'leveling_component_up{component="monitor"}', values: 1+0x20 }
      - { series: 'leveling_objective_seconds{command="c",owner="shop",queue="normal"}', values: 300+0x20 }
      - { series: 'leveling_accept_seconds_count{outcome="accepted"}', values: 0+1000x20 }
      - { series: 'leveling_accept_seconds_bucket{outcome="accepted",le="0.3"}', values: 0+980x20 }
      - { series: 'leveling_endings_total{command="c",ending="succeeded"}', values: 0+100x20 }
      - { series: 'leveling_endings_total{command="c",ending="expired"}', values: 0+0x20 }
      - { series: 'leveling_late_completions_total{command="c"}', values: 0+6x20 }
    promql_expr_test:
      - expr: count by (alertname, owner) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="LevelingAcceptingSlow",owner="operator"}', value: 1 }
          - { labels: '{alertname="LevelingCompletionLate",owner="shop"}', value: 1 }
