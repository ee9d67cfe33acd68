"""What an app composes, and the frozen form of it that every attempt sends."""

from dataclasses import dataclass
from email.utils import format_datetime
from typing import Any, TypedDict
from urllib.parse import quote

from leveling import Job
from leveling.mail.address import clean_address, wire_address


@dataclass(frozen=True, kw_only=True)
class Mail:
    """One message to one person. It leaves from the site's address, under `from_name`."""

    to: str
    subject: str
    text: str
    html: str = ""
    to_name: str = ""
    from_name: str = ""
    reply_to: str = ""
    unsubscribe_url: str = ""


class Letter(TypedDict):
    """A mail as JSON, with no line break left in anything that becomes a header."""

    key: str
    to: str
    to_name: str
    from_name: str
    reply_to: str
    subject: str
    text: str
    html: str
    date: str
    headers: dict[str, str]
    bulk: bool


def freeze(mail: Mail, job: Job[Any], domain: str) -> Letter:
    """Raises ValueError if an address is not one."""
    headers = {"Message-ID": f"<{job.id}@{domain}>", "Auto-Submitted": "auto-generated"}
    if mail.unsubscribe_url:
        url = quote(mail.unsubscribe_url, safe="%/:?#[]@!$&'()*+,;=")
        headers["List-Unsubscribe"] = f"<{url}>"
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return Letter(
        key=str(job.id),
        to=wire_address(clean_address(mail.to)),
        to_name=_one_line(mail.to_name),
        from_name=_one_line(mail.from_name),
        reply_to=mail.reply_to and wire_address(clean_address(mail.reply_to)),
        subject=_one_line(mail.subject),
        text=mail.text,
        html=mail.html,
        date=format_datetime(job.now),
        headers=headers,
        bulk=bool(mail.unsubscribe_url),
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
