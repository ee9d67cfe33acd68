"""A command that publishes a webhook to its tenant, in the transaction of its effect."""

import json
import sys

from drills.site.commands import COMMANDS, OPTIONS, Item, upgrade, write
from leveling import Job, Priority, batch_command, webhooks


@batch_command("drill.delivery", priority=Priority.LOW, **OPTIONS)
def delivery(jobs: list[Job[Item]]) -> None:
    write(jobs)
    webhooks.publish_many(webhooks.Event("drill", job.payload.name, job.tenant) for job in jobs)


delivery.upgrade(upgrade)
COMMANDS["delivery"] = delivery


def main() -> None:
    """Read each tenant's URL, and make it that tenant's only endpoint."""
    for tenant, url in json.load(sys.stdin).items():
        for endpoint in webhooks.endpoints_of(tenant):
            webhooks.remove_endpoint(endpoint)
        webhooks.add_endpoint(url, tenant=tenant)
