from datetime import timedelta

import pytest

from leveling import Reject, Throttled, Unavailable
from leveling.mail.providers.base import InDoubt
from tests.support.providers import LoseReply, PostmarkServer, Refuse, ResendServer, Stall

both = pytest.mark.parametrize("provider", [ResendServer, PostmarkServer])


@both
def test_a_mail_arrives_whole_and_its_id_comes_back(send_through, send, provider):
    server = send_through(provider())
    given = send(
        to_name='Éloïse "E", Jr', html="<p>Hi</p>", unsubscribe_url="https://example.com/u"
    )

    (mail,) = server.accepted
    assert (mail.to, mail.subject, mail.html) == ("ada@example.com", "Hello", "<p>Hi</p>")
    assert mail.headers["List-Unsubscribe"] == "<https://example.com/u>"
    assert len(given) == 36


@pytest.mark.parametrize(
    ("provider", "fault", "outcome", "pauses"),
    [
        (ResendServer, Refuse(422, error="missing_required_field"), Reject, False),
        (ResendServer, Refuse(403, "domain not verified", "validation_error"), Unavailable, True),
        (ResendServer, Refuse(400, "API key is invalid", "validation_error"), Unavailable, True),
        (ResendServer, Refuse(422, error="invalid_from_address"), Unavailable, True),
        (ResendServer, Refuse(429, error="daily_quota_exceeded"), Throttled, False),
        (ResendServer, Refuse(409, error="concurrent_idempotent_requests"), InDoubt, False),
        (ResendServer, Refuse(500), InDoubt, False),
        (ResendServer, Refuse(503), Unavailable, False),
        (PostmarkServer, Refuse(422, error=300), Reject, False),
        (PostmarkServer, Refuse(422, error=406), Reject, False),
        (PostmarkServer, Refuse(422, error=400), Unavailable, True),
        (PostmarkServer, Refuse(422, error=412), Unavailable, True),
        (PostmarkServer, Refuse(422, error=405), Throttled, False),
        (PostmarkServer, Refuse(429), Throttled, False),
        (PostmarkServer, Refuse(500), InDoubt, False),
        (PostmarkServer, Refuse(503, error=100), Unavailable, False),
    ],
)
def test_each_documented_error_has_its_outcome(
    send_through, send, provider, fault, outcome, pauses
):
    send_through(provider()).fail(fault)
    with pytest.raises(outcome) as raised:
        send()
    assert getattr(raised.value, "pause", False) == pauses


@both
def test_retry_after_is_passed_on(send_through, send, provider):
    send_through(provider()).fail(Refuse(429, retry_after=10))
    with pytest.raises(Throttled) as raised:
        send()
    assert raised.value.after == timedelta(seconds=10)


@both
def test_a_wrong_key_pauses_the_mail(send_through, send, provider):
    send_through(provider(), lambda server: server.url.replace(server.token, "wrong"))
    with pytest.raises(Unavailable) as raised:
        send()
    assert raised.value.pause


@both
@pytest.mark.parametrize("fault", [LoseReply(), Stall()])
def test_the_client_never_repeats_a_call_whose_reply_was_lost(send_through, send, provider, fault):
    server = send_through(provider(), TIMEOUT=3)
    send()
    server.fail(fault)
    with pytest.raises(InDoubt):
        send()
    assert len(server.calls) == 2


@both
def test_a_refused_connection_is_no_doubt(settings, send, provider):
    with provider() as server:
        settings.LEVELING_MAIL = {"URL": server.url, "FROM": "shop@example.com"}
    with pytest.raises(Unavailable, match="cannot reach"):
        send()


def test_postmark_gets_marketing_on_its_broadcast_stream(send_through, send):
    server = send_through(PostmarkServer())
    send()
    send(unsubscribe_url="https://example.com/u")
    assert [message["MessageStream"] for message in server.messages] == ["outbound", "broadcast"]
