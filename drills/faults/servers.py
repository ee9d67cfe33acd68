"""Faults in PostgreSQL, RabbitMQ and Redis."""

import shutil
from contextlib import ExitStack, suppress
from subprocess import CalledProcessError

import psutil
import psycopg
import redis

from config.stack.servers import RabbitMQ
from drills.faults.base import Scene, fault, until
from drills.faults.processes import kill
from drills.rig import Rig
from drills.rig.single import kill_tree, tree

DISCONNECT_OTHERS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND application_name != 'hog'
"""


@fault("kill-postgres", "postgres", cuts_calls=True)
def kill_postgres(scene: Scene) -> None:
    kill(scene.rig, "postgres")
    until(scene.rig.postgres.ready, "PostgreSQL")


@fault("postgres-full", "postgres", cuts_calls=True)
def use_up_connections(scene: Scene) -> None:
    with ExitStack() as hogs:

        def hog() -> psycopg.Connection:
            url = scene.rig.postgres.url()
            return hogs.enter_context(psycopg.connect(url, application_name="hog", autocommit=True))

        first = until(hog, "PostgreSQL")
        for _ in range(3):
            with suppress(psycopg.OperationalError):
                while True:
                    hog()
            first.execute(DISCONNECT_OTHERS)
            scene.last(0.1, 0.2)
        with suppress(psycopg.OperationalError):
            while True:
                hog()
        scene.last()


@fault("postgres-read-only", "postgres", cuts_calls=True)
def refuse_writes(scene: Scene) -> None:
    with until(scene.rig.connect, "PostgreSQL") as connection:
        connection.execute("SET default_transaction_read_only = off")
        connection.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        connection.execute("SELECT pg_reload_conf()")
        scene.last()
        connection.execute("ALTER SYSTEM RESET default_transaction_read_only")
        connection.execute("SELECT pg_reload_conf()")


@fault("kill-redis", "redis")
def kill_redis(scene: Scene) -> None:
    kill(scene.rig, "redis")
    until(scene.rig.redis.ready, "Redis")


@fault("empty-redis", "redis")
def empty_redis(scene: Scene) -> None:
    with redis.Redis.from_url(scene.rig.redis.url()) as client:
        until(client.flushall, "Redis")


@fault("kill-rabbitmq", "rabbitmq")
def kill_rabbitmq(scene: Scene) -> None:
    broker = scene.random.choice(scene.rig.brokers)
    kill(scene.rig, broker.name)
    until(broker.ready, "RabbitMQ")


@fault("wipe-rabbitmq", "rabbitmq")
def wipe_rabbitmq(scene: Scene) -> None:
    [broker] = scene.rig.brokers
    power_off(scene.rig, broker.name)
    shutil.rmtree(broker.folder / "data")
    scene.rig.supervisor.start(broker.name)
    until(broker.ready, "RabbitMQ")


@fault("memory-alarm", "rabbitmq")
def memory_alarm(scene: Scene) -> None:
    broker = scene.random.choice(scene.rig.brokers)
    control(broker, "set_vm_memory_high_watermark", "absolute", "1MB")
    scene.last(4, 8)
    control(broker, "set_vm_memory_high_watermark", "0.6")


def control(broker: RabbitMQ, *arguments: str) -> str:
    def attempt() -> list[str]:
        with suppress(CalledProcessError):
            return [broker.control(*arguments)]
        return []

    return until(attempt, "rabbitmqctl")[0]


def power_off(rig: Rig, name: str) -> None:
    """SIGKILL with no restart. It is frozen first, so that it never acts on the order to stop."""
    process = rig.process(name)
    for each in tree(process):
        with suppress(psutil.NoSuchProcess):
            each.suspend()
    rig.supervisor.ask_to_stop(name)
    kill_tree(process)
    rig.supervisor.stop(name)
