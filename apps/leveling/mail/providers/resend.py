"""Resend, which answers a repeated idempotency key with its first reply."""

import mimetypes
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from leveling import ABSENT, Reject, Retry, Unavailable
from leveling.core.outcomes import SafeError
from leveling.mail.address import as_text
from leveling.mail.frozen import FrozenAttachment, FrozenMail, mailboxes
from leveling.mail.providers.base import InDoubt, Sent
from leveling.mail.providers.web import WebProvider
from leveling.mail.providers.web_replies import OUTAGE_STATUSES, refusal, refusal_in

# Resend keeps a key for 24 hours; the last one is a margin for clocks and slow calls.
KEY_LIFE = timedelta(hours=23)
# Python's own table and not this machine's, so that every worker repeats the same bytes.
_TYPES = mimetypes.MimeTypes()


class KeyConflict(SafeError):
    """Resend has had a request with this key and another body."""


class StillAtWork(InDoubt):
    """Resend has not finished an earlier call with this key."""


class Resend(WebProvider):
    name = "Resend"
    default_host = "api.resend.com"
    finds_by_repeating = can_rule_out = True
    largest_batch = 100

    def send(self, frozen: FrozenMail) -> Sent:
        return Sent(str(self._post("/emails", self._message(frozen), frozen["key"], "id")["id"]))

    def _send_batch(self, mails: list[FrozenMail], request: str) -> list[Sent | Exception]:
        reply = self._post("/emails/batch", list(map(self._message, mails)), request, "data")
        errors = {error["index"]: str(error["message"]) for error in reply.get("errors") or ()}
        taken = [place for place in range(len(mails)) if place not in errors]
        if not len(taken) == len(reply["data"] or ()) == len(mails) - len(errors):
            raise InDoubt("Resend did not answer for each mail")
        ids = dict(zip(taken, reply["data"] or (), strict=True))
        return [
            Sent(str(ids[place]["id"]))
            if place in ids
            else refusal(self.name, 422, "validation_error", errors[place])
            for place in range(len(mails))
        ]

    def find(
        self, mails: list[FrozenMail], *, request: str, age: timedelta, asked: int
    ) -> list[Any]:
        """Repeat the request: it either fetches the lost reply or sends the mails, once."""
        return _repeat(partial(self.send_all, request=request), mails, age, asked)

    def find_rest(
        self, mails: list[FrozenMail], *, request: str, age: timedelta, asked: int
    ) -> list[Any]:
        """Send them under the whole batch's key, which Resend refuses if it got that batch."""
        return _repeat(partial(self._send_batch, request=request), mails, age, asked)

    def _post(self, path: str, content: object, key: str, expected: str) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self.token}", "Idempotency-Key": key}
        if isinstance(content, list):  # or one invalid mail would stop the others
            headers["x-batch-validation"] = "permissive"
        response, body = self.call("POST", path, json=content, headers=headers)
        if response.status_code == 200 and expected in body:
            return body
        if body.get("name") == "invalid_idempotent_request":
            raise KeyConflict("Resend knows this key with another body")
        if response.status_code == 409:
            raise StillAtWork("Resend is still at work on an earlier call")
        if body.get("message") == "API key is invalid":
            raise Unavailable("Resend: the API key is invalid", pause=True, confirmed=True)
        if isinstance(content, list) and response.status_code in OUTAGE_STATUSES:
            # A proxy may answer so after Resend took the batch, and a retry would have a new key.
            raise InDoubt(f"{self.name} {response.status_code}")
        raise refusal_in(self.name, response)

    def _message(self, frozen: FrozenMail) -> dict[str, Any]:
        def named(field: str) -> list[str]:
            return [as_text(*each) for each in mailboxes(frozen, field)]

        reply_to = named("reply_to")
        message = {
            "from": as_text(frozen["from_name"], self.sender_of(frozen)),
            "to": named("to"),
            "cc": named("cc"),
            "bcc": named("bcc"),
            "reply_to": reply_to[0] if len(reply_to) == 1 else reply_to,
            "subject": frozen["subject"],
            "text": frozen["text"],
            "html": frozen["html"],
            # PostgreSQL reorders stored JSON, and a repeat must be the same bytes.
            "headers": dict(sorted(frozen["headers"].items())),
            "tags": [{"name": name, "value": tag} for name, tag in frozen.get("tags", {}).items()],
            "attachments": list(map(_attachment, frozen.get("attachments", ()))),
        }
        return {field: value for field, value in message.items() if value}


def _repeat(
    send: Callable[[list[FrozenMail]], Sequence[Sent | Exception]],
    mails: list[FrozenMail],
    age: timedelta,
    asked: int,
) -> list[Any]:
    if age >= KEY_LIFE:
        return [None] * len(mails)
    try:
        outcomes = send(mails)
    # A used key does not say that its request succeeded, or which of its mails were taken.
    except (KeyConflict, Reject):
        return [None] * len(mails)
    except StillAtWork as busy:
        raise Retry(str(busy), after=timedelta(seconds=min(2 * 4**asked, 3600))) from None
    except InDoubt as doubt:
        # An outage, which must neither close the breaker nor use up the questions.
        raise Unavailable(str(doubt)) from None
    return [each if isinstance(each, Sent) else ABSENT for each in outcomes]


def _attachment(attachment: FrozenAttachment) -> dict[str, str]:
    # Resend takes a mail whose attachment's type and name disagree, and then drops it in silence.
    by_name, given = _TYPES.guess_type(attachment["filename"])[0], attachment["content_type"]
    fields = {
        "filename": attachment["filename"],
        "content_type": given if by_name in (None, given.partition(";")[0]) else by_name,
        "content_id": attachment["content_id"],
    }
    return {"content": attachment["base64"], **{name: it for name, it in fields.items() if it}}
