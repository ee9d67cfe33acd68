"""Resend, which answers a repeated idempotency key with its first reply."""

from datetime import timedelta

from leveling import Reject, Retry, Throttled, Unavailable
from leveling.mail.message import Letter
from leveling.mail.providers.base import QUOTA_WAIT, InDoubt
from leveling.mail.providers.web import WebProvider, mailbox, outcome_of_status

# Resend keeps a key for 24 hours; the last one is a margin for clocks and slow calls.
KEY_LIFE = timedelta(hours=23)


class KeyConflict(InDoubt):
    """Resend knows this key with another body, so asking again cannot help."""


class Resend(WebProvider):
    name = "Resend"
    default_host = "api.resend.com"
    finds_by_repeating = True

    def send(self, letter: Letter) -> str:
        message = {
            "from": mailbox(letter["from_name"], self.sender),
            "to": [mailbox(letter["to_name"], letter["to"])],
            "reply_to": letter["reply_to"],
            "subject": letter["subject"],
            "text": letter["text"],
            "html": letter["html"],
            # PostgreSQL reorders stored JSON, and a repeat must be the same bytes.
            "headers": dict(sorted(letter["headers"].items())),
        }
        response, body = self.call(
            "POST",
            "/emails",
            json={field: value for field, value in message.items() if value},
            headers={"Authorization": f"Bearer {self.token}", "Idempotency-Key": letter["key"]},
        )
        status = response.status_code
        if status == 200 and "id" in body:
            return str(body["id"])
        match error := body.get("name"):
            case "daily_quota_exceeded" | "monthly_quota_exceeded":
                raise Throttled(QUOTA_WAIT, f"Resend {error}")
            case "invalid_from_address":
                raise Unavailable(f"Resend {error}", pause=True)
            case "invalid_idempotent_request":
                raise KeyConflict(f"Resend {error}")
        if status == 409:
            raise InDoubt("Resend is still at work on an earlier call")
        if status == 400 and body.get("message") == "API key is invalid":
            status = 401
        raise outcome_of_status(self.name, status, response.headers.get("Retry-After", ""))

    def find(self, letter: Letter, *, age: timedelta, asked: int) -> str | None:
        """Repeat the request: it either fetches the lost reply or sends the mail, once."""
        if age >= KEY_LIFE:
            return None
        try:
            return self.send(letter)
        except (KeyConflict, Reject):
            return None
        except InDoubt:
            wait = timedelta(seconds=min(2 * 4**asked, 3600))
            raise Retry("Resend did not answer", after=wait) from None
