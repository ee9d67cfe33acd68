"""Mail providers on loopback, which record what they accept and misbehave on request.

with SmtpServer() as server:          # or ResendServer(), PostmarkServer()
    server.url                        # the value for EMAIL_URL
    server.delay = 0.2                # seconds before each reply
    server.fail(Refuse(550), to="gone@example.com", times=None)
    server.fail(LoseReply())          # accepts the next mail and hangs up
    server.fail(Stall())              # accepts it and says nothing until server.release()
    server.accepted                   # [Accepted]: .at, .to, .subject, .text, .html, .headers
    server.calls                      # time.monotonic() of every try, refused ones too
    server.most_at_once
"""

from tests.support.providers.base import Accepted, HangUp, LoseReply, Refuse, Stall
from tests.support.providers.postmark import PostmarkServer
from tests.support.providers.resend import ResendServer
from tests.support.providers.smtp import SmtpServer

__all__ = [
    "Accepted",
    "HangUp",
    "LoseReply",
    "PostmarkServer",
    "Refuse",
    "ResendServer",
    "SmtpServer",
    "Stall",
]
