"""Each event is a command, whose key makes a repeat harmless."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.dispatch import Signal

from leveling import Job, Refused, Submission, Throttled, command
from leveling.alerts.contacts import OPERATOR
from leveling.core import registry
from leveling.core.states import Stage
from leveling.db import audit
from leveling.mail import providers, suppressions
from leveling.mail.declare import mail
from leveling.mail.events.event import EventKind, MailEvent
from leveling.models import Operation, OutboxEntry
from leveling.recovery.completion import complete_without_calling

SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=1), timedelta(minutes=1)

event_received = Signal()
"""Has `event`, and `operation`, which is the mail's or None. Sent in the event's transaction."""


def submit(events: Sequence[MailEvent]) -> None:
    """Raises Refused if the provider should send them again."""
    submissions = [
        Submission(event, _key(event), reference=str(event.operation_id or ""))
        for event in events
        if event.operation_id or (event.kind.suppresses and event.recipient)
    ]
    for answer in record.submit_each(submissions):
        # 422 is the same news in other words, as when Postmark reports a bounce in two webhooks.
        if isinstance(answer, Refused) and answer.status != 422:
            raise answer


def _key(event: MailEvent) -> str:
    # A mail bounces once, but its link can be used to unsubscribe again and again.
    once = event.operation_id and event.kind != EventKind.UNSUBSCRIBED
    news = f"{event.operation_id} {event.recipient.lower()} {'' if once else event.at.timestamp()}"
    return f"{event.kind}:{hashlib.sha256(news.encode()).hexdigest()[:32]}"


# A campaign causes events by the hundred thousand, and nobody is waiting for them.
@command(
    "leveling.mail.event", owner=OPERATOR, secret=True, objective=timedelta(hours=1), depth=500_000
)
def record(job: Job[MailEvent]) -> None:
    """Act on what a provider reports about a mail."""
    event = job.payload.model_copy(update={"at": min(job.payload.at, job.received_at)})
    operation = _find_mail(event.operation_id) if event.operation_id else None
    if operation and not operation.ending:
        _settle(operation, event, waited=job.now - job.received_at)
    if event.kind.suppresses and event.recipient:
        tenant = operation.tenant if operation else ""
        suppressions.add(event.recipient, event.kind, tenant=tenant, at=event.at)
    event_received.send(MailEvent, event=event, operation=operation)


def _find_mail(id: UUID) -> Operation | None:
    mails = Operation.objects.filter(pk=id, command__in=registry.under(mail.name))
    return mails.only("command", "tenant", "key", "reference", "ending").first()


def _settle(operation: Operation, event: MailEvent, waited: timedelta) -> None:
    """Complete a mail that is in doubt. An event often arrives before its call has timed out."""
    entry = OutboxEntry.objects.filter(pk=operation.pk, applied=None).exclude(stage=Stage.DEAD)
    # A mail that the provider refused in its reply may have an event too, and was not sent.
    if event.kind not in {EventKind.DELIVERED, EventKind.COMPLAINED}:
        entry = entry.filter(in_doubt=True)
    idle = entry.exclude(stage=Stage.DISPATCHED)
    if providers.current().finds_by_repeating:
        # Only a whole batch gets its first reply again, so the reconciler goes first.
        idle = idle.exclude(in_doubt=True, stage__in=[Stage.SCHEDULED, Stage.READY])
    reason = f"{event.provider} reports it as {event.kind}"
    if complete_without_calling(idle, by=audit.ENGINE, reason=reason):
        operation.refresh_from_db(fields=["ending"])
    elif entry.exists():
        raise Throttled(min(max(waited / 2, SHORTEST_WAIT), LONGEST_WAIT), "its mail is under way")
