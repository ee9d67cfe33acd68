import pytest

from leveling import Reject, Throttled, Unavailable
from leveling.mail.providers.base import InDoubt
from tests.support.providers import LoseReply, Refuse
from tests.support.providers.others import MailgunServer, SesServer

both = pytest.mark.parametrize("provider", [MailgunServer, SesServer])


@pytest.fixture(autouse=True)
def no_cloud_metadata(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@both
def test_a_mail_is_sent_and_its_id_comes_back(send_through, send, provider):
    server = send_through(provider())
    assert "1" in send(html="<p>Hi</p>")
    assert [mail.to for mail in server.accepted] == ["ada@example.com"]


@both
@pytest.mark.parametrize("fault", [LoseReply(), Refuse(500)])
def test_no_client_library_sends_again_by_itself(send_through, send, provider, fault):
    server = send_through(provider())
    server.fail(fault)
    with pytest.raises(InDoubt):
        send()
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("provider", "fault", "outcome", "pauses"),
    [
        (MailgunServer, Refuse(400), Reject, False),
        (MailgunServer, Refuse(401), Unavailable, True),
        (MailgunServer, Refuse(429, retry_after=3), Throttled, False),
        (SesServer, Refuse(400, error="MessageRejected"), Reject, False),
        (SesServer, Refuse(400, error="SendingPausedException"), Unavailable, True),
        (SesServer, Refuse(403, error="UnrecognizedClientException"), Unavailable, True),
        (SesServer, Refuse(400, error="LimitExceededException"), Throttled, False),
        (SesServer, Refuse(429, error="TooManyRequestsException"), Throttled, False),
    ],
)
def test_each_error_has_its_outcome(send_through, send, provider, fault, outcome, pauses):
    send_through(provider()).fail(fault)
    with pytest.raises(outcome) as raised:
        send()
    assert getattr(raised.value, "pause", False) == pauses


@both
def test_a_refused_connection_is_no_doubt(settings, send, provider):
    with provider() as server:
        settings.LEVELING_MAIL = {"URL": server.url, "FROM": "shop@example.com"}
    with pytest.raises(Unavailable, match="cannot reach"):
        send()
