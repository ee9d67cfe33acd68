"""A letter as the bytes that cross SMTP.

This uses the `email` package's older interface, which does not parse back each header that it is
given and so builds a message several times as fast.
"""

import quopri
import secrets
from email.header import Header
from email.message import Message
from email.policy import compat32
from email.utils import formataddr

from leveling.mail.message import Letter

_CRLF = "\r\n"
_POLICY = compat32.clone(linesep=_CRLF, max_line_length=None, mangle_from_=False)
_LONGEST_LINE = 900


def to_bytes(letter: Letter, sender: str) -> bytes:
    message = _body(letter)
    headers = {
        "From": _mailbox(letter["from_name"], sender),
        "To": _mailbox(letter["to_name"], letter["to"]),
        "Reply-To": letter["reply_to"],
        "Subject": _encoded(letter["subject"]),
        "Date": letter["date"],
        "MIME-Version": "1.0",
        **letter["headers"],
    }
    # Written as they are, since under SMTPUTF8 an address must not become an encoded word.
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    return head.encode() + message.as_bytes(policy=_POLICY)


def _body(letter: Letter) -> Message:
    text = _part(letter["text"], "plain")
    if not letter["html"]:
        return text
    both = Message()
    both["Content-Type"] = f'multipart/alternative; boundary="=_{secrets.token_hex(12)}"'
    both.set_payload([text, _part(letter["html"], "html")])
    return both


def _part(content: str, subtype: str) -> Message:
    lines = content.splitlines()
    content = "\n".join([*lines, ""])
    part = Message()
    part["Content-Type"] = f'text/{subtype}; charset="utf-8"'
    if not content.isascii() or max(map(len, lines), default=0) > _LONGEST_LINE:
        part["Content-Transfer-Encoding"] = "quoted-printable"
        content = quopri.encodestring(content.encode()).decode()
    part.set_payload(content)
    return part


def _mailbox(name: str, address: str) -> str:
    if not name:
        return address
    if _is_plain(name) and address.isascii():
        return formataddr((name, address))
    # Readers disagree on how to join a name that is split over several encoded words.
    return f"{Header(name, 'utf-8').encode(maxlinelen=_LONGEST_LINE, linesep=_CRLF)} <{address}>"


def _encoded(text: str) -> str:
    return text if _is_plain(text) else Header(text, "utf-8").encode(linesep=_CRLF)


def _is_plain(text: str) -> bool:
    """False also for text that a reader would mistake for an encoded word."""
    return text.isascii() and text.isprintable() and "=?" not in text and len(text) < 400
