"""Faults in the work itself."""

import json
import time
from functools import partial
from typing import Any

import kombu
from amqp.exceptions import MessageNacked

from drills.faults.base import Scene, fault, until
from drills.faults.processes import rolling_deploy

OUT = "SELECT DISTINCT command, epoch::text FROM leveling_outbox WHERE epoch IS NOT NULL"
QUEUES = {"drill.entry": "low", "drill.step": "high", "drill.fragile": "high"}
NONSENSE: list[tuple[bytes, dict[str, Any]]] = [
    (b"\xff\x00 not JSON", {}),
    (b'{"no": "task"}', {}),
    (b"[[], {}, {}]", {"task": "someone.elses.task", "id": "1"}),
    (b'[["drill.entry", "no epoch"], {}, {}]', {"task": "leveling.work", "id": "2"}),
]


def publish(scene: Scene, messages: list[tuple[str, bytes, dict[str, Any]]]) -> bool:
    url = scene.random.choice(scene.rig.brokers).url()
    options = {"read_timeout": 5, "write_timeout": 5, "confirm_publish": True}
    connection: Any = kombu.Connection(url, transport_options=options)
    try:
        producer = connection.Producer()
        for queue, body, headers in messages:
            producer.publish(body, queue, content_type="application/json", headers=headers)
    except (*connection.connection_errors, *connection.channel_errors, MessageNacked):
        return False
    finally:
        connection.collect()
    return True


@fault("publish-twice", "rabbitmq")
def publish_twice(scene: Scene) -> None:
    """Clients send each request twice, and the messages under way are published again."""
    scene.traffic.repeating = True
    copied, stop_at = 0, time.monotonic() + 4
    while not copied or time.monotonic() < stop_at:
        copies = [
            (
                QUEUES.get(command, "normal"),
                json.dumps([[command, epoch], {}, {}]).encode(),
                {"task": "leveling.work", "id": epoch},
            )
            for command, epoch in until(lambda: scene.rig.sql(OUT), "a message to copy")
        ]
        copied += until(partial(publish, scene, copies * 2), "RabbitMQ")
        time.sleep(0.05)
    scene.traffic.repeating = False


@fault("poisonous-message", "rabbitmq")
def poisonous_message(scene: Scene) -> None:
    queue = scene.random.choice(["high", "normal", "low"])
    until(partial(publish, scene, [(queue, *message) for message in NONSENSE]), "RabbitMQ")


@fault("poisonous-command", "poison")
def poisonous_command(scene: Scene) -> None:
    """One item kills any process that runs it. The rest of its batch must still be done."""
    [poison] = scene.traffic.names("poison", 1)
    bystanders: dict[str, Any] = {name: {} for name in scene.traffic.names("bystander", 20)}
    scene.traffic.submit("fragile", {poison: {"poisonous": True}} | bystanders)


@fault("replay-old-schema", "release", cuts_calls=True)
def replay_old_schema(scene: Scene) -> None:
    """Commands die of a bug, a release with a new schema fixes it, and they are replayed."""
    rig, names = scene.rig, scene.traffic.names("old", 20)
    scene.traffic.submit("fragile", {name: {"refused_by": rig.release} for name in names})
    letters = "leveling_deadletter WHERE state = 'waiting' AND cause LIKE 'a bug%'"
    until(lambda: rig.count(letters) == len(names), "the dead letters")
    rolling_deploy(scene)

    def replayed() -> bool:
        if not rig.count(letters):
            return True
        cohort = ["--command=drill.fragile", "--cause=a bug", "--limit=100", "--rate=20"]
        rig.manage("replay", *cohort, "--yes", "--reason=fixed")
        return False

    until(replayed, "the replay")
