"""Any other django-anymail backend. A lost reply cannot be resolved, so it is parked."""

from datetime import timedelta
from typing import Any

from anymail.exceptions import (
    AnymailAPIError,
    AnymailInvalidAddress,
    AnymailRecipientsRefused,
    AnymailUnsupportedFeature,
)
from anymail.message import AnymailMessage
from django.conf import settings as django_settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from leveling import Reject, Throttled, Unavailable
from leveling.mail.conf import MailSettings
from leveling.mail.message import Letter
from leveling.mail.providers.base import QUOTA_WAIT, Provider
from leveling.mail.providers.web import mailbox, outcome_of_silence, outcome_of_status

_SES_ACCOUNT_ERRORS = {
    "AccountSuspendedException",
    "MailFromDomainNotVerifiedException",
    "SendingPausedException",
}


class Anymail(Provider):
    def __init__(self, settings: MailSettings) -> None:
        super().__init__(settings)
        self.name = self.url.netloc
        try:
            backend = import_string(f"anymail.backends.{self.name}.EmailBackend")
        except ImportError as error:
            raise ImproperlyConfigured(f"Anymail cannot load {self.name!r}: {error}") from None
        # Some providers take few custom headers or none, and should still send the mail.
        self.backend = backend(ignore_unsupported_features=True, **self._backend_options())

    def send(self, letter: Letter) -> str:
        message = AnymailMessage(
            subject=letter["subject"],
            body=letter["text"],
            from_email=mailbox(letter["from_name"], self.sender),
            to=[mailbox(letter["to_name"], letter["to"])],
            reply_to=[letter["reply_to"]] if letter["reply_to"] else [],
            headers=letter["headers"],
        )
        if letter["html"]:
            message.attach_alternative(letter["html"], "text/html")
        self._open()
        try:
            self.backend.send_messages([message])
        except (AnymailRecipientsRefused, AnymailInvalidAddress, AnymailUnsupportedFeature):
            raise Reject(f"{self.name} refused the address") from None
        except AnymailAPIError as error:
            raise self._outcome(error) from None
        if message.anymail_status.status == {"failed"}:
            raise Reject(f"{self.name} failed the mail")
        return str(message.anymail_status.message_id or "")

    def close(self) -> None:
        self.backend.close()

    def _open(self) -> None:
        try:
            self.backend.open()
        except Exception as error:
            raise Unavailable(f"{self.name}: {type(error).__name__}", pause=True) from None

    def _backend_options(self) -> dict[str, Any]:
        if self.name != "amazon_ses":
            return {"timeout": (self.timeout / 4, self.timeout), **self.options}
        given = getattr(django_settings, "ANYMAIL", {}).get("AMAZON_SES_CLIENT_PARAMS", {})
        config = {
            # Left alone, boto3 sends again when a reply is lost.
            "retries": {"total_max_attempts": 1},
            "connect_timeout": self.timeout / 4,
            "read_timeout": self.timeout,
        }
        return {"client_params": {**given, **self.options, "config": config}}

    def _outcome(self, error: AnymailAPIError) -> Exception:
        response = error.response
        if isinstance(response, dict):
            return self._outcome_at_ses(response)
        if response is not None:
            retry_after = response.headers.get("Retry-After", "")
            return outcome_of_status(self.name, response.status_code, retry_after)
        if type(error.__cause__).__name__ == "NoCredentialsError":
            return Unavailable(f"{self.name} has no credentials", pause=True)
        return outcome_of_silence(self.name, error)

    def _outcome_at_ses(self, response: dict[str, Any]) -> Exception:
        """SES answers 400 to much that is no fault of the mail."""
        code = response["Error"].get("Code", "")
        if code == "LimitExceededException":
            return Throttled(QUOTA_WAIT, f"SES {code}")
        if code.startswith("Throttling"):
            return Throttled(timedelta(seconds=5), f"SES {code}")
        if code in _SES_ACCOUNT_ERRORS:
            return Unavailable(f"SES {code}", pause=True)
        return outcome_of_status("SES", response["ResponseMetadata"]["HTTPStatusCode"])
