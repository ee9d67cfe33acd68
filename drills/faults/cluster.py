"""Faults that only a cluster can ride out."""

import json

from drills.faults.base import Scene, fault, until
from drills.faults.servers import control, power_off
from drills.rig import Cluster

DONE = "leveling_operation WHERE ending = 'succeeded' AND command = 'drill.entry'"


def work_goes_on(scene: Scene, without: str) -> None:
    """Commands that are submitted now must be done before anything is repaired."""
    [name] = scene.traffic.names("entry", 1)
    scene.traffic.submit("entry", {name: {}})
    until(lambda: scene.rig.count(f"{DONE} AND key = '{name}'"), f"work without {without}")


@fault("lose-leader", "rabbitmq")
def lose_leader(scene: Scene) -> None:
    rig = scene.rig
    listing = ["list_queues", "-p", "leveling", "--formatter=json", "name", "leader", "members"]
    [queue] = [q for q in json.loads(control(rig.brokers[0], *listing)) if q["name"] == "low"]
    if len(queue["members"]) != len(rig.brokers):
        raise AssertionError(f"the queue has replicas only on {queue['members']}")
    [leader] = [node for node in rig.brokers if queue["leader"].startswith(f"{node.name}@")]
    power_off(rig, leader.name)
    work_goes_on(scene, leader.name)
    rig.supervisor.start(leader.name)
    until(leader.ready, leader.name)


@fault("lose-machine", "release", cuts_calls=True)
def lose_machine(scene: Scene) -> None:
    """One of each process at once."""
    rig, machine = scene.rig, scene.random.choice(scene.rig.machines)
    names = [name for name in rig.arguments if name.endswith(f"-{machine}")]
    for name in names:
        power_off(rig, name)
    work_goes_on(scene, f"machine {machine}")
    for name in names:
        rig.supervisor.start(name)


@fault("promote-standby", "postgres", cuts_calls=True)
def promote_standby(scene: Scene) -> None:
    assert isinstance(scene.rig, Cluster)
    power_off(scene.rig, "postgres")
    scene.rig.promote_standby()
    work_goes_on(scene, "the old primary")
