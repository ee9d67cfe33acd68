"""One tenant's webhook endpoint is down."""

import json
from contextlib import ExitStack
from functools import partial

from drills.faults.base import Context, fault, until
from tests.support.listener import Listener

TENANTS = [f"tenant-{number}" for number in range(5)]
EACH = 40
DOWN = TENANTS[0]
OPEN = "leveling_outbox WHERE command IN ('drill.delivery', 'webhook.deliver')"
OF_THE_OTHERS = f"{OPEN} AND NOT starts_with(tenant, '{DOWN}/')"
UNCALLED = f"{OPEN} AND failures = 0 AND stage = 'scheduled'"
LOGGED = "SELECT state, count(*) FROM leveling_webhookdelivery GROUP BY state"


@fault("tenant-down", "tenant")
def tenant_down(context: Context) -> None:
    """The other tenants' webhooks must arrive meanwhile, and its own must wait and then arrive."""
    with ExitStack() as running:
        servers = {tenant: running.enter_context(Listener()) for tenant in TENANTS}
        urls = json.dumps({tenant: server.url for tenant, server in servers.items()})
        register = partial(context.deployment.run_script, "deliveries", input=urls)
        until(lambda: register() is not None, "the endpoints")
        names = _publish_through_an_outage(context, servers[DOWN])

    wrong = context.traffic.wrong_answers
    for place, (tenant, server) in enumerate(servers.items()):
        if odd := set(server.events("drill")) ^ set(names[place :: len(TENANTS)]):
            wrong.append(f"{tenant} missed, or should not have got, {len(odd)} webhooks")
    logged = dict(until(partial(context.deployment.sql, LOGGED), "the log of deliveries"))
    if logged != {"delivered": len(names)}:
        wrong.append(f"{len(names)} webhooks are logged as {logged}")


def _publish_through_an_outage(context: Context, down: Listener) -> list[str]:
    """Returns the events' names. The tenants have them in turn."""
    deployment, traffic, names = context.deployment, context.traffic, []
    down.status = 503
    for _ in range(2):
        names += (new := traffic.names("delivery", len(TENANTS) * EACH))
        traffic.submit("delivery", {name: {} for name in new})
        until(lambda: not deployment.count(OF_THE_OTHERS), "the other tenants")
        context.wait(1, 2)
    until(lambda: deployment.count(UNCALLED) >= EACH // 2, "its work to be held, with no call")
    context.await_finding()
    down.status = 200
    until(lambda: not deployment.count(OPEN), "its work")
    return names
