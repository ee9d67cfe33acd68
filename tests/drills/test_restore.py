"""The procedure of docs/recovery.md, with a real backup."""

import subprocess
from collections import Counter

import httpx
import pytest

from drills.builds import ROOT
from drills.rig import Rig
from tests.support import wait_until
from tests.support.providers import Refuse, SmtpServer


@pytest.fixture
def rig(servers):
    with SmtpServer() as provider:
        rig = Rig(servers.new_home("restore"), ROOT, provider)
        try:
            rig.shop_key = rig.start(pupils=1)["shop_key"]
            yield rig
        finally:
            rig.stop()


def order(rig, name):
    line = {"name": "Enamel mug", "quantity": 1, "unit_price": "19.90"}
    response = httpx.post(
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
    assert response.status_code == 202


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


def test_a_restore_mails_nobody_twice_with_the_procedure_and_does_without(rig, tmp_path):
    backup, log = tmp_path / "backup", tmp_path / "sent.txt"
    site = ["web-a", "relay-a", "worker-normal-a"]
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
    log.write_text("\n".join(mail.headers["Message-ID"] for mail in rig.provider.accepted))
    rig.manage("restored", "settle", f"--sent=mail={log}")

    expected = dict.fromkeys(["early", "sent", "unsent"], "succeeded") | {"forgotten": "unknown"}
    wait_until(lambda: statuses(rig) == expected, "the work to settle")
    assert mailed(rig) == dict.fromkeys(expected, 1)
    assert rig.count("orders_event WHERE kind = 'confirmation_sent'") == 3

    rig.supervisor.stop(*site)
    postgres(rig, "pg_restore", "--clean", "--single-transaction", backup)
    start(rig, "relay-a", "worker-normal-a")
    wait_until(lambda: mailed(rig)["sent"] == 2, "the double that the procedure prevents")
