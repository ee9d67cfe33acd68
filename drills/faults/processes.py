"""Faults in the site's own processes."""

import time
from contextlib import suppress
from functools import partial

import psutil

from drills.faults.base import Scene, fault, until
from drills.rig import Rig
from drills.rig.single import kill_tree, tree
from tests.support.providers import Stall

HOLDERS = """
    SELECT DISTINCT substring(worker FROM '[0-9]+$')::int FROM leveling_outbox
    WHERE epoch IS NOT NULL AND running
"""
GRACE_SECONDS = 60


def kill(rig: Rig, name: str) -> None:
    """SIGKILL a program with its children, and return once the supervisor has started another."""
    process = until(partial(rig.process, name), name)
    with suppress(psutil.NoSuchProcess):
        kill_tree(process)
    until(lambda: rig.process(name) != process, f"a new {name}")


def restart(rig: Rig, name: str) -> None:
    """SIGTERM, and SIGKILL if the grace runs out, as an orchestrator does."""
    process = until(partial(rig.process, name), name)
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        if psutil.wait_procs([process], timeout=GRACE_SECONDS)[1]:
            kill_tree(process)
    until(lambda: rig.process(name) != process, f"a new {name}")


def busy_worker(scene: Scene) -> tuple[str, psutil.Process]:
    """A pool, and one of its children: one in the middle of its work, if any is seen."""

    def children() -> list[tuple[str, psutil.Process]]:
        pools = scene.rig.named("worker")
        return [(pool, child) for pool in pools for child in scene.rig.process(pool).children()]

    for _ in range(20):
        everyone = until(children, "a worker")
        [rows] = until(lambda: [scene.rig.sql(HOLDERS)], "PostgreSQL")
        pids = {pid for (pid,) in rows}
        if busy := [(pool, child) for pool, child in everyone if child.pid in pids]:
            return scene.random.choice(busy)
    return scene.random.choice(everyone)


def kill_one(kind: str, scene: Scene) -> None:
    kill(scene.rig, scene.random.choice(scene.rig.named(kind)))


for kind in ("web", "relay", "monitor"):
    fault(f"kill-{kind}", kind)(partial(kill_one, kind))


@fault("kill-child", "child", cuts_calls=True)
def kill_child(scene: Scene) -> None:
    with suppress(psutil.NoSuchProcess):
        busy_worker(scene)[1].kill()


@fault("kill-pool", "pool", cuts_calls=True)
def kill_pool(scene: Scene) -> None:
    kill(scene.rig, busy_worker(scene)[0])


@fault("kill-mid-call", "provider", cuts_calls=True)
def kill_mid_call(scene: Scene) -> None:
    """The provider has taken a mail, and its worker dies before it hears so."""
    rig, provider = scene.rig, scene.rig.provider
    provider.fail(Stall())
    taken = len(provider.accepted)
    until(lambda: len(provider.accepted) > taken, "a mail")
    for pool in rig.named("worker-normal"):
        with suppress(KeyError, psutil.NoSuchProcess):
            for child in rig.process(pool).children():
                child.kill()


@fault("freeze-pool", "freezer", cuts_calls=True)
def freeze_pool(scene: Scene) -> None:
    """Until its leases have run out. The parent too, or it would kill the child for us."""
    pool = busy_worker(scene)[0]
    freeze(scene, pool, seconds=40 if "normal" in pool else 20)


@fault("freeze-daemon", "freezer")
def freeze_daemon(scene: Scene) -> None:
    rig = scene.rig
    freeze(scene, scene.random.choice(rig.named("relay") + rig.named("monitor")), seconds=12)


def freeze(scene: Scene, name: str, seconds: float) -> None:
    processes = until(lambda: tree(scene.rig.process(name)), name)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    time.sleep(seconds)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.resume()


@fault("wrong-clock", "clock", cuts_calls=True)
def wrong_clock(scene: Scene) -> None:
    """The pool keeps its wrong clock for the rest of the drill."""
    pool = scene.random.choice(scene.rig.named("worker"))
    minutes = scene.random.choice([-1, 1]) * scene.random.randint(3, 30)
    scene.rig.define(pool, DRILL_CLOCK_SECONDS=str(minutes * 60))
    restart(scene.rig, pool)


@fault("rolling-deploy", "release", cuts_calls=True)
def rolling_deploy(scene: Scene) -> None:
    """A new schema for every command, reaching the processes one by one in any order."""
    rig = scene.rig
    rig.release += 1
    for name in scene.random.sample(list(rig.arguments), len(rig.arguments)):
        rig.define(name)
        restart(rig, name)
        time.sleep(1)
