"""docs/recovery.md, with a real backup and a real standby."""

import subprocess
from collections import Counter

import httpx
import pytest
import redis

from drills.builds import ROOT
from drills.faults.servers import power_off
from drills.rig import Cluster, Rig
from tests.drills.test_drills import slow
from tests.support import wait_until
from tests.support.providers import Refuse, SmtpServer


class WithStandby(Cluster):
    machines = Rig.machines
    _brokers = Rig._brokers
    _await_brokers = Rig._await_brokers


@pytest.fixture
def rig(servers, request):
    kind = getattr(request, "param", Rig)
    with SmtpServer() as provider:
        rig = kind(servers.new_home(f"restore-{kind.__name__}"), ROOT, provider)
        try:
            rig.shop_key = rig.start(pupils=1)["shop_key"]
            yield rig
        finally:
            rig.stop()


def order(rig, name):
    wait_until(lambda: place(rig, name).status_code == 202, f"a receipt for {name}")


def place(rig, name):
    line = {"name": "Enamel mug", "quantity": 1, "unit_price": "19.90"}
    return httpx.post(
        f"http://127.0.0.1:{rig.web_ports['a']}/api/orders",
        json={
            "reference": name,
            "email": f"{name}@example.com",
            "currency": "EUR",
            "lines": [line],
        },
        headers={"Authorization": f"Bearer {rig.shop_key}", "Idempotency-Key": name},
        timeout=60,
        trust_env=False,
    )


def mailed(rig):
    return Counter(mail.to.partition("@")[0] for mail in rig.provider.accepted)


def statuses(rig):
    return dict(
        rig.sql(
            """SELECT reference, coalesce(stage, ending) FROM leveling_operation
               LEFT JOIN leveling_outbox ON operation_id = id
               WHERE leveling_operation.command LIKE 'order.%'"""
        )
    )


def postgres(rig, program, *arguments):
    command = [program, f"--dbname={rig.postgres.url()}", *arguments]
    subprocess.run(command, env={"PATH": rig.postgres.search_path}, check=True)


def start(rig, *names):
    for name in names:
        rig.supervisor.start(name)


def settle(rig, log):
    log.write_text("\n".join(mail.headers["Message-ID"] for mail in rig.provider.accepted))
    rig.manage("restored", "settle", f"--sent=mail={log}")


def await_alert(rig):
    alerts = "leveling_alert WHERE kind = 'paused' AND summary LIKE '%went back in time%'"
    wait_until(lambda: rig.count(alerts), "the alert")


def test_a_restore_mails_nobody_twice_with_the_procedure_or_without(rig, tmp_path):
    backup, log = tmp_path / "backup", tmp_path / "sent.txt"
    site = ["web-a", "relay-a", "monitor-a", "worker-normal-a"]
    order(rig, "early")
    wait_until(lambda: statuses(rig) == {"early": "succeeded"})
    rig.supervisor.stop("relay-a")
    order(rig, "sent")
    order(rig, "unsent")
    postgres(rig, "pg_dump", "--format=custom", f"--file={backup}")
    rig.provider.fail(Refuse(451), to="unsent@example.com", times=None)
    start(rig, "relay-a")
    order(rig, "forgotten")
    wait_until(lambda: len(mailed(rig)) == 3)

    rig.supervisor.stop(*rig.arguments)
    rig.provider.recover()
    postgres(rig, "pg_restore", "--clean", "--single-transaction", backup)
    rig.manage("restored", "hold")
    start(rig, *site)
    rig.await_web()
    order(rig, "forgotten")
    settle(rig, log)

    expected = dict.fromkeys(["early", "sent", "unsent"], "succeeded") | {"forgotten": "unknown"}
    wait_until(lambda: statuses(rig) == expected, "the work to settle")
    assert mailed(rig) == dict.fromkeys(expected, 1)
    assert rig.count("orders_event WHERE kind = 'confirmation_sent'") == 3

    rig.supervisor.stop(*site)
    postgres(rig, "pg_restore", "--clean", "--single-transaction", backup)
    with redis.Redis.from_url(rig.redis.url()) as client:
        client.flushall()
    start(rig, "relay-a", "worker-normal-a")
    wait_until(lambda: rig.count("leveling_outbox WHERE worker > ''"), "a worker to take the mail")
    start(rig, "monitor-a")
    await_alert(rig)
    settle(rig, log)
    assert set(statuses(rig).values()) == {"succeeded"}
    assert mailed(rig) == dict.fromkeys(expected, 1)


@slow
@pytest.mark.parametrize("rig", [WithStandby], indirect=True)
def test_a_failover_to_a_standby_that_lags_mails_nobody_twice(rig, tmp_path):
    rig.supervisor.stop("relay-a")
    order(rig, "sent")
    rig.sql("ALTER SYSTEM RESET synchronous_standby_names")
    rig.sql("SELECT pg_reload_conf()")
    rig.supervisor.stop("standby")
    start(rig, "relay-a")
    order(rig, "forgotten")
    wait_until(lambda: statuses(rig) == dict.fromkeys(["sent", "forgotten"], "succeeded"))

    power_off(rig, "postgres")
    start(rig, "standby")
    wait_until(rig.standby.ready, "the standby")
    rig.promote_standby()
    await_alert(rig)
    order(rig, "forgotten")
    settle(rig, tmp_path / "sent.txt")
    order(rig, "later")

    expected = {"sent": "succeeded", "forgotten": "unknown", "later": "succeeded"}
    wait_until(lambda: statuses(rig) == expected, "the work to settle")
    assert mailed(rig) == dict.fromkeys(expected, 1)
