"""SMTP, step by step, because smtplib's errors do not say whether the final dot was sent."""

import re
import smtplib
import ssl
from collections import deque
from contextlib import suppress
from urllib.parse import unquote

from django.core.exceptions import ImproperlyConfigured
from django.core.mail.utils import DNS_NAME

from leveling import Reject, Retry, Unavailable
from leveling.mail import mime
from leveling.mail.conf import MailSettings
from leveling.mail.message import Letter
from leveling.mail.providers.base import InDoubt, Provider
from leveling.mail.providers.smtp_replies import refusal_of_mail, refusal_of_session

_LEADING_DOT = re.compile(rb"^\.", re.MULTILINE)


class Smtp(Provider):
    def __init__(self, settings: MailSettings) -> None:
        super().__init__(settings)
        if not self.url.hostname:
            raise ImproperlyConfigured("The mail URL names no host.")
        self.host = self.url.hostname
        self.implicit_tls = self.url.scheme in {"smtp+ssl", "smtps"}
        # A password never crosses a network in the clear.
        self.starttls = not self.implicit_tls and (
            self.url.scheme == "smtp+tls" or (bool(self.url.username) and not self.on_loopback)
        )
        self.port = self.url.port or (465 if self.implicit_tls else 587 if self.starttls else 25)
        encrypted = self.implicit_tls or self.starttls
        self.tls = ssl.create_default_context(cafile=self.options.get("ca")) if encrypted else None
        self.step_timeout = self.timeout / 2
        self.idle: deque[smtplib.SMTP] = deque()

    def send(self, letter: Letter) -> str:
        data = _LEADING_DOT.sub(b"..", mime.to_bytes(letter, self.sender)) + b".\r\n"
        international = not (self.sender + letter["to"] + letter["reply_to"]).isascii()
        session = self._resume(international) or self._open(international)
        try:
            self._hand_over(session, letter["to"], data)
            self._await_verdict(session)
        except BaseException:
            session.close()
            raise
        self.idle.append(session)
        return ""

    def close(self) -> None:
        while self.idle:
            self.idle.pop().close()

    def _resume(self, international: bool) -> smtplib.SMTP | None:
        """Begin a mail on a kept connection, unless the server has given up on it."""
        try:
            session = self.idle.pop()
        except IndexError:
            return None
        with suppress(OSError, Reject):
            self._name_sender(session, international)
            return session
        session.close()
        return None

    def _open(self, international: bool) -> smtplib.SMTP:
        session = None
        try:
            session = self._connect()
            self._introduce(session)
            self._name_sender(session, international)
        except (OSError, Reject) as error:
            if session:
                session.close()
            raise (error if isinstance(error, Reject) else refusal_of_session(error)) from None
        return session

    def _connect(self) -> smtplib.SMTP:
        host, port, name, timeout = self.host, self.port, DNS_NAME.get_fqdn(), self.step_timeout
        if self.implicit_tls:
            return smtplib.SMTP_SSL(host, port, name, timeout=timeout, context=self.tls)
        return smtplib.SMTP(host, port, name, timeout=timeout)

    def _introduce(self, session: smtplib.SMTP) -> None:
        if self.starttls:
            session.starttls(context=self.tls)
        session.ehlo_or_helo_if_needed()
        if self.url.username:
            try:
                session.login(unquote(self.url.username), unquote(self.url.password or ""))
            except UnicodeEncodeError:
                raise Unavailable("SMTP login is not ASCII", pause=True) from None

    def _name_sender(self, session: smtplib.SMTP, international: bool) -> None:
        if international and not session.has_extn("smtputf8"):
            raise Reject("the SMTP server takes no international address")
        session.command_encoding = "utf-8"
        option = " SMTPUTF8" if international else ""
        code, text = session.docmd("MAIL", f"FROM:<{self.sender}>{option}")
        if code != 250:
            raise smtplib.SMTPSenderRefused(code, text, self.sender)

    def _hand_over(self, session: smtplib.SMTP, recipient: str, data: bytes) -> None:
        """The dot is the last thing written, so a write that fails has not sent it."""
        try:
            code, text = session.docmd("RCPT", f"TO:<{recipient}>")
            if code in {250, 251}:
                code, text = session.docmd("DATA")
            if code != 354:
                raise refusal_of_mail(code, text)
            session.send(data)
        except OSError:
            raise Retry("SMTP connection lost before the final dot") from None

    def _await_verdict(self, session: smtplib.SMTP) -> None:
        socket = session.sock
        assert socket
        socket.settimeout(self.timeout)
        try:
            code, text = session.getreply()
        except OSError:
            raise InDoubt("no SMTP reply after the final dot") from None
        if 400 <= code < 600:
            raise refusal_of_mail(code, text)
        if not 200 <= code < 300:
            raise InDoubt("unreadable SMTP reply after the final dot")
        socket.settimeout(self.step_timeout)
