"""Parts of the system that have stopped."""

from collections.abc import Iterator

from leveling.alerts.findings import Finding, FindingKind
from leveling.alerts.situation import Liveness, Pause, Situation
from leveling.core.causes import RESTORED
from leveling.core.formatting import count, span
from leveling.core.pressure import Level

STALLED_SECONDS = 14
"""Three checks by the monitor: enough for a restarted relay or worker to begin work."""


def silent_monitor(sign: Liveness, owners: tuple[str, ...]) -> Finding:
    summary = f"The monitor {_silence(sign)}, so nothing is recovered, shed or alerted on."
    return Finding(
        FindingKind.MONITOR,
        "monitor",
        Level.PAGE,
        summary,
        "Start `monitor`.",
        owners,
        size=sign.age or 0,
    )


def processes(now: Situation) -> Iterator[Finding]:
    if not now.monitor.alive:
        yield silent_monitor(now.monitor, now.owners())
    if not now.relay.alive:
        summary = f"The relay {_silence(now.relay)}, so work is accepted and never sent to workers."
        yield Finding(
            FindingKind.RELAY,
            "relay",
            Level.PAGE,
            summary,
            "Start `relay`.",
            now.owners(),
            size=now.relay.age or 0,
        )
    for name, queue in now.snapshot.queues.items():
        if not queue.workers and now.owners(name):
            waiting = now.waiting(name)
            yield Finding(
                FindingKind.WORKERS,
                name,
                Level.PAGE if waiting else Level.WARN,
                f"No worker is on the queue {name}, with {count(waiting, 'operation')} waiting.",
                f"Start `worker {name}`.",
                now.owners(name),
                size=waiting,
            )


def servers(now: Situation) -> Iterator[Finding]:
    if not now.redis_up:
        summary = "Redis does not answer, so no provider is called and no rate is measured."
        step = "Start Redis. Work is still accepted, and resumes by itself."
        yield Finding(FindingKind.REDIS, "redis", Level.PAGE, summary, step, now.owners())
    elif refusals := [each.refusal for each in now.snapshot.dependencies.values() if each.refusal]:
        summary = f"Redis refuses the limiter's script, so no provider is called: {refusals[0]}"
        step = "Check the server's memory, permissions and mode. Work resumes by itself."
        yield Finding(FindingKind.REDIS, "redis", Level.PAGE, summary, step, now.owners())
    elif now.stalled_for >= STALLED_SECONDS and is_stalled(now):
        summary = "The relay is running and work is ready, but none of it reaches a worker."
        step = "Check RabbitMQ for an outage or an alarm; the relay's log has the error."
        yield Finding(FindingKind.BROKER, "rabbitmq", Level.PAGE, summary, step, now.owners())
    if now.delivery_error:
        summary = f"An alert could not be delivered ({now.delivery_error})."
        step = "Check the alerts' mail server or webhook. Delivery is tried again."
        yield Finding(FindingKind.NOTICES, "alerts", Level.WARN, summary, step)


def breakers(now: Situation) -> Iterator[Finding]:
    for name, dependency in now.snapshot.dependencies.items():
        if dependency.breaker == "closed" or (name in now.pauses and now.pauses[name].tentative):
            continue
        cause = next((f" ({c})" for n, c in now.last_failures.items() if _calls(now, n, name)), "")
        sooner = ""
        if dependency.held_for > 60:
            sooner = f" The next is in {span(dependency.held_for)}; `resume {name}` tries at once."
        yield Finding(
            FindingKind.BREAKER,
            name,
            Level.PAGE,
            f"The provider {name} has been failing for {span(dependency.failing_for)}{cause}, "
            f"and its breaker holds back {count(now.waiting(name), 'operation')}.",
            f"Check the provider. Work resumes by itself once a probe gets through.{sooner}",
            now.owners(name),
            size=dependency.failing_for,
        )


def pauses(now: Situation) -> Iterator[Finding]:
    for name, pause in now.pauses.items():
        if not now.owners(name):
            continue
        why = f" ({pause.reason})" if pause.reason else ""
        who = "paused itself" if pause.automatic else f"was paused by {pause.by}"
        why += "".join(f", then by {by} ({reason or 'no reason'})" for by, reason in pause.later)
        yield Finding(
            FindingKind.PAUSED,
            name,
            Level.PAGE if pause.automatic else Level.CALM,
            f"{name} {who}{why}, with {count(now.waiting(name), 'operation')} waiting.",
            _how_to_resume(pause),
            now.owners(name),
            size=now.waiting(name),
        )


def undeclared(now: Situation) -> Iterator[Finding]:
    for name, state in now.snapshot.commands.items():
        if not state.declared and state.depth.open:
            summary = f"No installed app declares {name}, which has {state.depth.open:,} waiting."
            step = "Deploy the code that declares it to every process."
            yield Finding(
                FindingKind.UNDECLARED, name, Level.WARN, summary, step, size=state.depth.open
            )


def _how_to_resume(pause: Pause) -> str:
    if RESTORED in (pause.reason, *(reason for _, reason in pause.later)):
        return "Export the provider's log of what it has taken, and give it to `restored settle`."
    if pause.tentative:
        return "Fix the cause, then resume it. It also resumes by itself if new work gets through."
    if pause.later:
        return "One resume lifts all of these pauses, so agree on it first."
    return "Fix the cause, then resume it." if pause.automatic else "Resume it when you are ready."


def is_stalled(now: Situation) -> bool:
    """Work that nothing holds back has waited, while nothing at all has moved."""
    if not (now.relay.alive and now.monitor.alive and now.redis_up):
        return False
    if any(state.rates.completions or state.depth.longest_run for _, state in now.under()):
        return False
    for command, state in now.under():
        if state.paused or not now.snapshot.queues[command.queue_name].workers:
            continue
        provider = now.provider_of(command)
        if provider and (provider.breaker != "closed" or provider.saturated or provider.refusal):
            continue
        if state.depth.pressing_age and not state.rates.failures:
            return True
    return False


def _calls(now: Situation, command: str, dependency: str) -> bool:
    return command in now.commands and dependency in now.commands[command].controlled_by


def _silence(sign: Liveness) -> str:
    return "is not running" if sign.age is None else f"has been silent for {span(sign.age)}"
