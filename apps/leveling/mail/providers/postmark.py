"""Postmark, which does not de-duplicate but can be asked what it has sent."""

import re
from datetime import timedelta
from typing import Any

from leveling import ABSENT, Retry, Skip, Unavailable
from leveling.mail.address import as_text
from leveling.mail.conf import MailSettings
from leveling.mail.frozen import FrozenAttachment, FrozenMail, mailboxes, recipients
from leveling.mail.providers.base import LOG_RETENTION, InDoubt, Sent
from leveling.mail.providers.web import WebProvider
from leveling.mail.providers.web_replies import json_of, refusal, refusal_in

# Postmark's search lags behind its sending. These shares of the patience pass between look-ups.
_WAITS = (0.02, 0.18, 0.8)
# Only the words of a successful reply say that it left recipients out.
_INACTIVE = re.compile(r"inactive addresses:(.*)\.\s*Inactive recipients")
# A broadcast stream adds its own unsubscribe link, and gives this for whoever has used it.
_INACTIVE_RECIPIENT = 406


class Postmark(WebProvider):
    name = "Postmark"
    default_host = "api.postmarkapp.com"
    largest_batch = 500

    def __init__(self, settings: MailSettings) -> None:
        super().__init__(settings)
        self.session.headers.update(
            {"X-Postmark-Server-Token": self.token, "Accept": "application/json"}
        )
        self.patience = timedelta(seconds=float(self.options.get("patience", 600)))
        self.can_rule_out = self.options.get("resend") == "true"

    def send(self, frozen: FrozenMail) -> Sent:
        response, body = self.call("POST", "/email", json=self._message(frozen))
        if response.status_code == 200 and "MessageID" in body:
            return _sent(frozen, body)
        raise _unsubscribed(frozen, body) or refusal_in(self.name, response)

    def _send_batch(self, mails: list[FrozenMail], request: str) -> list[Sent | Exception]:
        messages = [self._message(frozen, request=request) for frozen in mails]
        response, _ = self.call("POST", "/email/batch", json=messages)
        replies = json_of(response)
        if response.status_code != 200 or not isinstance(replies, list):
            raise refusal_in(self.name, response)
        if len(replies) != len(mails):
            raise InDoubt("Postmark did not answer for each mail")
        return [self._outcome(*each) for each in zip(mails, replies, strict=True)]

    def _outcome(self, frozen: FrozenMail, reply: Any) -> Sent | Exception:
        match reply:
            case {"ErrorCode": 0, "MessageID": _}:
                return _sent(frozen, reply)
            case {"ErrorCode": int(code), "Message": str(text)} if code:
                # As the same mail would be refused if it went alone.
                return _unsubscribed(frozen, reply) or refusal(self.name, 422, str(code), text)
        return InDoubt("Postmark's answer for this mail cannot be read")

    def _message(self, frozen: FrozenMail, **metadata: str) -> dict[str, Any]:
        def named(field: str) -> str:
            return ", ".join(as_text(*each) for each in mailboxes(frozen, field))

        headers = {**frozen["headers"], "X-PM-KeepID": "true"}
        message = {
            "From": as_text(frozen["from_name"], self.sender_of(frozen)),
            "To": named("to"),
            "Cc": named("cc"),
            "Bcc": named("bcc"),
            "ReplyTo": named("reply_to"),
            "Subject": frozen["subject"],
            "TextBody": frozen["text"],
            "HtmlBody": frozen["html"],
            "Headers": [{"Name": name, "Value": value} for name, value in headers.items()],
            "Attachments": list(map(_attachment, frozen.get("attachments", ()))),
            "Metadata": {"operation": frozen["key"], **metadata},
            "MessageStream": self._stream(frozen["bulk"]),
        }
        return {field: value for field, value in message.items() if value}

    def find(
        self, mails: list[FrozenMail], *, request: str, age: timedelta, asked: int
    ) -> list[Any]:
        if age >= LOG_RETENTION:
            return [None] * len(mails)
        tag = ("operation", mails[0]["key"]) if len(mails) == 1 else ("request", request)
        ids = self._ids_tagged(*tag, bulk=mails[0]["bulk"])
        return [
            Sent(ids[frozen["key"]]) if frozen["key"] in ids else self._not_found(asked)
            for frozen in mails
        ]

    def _not_found(self, asked: int) -> Any:
        if asked < len(_WAITS):
            return Retry("not found at Postmark yet", after=self.patience * _WAITS[asked])
        # Postmark may hold a mail for hours, and its search finds nothing meanwhile.
        return ABSENT if self.can_rule_out else None

    def search(self, operation_id: str, *, bulk: bool) -> str | None:
        return self._ids_tagged("operation", operation_id, bulk=bulk).get(operation_id)

    def _ids_tagged(self, name: str, value: str, *, bulk: bool) -> dict[str, str]:
        """By operation. A search that fails is an outage, which does not count as a look-up."""
        query = {
            "count": self.largest_batch,
            "offset": 0,
            f"metadata_{name}": value,
            "messagestream": self._stream(bulk),
        }
        try:
            response, body = self.call("GET", "/messages/outbound", params=query)
            if response.status_code == 200 and "Messages" in body:
                return {
                    each.get("Metadata", {}).get("operation"): str(each["MessageID"])
                    for each in body["Messages"]
                }
            raise refusal_in(self.name, response)
        except InDoubt:
            raise Unavailable("Postmark's search did not answer") from None

    def _stream(self, bulk: bool) -> str:
        """Postmark wants marketing kept out of the transactional stream."""
        if bulk:
            return self.options.get("broadcast_stream", "broadcast")
        return self.options.get("stream", "outbound")


def _attachment(attachment: FrozenAttachment) -> dict[str, str]:
    return {
        "Name": attachment["filename"],
        "Content": attachment["base64"],
        "ContentType": attachment["content_type"],
        **({"ContentID": f"cid:{attachment['content_id']}"} if attachment["content_id"] else {}),
    }


def _sent(frozen: FrozenMail, reply: dict[str, Any]) -> Sent:
    found = _INACTIVE.search(str(reply.get("Message")))
    inactive = found[1].lower().replace(",", " ").split() if found else []
    refused = [each for each in recipients(frozen) if each.lower() in inactive]
    return Sent(str(reply["MessageID"]), dict.fromkeys(refused, "Postmark: inactive"))


def _unsubscribed(frozen: FrozenMail, reply: dict[str, Any]) -> Skip | None:
    if frozen["bulk"] and reply.get("ErrorCode") == _INACTIVE_RECIPIENT:
        return Skip("suppressed: by the provider")
    return None
