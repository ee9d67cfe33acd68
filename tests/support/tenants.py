"""A dependency with limits for each tenant, and the tenants' servers."""

from collections import Counter

from leveling import Dependency, Limit
from leveling.monitor import measurement
from tests.support.commands import declare_call, submit


class Servers:
    """A tenant or a key in `faults` raises that error."""

    def __init__(self):
        self.faults = {}
        self.calls = Counter()
        self.taken = Counter()

    def __call__(self, job):
        self.calls[job.tenant] += 1
        if fault := self.faults.get(job.key) or self.faults.get(job.tenant):
            raise fault
        self.taken[job.tenant] += 1


def declare_hook(handler, concurrency=20, **limit):
    hooks = Dependency("hooks", concurrency=concurrency, per_tenant=Limit(**limit))
    return declare_call(handler, dependency=hooks, repeatable=True)


def send(declared, tenant, count, prefix=""):
    return submit(declared, *(f"{prefix}{tenant}-{n}" for n in range(count)), tenant=tenant)


def depth(declared):
    return measurement.measure().commands[declared.name].depth
