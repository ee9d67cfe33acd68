"""What the overview must say of each fault, and what it must not say."""

import json
import subprocess
import threading
import time
from typing import Any, NamedTuple

from drills.deployments import Deployment
from drills.faults.base import until
from drills.traffic import Traffic


class Expected(NamedTuple):
    must: tuple[str, ...] = ()
    """The fault lasts until a finding of one of these kinds appears."""
    may: tuple[str, ...] = ()


# These say that work is slow, and blame nothing.
SYMPTOMS = {"age", "depth", "shedding", "acceptance", "completion", "arrivals"}
# Mail that piled up leaves at the provider's limit, which was lowered if its calls failed.
WHILE_RECOVERING = {"limit", "slow"}
LASTING = {"dead", "unknown"}
UNSETTLED = """leveling_outbox WHERE in_doubt AND stage <> 'unknown'
    AND (NOT running OR held_since < now() - interval '2 seconds')"""
CALM_FRAMES = 7
"""Two seconds each: longer than a process that is slow to restart takes to be called silent."""

_SILENT = ("relay", "monitor", "workers")
_CUT_CALLS = ("unknown", "lease")
# The monitor's first measurement may be from before the pools had started.
_STARTING = Expected(may=("workers",))
_NO_DATABASE = Expected(may=(*_SILENT, *_CUT_CALLS))
# A pool that once lost several children together may exit when Celery 5.7 reconnects.
_NO_RABBITMQ = Expected(may=("broker", "workers"))
_NO_REDIS = Expected(may=("redis",))

EXPECTED = {
    "kill-relay": Expected(may=("relay",)),
    "kill-monitor": Expected(may=("monitor",)),
    "kill-child": Expected(may=_CUT_CALLS),
    "kill-pool": Expected(may=("workers", *_CUT_CALLS)),
    "kill-mid-call": Expected(("unknown",), ("lease",)),
    "freeze-pool": Expected(("workers",), _CUT_CALLS),
    "freeze-daemon": Expected(("relay", "monitor")),
    "wrong-clock": Expected(may=("workers", *_CUT_CALLS)),
    **dict.fromkeys(["kill-postgres", "postgres-full", "postgres-read-only"], _NO_DATABASE),
    **dict.fromkeys(["disk-full", "cut-postgres", "black-hole-postgres"], _NO_DATABASE),
    **dict.fromkeys(["kill-rabbitmq", "wipe-rabbitmq", "cut-rabbitmq"], _NO_RABBITMQ),
    **dict.fromkeys(["memory-alarm", "black-hole-rabbitmq"], Expected(("broker",), ("workers",))),
    **dict.fromkeys(["kill-redis", "cut-redis"], _NO_REDIS),
    "stale-redis": Expected(may=("redis", "limit")),
    "black-hole-redis": Expected(("redis",)),
    "slow-provider": Expected(("slow",), ("limit",)),
    "provider-down": Expected(("breaker",), ("slow",)),
    "lying-provider": Expected(("unknown",)),
    "mail-burst": Expected(("limit", "slow")),
    "bad-recipients": Expected(("dead",)),
    "tenant-down": Expected(("tenants",)),
    "poisonous-message": Expected(("dead",)),
    "poisonous-command": Expected(("dead",), ("lease",)),
    "rolling-deploy": Expected(may=(*_SILENT, *_CUT_CALLS)),
    "replay-old-schema": Expected(("dead",), (*_SILENT, *_CUT_CALLS)),
}
"""A fault that is not here must cause no finding."""


class Overview:
    """Follows `backlog --watch`, and judges its findings by the one fault that is under way."""

    def __init__(self, deployment: Deployment, traffic: Traffic) -> None:
        self.deployment, self.traffic = deployment, traffic
        self.wrong: dict[tuple[str, str], str] = {}
        self.seen: dict[str, set[str]] = {}
        self._fault, self._expected, self._over = "no fault", _STARTING, False
        self._sizes: dict[tuple[str, str], float] = {}
        self._calm_frames = 0
        self._process = deployment.follow("backlog", "--json", "--watch")
        threading.Thread(target=self._read, args=[self._process], daemon=True).start()
        self._await_calm()

    def begin(self, fault: str) -> None:
        self.seen[fault] = set()
        self._fault, self._expected, self._over = fault, EXPECTED.get(fault, Expected()), False

    def await_finding(self) -> None:
        """Mail keeps coming meanwhile, since a fault that holds up no work need not be reported."""

        def found() -> bool:
            if not self._expected.must or self.seen[self._fault].intersection(self._expected.must):
                return True
            self.traffic.place_orders(1 if self._over else 5)
            time.sleep(0.5)
            return False

        until(found, f"the finding {' or '.join(self._expected.must)}")

    def end(self) -> None:
        self._over = True
        self.await_finding()
        self._await_calm()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _await_calm(self) -> None:
        # Or a call that this fault cut short would become unknown during the next.
        until(lambda: not self.deployment.count(UNSETTLED), "the calls in doubt")
        self._calm_frames = 0
        until(lambda: self._calm_frames >= CALM_FRAMES, "the findings to clear")

    def _read(self, process: subprocess.Popen[str]) -> None:
        for line in process.stdout or ():
            if "findings" in (frame := json.loads(line)):
                self.judge(frame["findings"])

    def judge(self, findings: list[dict[str, Any]]) -> None:
        allowed = {*self._expected.must, *self._expected.may}
        allowed |= WHILE_RECOVERING if self._over else set()
        news = [each for each in findings if self._is_news(each)]
        self._sizes = {(each["kind"], each["subject"]): each["size"] for each in findings}
        for each in news:
            self.seen.setdefault(self._fault, set()).add(each["kind"])
            if each["kind"] not in allowed:
                self.wrong[self._fault, each["kind"]] = f"{self._fault}: {each['summary']}"
        self._calm_frames = 0 if news else self._calm_frames + 1

    def _is_news(self, finding: dict[str, Any]) -> bool:
        """Dead letters and unknown outcomes of earlier faults stay until the end of the drill."""
        if finding["kind"] in LASTING:
            return finding["size"] > self._sizes.get((finding["kind"], finding["subject"]), 0)
        return finding["kind"] not in SYMPTOMS
