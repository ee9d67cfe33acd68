"""One drill: faults under load, recovery with no help, and then the check."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg

from config.stack.errors import StackError
from drills import checker, evidence
from drills.builds import build
from drills.conductor import STALL_SECONDS, Conductor
from drills.plans import Plan
from drills.recovery import OPEN
from drills.rig import Rig
from drills.traffic import Traffic
from tests.support.providers import SmtpServer

UNKNOWN = "leveling_outbox WHERE stage = 'unknown'"
PUPILS_PER_SECOND = 5


def drill(
    plan: Plan, seed: int, folder: Path, without: str | None, say: Callable[[str], None]
) -> dict[str, Any]:
    with SmtpServer() as provider:
        provider.delay = 0.02
        rig = plan.rig(folder, build(folder / "source", without), provider)
        try:
            seeded = rig.start(pupils=round(PUPILS_PER_SECOND * plan.faults * plan.gap))
            return _run(plan, seed, rig, Traffic(list(rig.web_ports.values()), seeded), say)
        finally:
            rig.stop()


def _run(
    plan: Plan, seed: int, rig: Rig, traffic: Traffic, say: Callable[[str], None]
) -> dict[str, Any]:
    conductor, started = Conductor(plan, rig, traffic, say), time.monotonic()
    conductor.run(seed)
    rig.provider.recover()
    calm = time.monotonic()
    say("     The faults are over. Waiting for the backlog to clear by itself.")
    stalls = _await_recovery(rig)
    recovered = time.monotonic()

    # The one thing left to a person: SMTP cannot be asked about a call that was cut short.
    if unknown := rig.count(UNKNOWN):
        try:
            rig.chore("resolve_unknown()", input="\n".join(evidence.mails_taken(rig)))
        except StackError as error:
            conductor.troubles.append(str(error))
        stalls = stalls or _await_recovery(rig)

    found = evidence.gather(rig, traffic.receipts)
    found.unknown = unknown
    found.faults_that_cut_calls = sum(fault.cuts_calls for fault in conductor.injected)
    found.a_worker_was_frozen = any(fault.name == "freeze-pool" for fault in conductor.injected)
    broken = checker.check(found)
    broken["no recovery"] = stalls + conductor.troubles
    broken["wrong answers"] = traffic.complaints
    return {
        "passed": not any(broken.values()),
        "seed": seed,
        "commands": len(traffic.receipts),
        "by_kind": Counter(name.partition(":")[0] for name in traffic.receipts),
        "faults": len(conductor.injected),
        "seconds_of_faults": round(calm - started),
        "seconds_to_recover": round(recovered - calm),
        "answers": traffic.answers,
        "mails": len(found.mails),
        "unknown": unknown,
        "faults_that_cut_calls": found.faults_that_cut_calls,
        "most_doubts_of_one_worker": found.most_doubts_of_one_worker,
        "most_calls_in_a_second": checker.busiest_second(found.calls),
        "most_calls_at_once": found.most_calls_at_once,
        "broken": {promise: len(cases) for promise, cases in broken.items()},
        "examples": [f"{promise}: {c}" for promise, cases in broken.items() for c in cases[:5]],
    }


def _await_recovery(rig: Rig) -> list[str]:
    """However slow the machine, wait for as long as the backlog shrinks."""
    least, shrank_at = None, time.monotonic()
    while time.monotonic() - shrank_at < STALL_SECONDS:
        with suppress(psycopg.OperationalError):
            if not rig.count(OPEN):
                return []
            if (total := rig.count("leveling_outbox")) != least:
                least, shrank_at = total, time.monotonic()
        time.sleep(0.5 if least is None or least < 10_000 else 3)
    return [f"{least} commands made no progress for {STALL_SECONDS} s"]
