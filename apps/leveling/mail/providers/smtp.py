"""SMTP, step by step, because smtplib's errors do not say whether the final dot was sent."""

import smtplib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from django.core.mail.utils import DNS_NAME

from leveling import Reject, Retry, Unavailable
from leveling.core.outcomes import Outcome
from leveling.mail import mime
from leveling.mail.conf import MailSettings
from leveling.mail.frozen import FrozenMail, mailboxes, recipients
from leveling.mail.providers.base import InDoubt, Provider, Sent
from leveling.mail.providers.smtp_replies import refusal_of_mail, refusal_of_session
from leveling.mail.services import service_at
from leveling.mail.smtp_url import SmtpUrl

_PIECE = 2**20
# RFC 2920: the replies to pipelined commands must fit in the network's buffers.
_MOST_PIPELINED = 50

Replies = Iterator[tuple[int, bytes]]


class Envelope(NamedTuple):
    sender: str
    recipients: list[str]
    international: bool

    def commands(self) -> list[str]:
        first = f"MAIL FROM:<{self.sender}>{' SMTPUTF8' if self.international else ''}"
        return [first, *(f"RCPT TO:<{address}>" for address in self.recipients), "DATA"]


class Smtp(Provider):
    def __init__(self, settings: MailSettings) -> None:
        super().__init__(settings)
        self.server = SmtpUrl.parse(settings.url)
        self.service = service_at(settings.url)
        self.step_timeout = self.timeout / 2
        self.idle: deque[smtplib.SMTP] = deque()

    def send(self, frozen: FrozenMail) -> Sent:
        sender = self.sender_of(frozen)
        content = mime.to_bytes(frozen, sender, **self.service.smtp_headers(frozen["key"]))
        data = content.replace(b"\n.", b"\n..") + b".\r\n"
        bounces_to = frozen.get("bounces_to") or sender
        reply_to = [address for _, address in mailboxes(frozen, "reply_to")]
        everyone = list(recipients(frozen))
        international = not "".join([sender, bounces_to, *everyone, *reply_to]).isascii()
        envelope = Envelope(bounces_to, everyone, international)
        session, replies = self._reuse(envelope) or self._open(envelope)
        try:
            refused = self._send_recipients_and_data(session, replies, frozen, data)
            self._read_final_reply(session)
        except BaseException:
            session.close()
            raise
        self.idle.append(session)
        return Sent(refused=refused)

    def close(self) -> None:
        while self.idle:
            self.idle.pop().close()

    def _reuse(self, envelope: Envelope) -> tuple[smtplib.SMTP, Replies] | None:
        """Begin a mail on a kept connection, unless the server has given up on it."""
        try:
            session = self.idle.pop()
        except IndexError:
            return None
        pipelined = session.has_extn("pipelining") and len(envelope.recipients) <= _MOST_PIPELINED
        with suppress(OSError, Reject):
            return session, self._send_sender(session, envelope, pipelined=pipelined)
        session.close()
        return None

    def _open(self, envelope: Envelope) -> tuple[smtplib.SMTP, Replies]:
        """Not pipelined, so that a failure here cannot be the fault of a recipient."""
        session = None
        try:
            session = self._connect()
            self._start_session(session)
            return session, self._send_sender(session, envelope, pipelined=False)
        except (OSError, Reject) as error:
            if session:
                session.close()
            if isinstance(error, Reject):
                raise
            particular = envelope.international or envelope.sender != self.sender
            raise refusal_of_session(error, particular=particular) from None

    def _connect(self) -> smtplib.SMTP:
        server, timeout = self.server, self.step_timeout
        address = server.host, server.port, DNS_NAME.get_fqdn()
        if server.implicit_tls:
            return smtplib.SMTP_SSL(*address, timeout=timeout, context=server.ssl_context)
        return smtplib.SMTP(*address, timeout=timeout)

    def _start_session(self, session: smtplib.SMTP) -> None:
        if self.server.starttls:
            session.starttls(context=self.server.ssl_context)
        session.ehlo_or_helo_if_needed()
        if self.server.username:
            try:
                session.login(self.server.username, self.server.password)
            except UnicodeEncodeError:
                raise Unavailable("SMTP login is not ASCII", pause=True, confirmed=True) from None

    def _send_sender(self, session: smtplib.SMTP, envelope: Envelope, pipelined: bool) -> Replies:
        """Returns the replies to the rest of the envelope."""
        if envelope.international and not session.has_extn("smtputf8"):
            raise Reject("the SMTP server takes no international address")
        session.command_encoding = "utf-8"
        commands = envelope.commands()
        if pipelined:
            session.send("".join(f"{command}\r\n" for command in commands))
        replies = (session.getreply() if pipelined else session.docmd(each) for each in commands)
        code, text = next(replies)
        if code != 250:
            raise smtplib.SMTPSenderRefused(code, text, envelope.sender)
        return replies

    def _send_recipients_and_data(
        self, session: smtplib.SMTP, replies: Replies, frozen: FrozenMail, data: bytes
    ) -> dict[str, str]:
        """The dot is the last thing written, so a write that fails has not sent it."""
        try:
            refused = self._send_recipients(replies, frozen)
            code, text = next(replies)
            if code != 354:
                raise refusal_of_mail(code, text)
            # In pieces, since the time-out is for a whole write, however large.
            for start in range(0, len(data), _PIECE):
                session.send(data[start : start + _PIECE])
        except OSError:
            raise Retry("SMTP connection lost before the final dot") from None
        return refused

    def _send_recipients(self, replies: Replies, frozen: FrozenMail) -> dict[str, str]:
        """Returns those who are left out. Raises if all are, or if the mail should wait for one."""
        everyone = recipients(frozen)
        refused: dict[str, Outcome] = {}
        for address in everyone:
            code, text = next(replies)
            if code not in {250, 251}:
                refused[address] = refusal_of_mail(code, text)
            if code == 421:  # the server is closing the connection
                raise refused[address]
        deferred = [each for each in refused.values() if not isinstance(each, Reject)]
        if len(refused) == len(everyone) or (deferred and not frozen.get("skips_deferred")):
            raise (deferred or list(refused.values()))[0]
        return {address: refusal.reason for address, refusal in refused.items()}

    def _read_final_reply(self, session: smtplib.SMTP) -> None:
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
