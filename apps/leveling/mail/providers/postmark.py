"""Postmark, which does not de-duplicate but can be asked what it has sent."""

from datetime import timedelta
from typing import Any

import requests

from leveling import ABSENT, Reject, Retry, Throttled, Unavailable
from leveling.mail.conf import MailSettings
from leveling.mail.message import Letter
from leveling.mail.providers.base import QUOTA_WAIT, InDoubt
from leveling.mail.providers.web import WebProvider, mailbox, outcome_of_status

# Postmark keeps messages for 45 days, or for as few as 7 if the account chooses.
MEMORY = timedelta(days=6)
# Its search lags behind its sending. These shares of the patience pass between look-ups.
_WAITS = (0.02, 0.18, 0.8)
# Bad token, sender unknown or unconfirmed, account pending or barred, no such stream.
_ACCOUNT_ERRORS = {10, 400, 401, 412, 413, 1235, 1236}
_MAINTENANCE, _OUT_OF_CREDITS = 100, 405


class Postmark(WebProvider):
    name = "Postmark"
    default_host = "api.postmarkapp.com"

    def __init__(self, settings: MailSettings) -> None:
        super().__init__(settings)
        self.session.headers.update(
            {"X-Postmark-Server-Token": self.token, "Accept": "application/json"}
        )
        self.patience = timedelta(seconds=float(self.options.get("patience", 600)))

    def send(self, letter: Letter) -> str:
        headers = {**letter["headers"], "X-PM-KeepID": "true"}
        message = {
            "From": mailbox(letter["from_name"], self.sender),
            "To": mailbox(letter["to_name"], letter["to"]),
            "ReplyTo": letter["reply_to"],
            "Subject": letter["subject"],
            "TextBody": letter["text"],
            "HtmlBody": letter["html"],
            "Headers": [{"Name": name, "Value": value} for name, value in headers.items()],
            "Metadata": {"operation": letter["key"]},
            "MessageStream": self._stream(letter),
        }
        response, body = self.call(
            "POST", "/email", json={field: value for field, value in message.items() if value}
        )
        if response.status_code == 200 and "MessageID" in body:
            return str(body["MessageID"])
        raise self._refusal(response, body.get("ErrorCode"))

    def find(self, letter: Letter, *, age: timedelta, asked: int) -> Any:
        if age >= MEMORY:
            return None
        for message in self._search(letter):
            if message.get("Metadata", {}).get("operation") == letter["key"]:
                return str(message["MessageID"])
        if asked >= len(_WAITS):
            return ABSENT
        raise Retry("not found at Postmark yet", after=self.patience * _WAITS[asked])

    def _search(self, letter: Letter) -> list[dict]:
        """A search that fails is an outage, which the engine does not count as a look-up."""
        query = {
            "count": 50,
            "offset": 0,
            "metadata_operation": letter["key"],
            "messagestream": self._stream(letter),
        }
        try:
            response, body = self.call("GET", "/messages/outbound", params=query)
            if response.status_code == 200 and "Messages" in body:
                return body["Messages"]
            raise self._refusal(response, body.get("ErrorCode"))
        except InDoubt:
            raise Unavailable("Postmark's search did not answer") from None

    def _stream(self, letter: Letter) -> str:
        """Postmark wants marketing kept out of the transactional stream."""
        if letter["bulk"]:
            return self.options.get("broadcast_stream", "broadcast")
        return self.options.get("stream", "outbound")

    def _refusal(self, response: requests.Response, code: int | None) -> Exception:
        if response.status_code != 422:
            retry_after = response.headers.get("Retry-After", "")
            return outcome_of_status(self.name, response.status_code, retry_after)
        reason = f"Postmark error {code}"
        if code == _OUT_OF_CREDITS:
            return Throttled(QUOTA_WAIT, reason)
        if code == _MAINTENANCE or code in _ACCOUNT_ERRORS:
            return Unavailable(reason, pause=code != _MAINTENANCE)
        return Reject(reason)
