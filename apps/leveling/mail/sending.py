"""The call that sends one mail or a batch, and the question whether a call in doubt did so."""

from typing import Any

from leveling import Job, Reject, Skip, Unavailable
from leveling.core.outcomes import Outcome
from leveling.mail import partial_batches, providers, refusals
from leveling.mail.frozen import FrozenMail
from leveling.mail.providers.base import Provider, Sent

# 0.1.0 would repeat a mail of a batch alone, and so send it twice. It takes this for another
# account, and leaves the mail as unknown.
_IN_BATCHES = "batches:"


def prepared(frozen: FrozenMail, provider: Provider) -> dict[str, Any]:
    """What is stored before the call."""
    mark = _IN_BATCHES if provider.batch_size > 1 else ""
    return {"letter": frozen, "account": mark + provider.account}


def batch_key(job: Job[Any]) -> tuple[object, ...] | None:
    """A refused sender must not hold up others' mail, and Resend's batches take no files."""
    frozen = job.prepared["letter"]
    if frozen.get("attachments"):
        return None
    return frozen["bulk"], frozen.get("sender"), frozen.get("bounces_to")


def send(jobs: list[Job[Any]]) -> list[Any]:
    mails = [job.prepared["letter"] for job in jobs]
    try:
        outcomes = providers.current().send_all(mails, request=_request_id(jobs))
    except Outcome as outcome:
        raise _blame(mails[0], outcome) from None
    return [_outcome(*each) for each in zip(mails, outcomes, strict=True)]


def reconcile(jobs: list[Job[Any]]) -> list[Any] | None:
    provider, request = providers.current(), jobs[0].request
    size = request.size if request else 1
    together = len(jobs) > 1 or (provider.finds_by_repeating and size > 1)
    if not all(_was_sent_through(provider, job, together=together) for job in jobs):
        return None
    if size == 0 and len(jobs) > 1:  # after a restore: they may have gone in other requests
        return None
    mails = [job.prepared["letter"] for job in jobs]
    age = min(job.now - job.first_called_at for job in jobs if job.first_called_at)
    asked = max(job.asked for job in jobs)
    if not provider.finds_by_repeating or size == len(jobs) == sum(not j.withdrawn for j in jobs):
        found = provider.find(mails, request=_request_id(jobs), age=age, asked=asked)
    elif request and size > 1:
        found = partial_batches.find(provider, jobs, request, age=age, asked=asked)
    elif size:
        raise Skip(partial_batches.WITHDRAWN)
    else:
        return None
    return [_outcome(*each) for each in zip(mails, found, strict=True)]


def _was_sent_through(provider: Provider, job: Job[Any], *, together: bool) -> bool:
    """Another account has never heard of this mail, and its "no" would prove nothing."""
    if not (job.prepared and job.first_called_at):
        return False
    account = job.prepared["account"]
    if together and not account.startswith(_IN_BATCHES):
        return False
    return provider.is_account(account.removeprefix(_IN_BATCHES))


def _request_id(jobs: list[Job[Any]]) -> str:
    return str(jobs[0].request.id) if jobs[0].request else ""


def _outcome(frozen: FrozenMail, answer: Any) -> Any:
    if isinstance(answer, Outcome):
        return _blame(frozen, answer)
    if not isinstance(answer, Sent):
        return answer
    result = {"message_id": frozen["headers"]["Message-ID"], "provider_id": answer.provider_id}
    return (
        result | {"refused": refusals.report(frozen, answer.refused)} if answer.refused else result
    )


def _blame(frozen: FrozenMail, outcome: Outcome) -> Outcome:
    """A contact form that sends in its visitors' names must not pause the site's other mail."""
    would_pause = isinstance(outcome, Unavailable) and outcome.pause and not outcome.confirmed
    if would_pause and (frozen.get("sender") or frozen.get("bounces_to")):
        outcome = Reject(outcome.reason)
    outcome.recipient = frozen["to"].lower()
    return outcome
