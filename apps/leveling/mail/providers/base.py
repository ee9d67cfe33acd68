"""What every provider offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings as django_settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.crypto import salted_hmac

from leveling.core.outcomes import SafeError
from leveling.mail.conf import MailSettings
from leveling.mail.frozen import FrozenMail

# A spent quota says nothing of when it returns, so the workers try again this often.
QUOTA_WAIT = timedelta(minutes=10)
# Postmark keeps messages for 45 days, or for as few as 7 if the account chooses.
LOG_RETENTION = timedelta(days=6)
# One lost reply puts a whole batch in doubt, and a larger one would gain little.
USUAL_BATCH = 100


class InDoubt(SafeError):
    """The provider may or may not have taken the mail. The text holds no customer data."""


@dataclass(frozen=True)
class Sent:
    provider_id: str = ""
    refused: dict[str, str] = field(default_factory=dict)
    """A reason for each address that the mail did not go to."""


class Provider:
    """Shared by the threads of a worker."""

    finds_by_repeating = False  # `find` sends the mail if the first call never arrived
    can_rule_out = False  # `find` also settles a mail whose call never arrived
    largest_batch = 1

    def __init__(self, settings: MailSettings) -> None:
        self.url = urlsplit(settings.url)
        self.options = dict(parse_qsl(self.url.query))
        self.timeout = settings.timeout
        self.sender = self._sender_in(settings)
        self.sender_name = settings.sender_name
        self.account = self._account_under(django_settings.SECRET_KEY)
        self.batch_size = self._batch_size()

    def _batch_size(self) -> int:
        if self.largest_batch == 1:
            return 1
        given = self.options.get("batch", str(USUAL_BATCH))
        if not (given.isdecimal() and 1 <= int(given) <= self.largest_batch):
            raise ImproperlyConfigured(f"The URL's batch must be from 1 to {self.largest_batch}.")
        return int(given)

    def _sender_in(self, settings: MailSettings) -> str:
        return settings.sender_address

    def sender_of(self, frozen: FrozenMail) -> str:
        return frozen.get("sender") or self.sender

    def name_sender(self, frozen: FrozenMail) -> None:
        """The site's name goes only with the site's address."""
        if not (frozen["from_name"] or frozen.get("sender")):
            frozen["from_name"] = self.sender_name

    @property
    def can_find(self) -> bool:
        return type(self).find is not Provider.find

    def is_account(self, account: str) -> bool:
        keys = [django_settings.SECRET_KEY, *django_settings.SECRET_KEY_FALLBACKS]
        return account in map(self._account_under, keys)

    def _account_under(self, key: str) -> str:
        login = f"{self.url.netloc} {self.sender}"
        return salted_hmac("leveling.mail", login, key, algorithm="sha256").hexdigest()[:16]

    def send(self, frozen: FrozenMail) -> Sent:
        """Make one call.

        Raises one of the engine's outcomes only when the mail was certainly not taken.
        """
        raise NotImplementedError

    def send_all(self, mails: list[FrozenMail], *, request: str) -> Sequence[Sent | Exception]:
        """Make one call. What it raises is about all of the mails, as for `send`."""
        return [self.send(mails[0])] if len(mails) == 1 else self._send_batch(mails, request)

    def _send_batch(self, mails: list[FrozenMail], request: str) -> list[Sent | Exception]:
        raise NotImplementedError

    def find(
        self, mails: list[FrozenMail], *, request: str, age: timedelta, asked: int
    ) -> list[Any]:
        """Say of each mail of a call in doubt whether it was sent: Sent, ABSENT, None or Retry.

        `asked` counts the earlier answers that were Retry.
        """
        return [None] * len(mails)

    def find_rest(
        self, mails: list[FrozenMail], *, request: str, age: timedelta, asked: int
    ) -> list[Any]:
        """`find` for what is left of a batch. It never sends the mails that are left out."""
        return [None] * len(mails)

    def search(self, operation_id: str, *, bulk: bool) -> str | None:
        """The provider's id for a mail, if its log shows it. This never sends."""
        return None

    def close(self) -> None:
        """Close the connections that were kept open."""
