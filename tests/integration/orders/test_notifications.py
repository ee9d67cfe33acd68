import logging

import pytest

from leveling.testing import drain
from orders.commands.notifications import BY_KIND
from tests.support.providers import Refuse
from tests.support.shop import stored_anywhere

LINK = "https://example.com/reset?user=1&token=s3cr3t-t0k3n"


def test_each_kind_has_its_class_of_mail():
    priorities = {kind: (c.priority, c.sheddable) for kind, c in BY_KIND.items()}
    assert priorities == {
        "password_reset": ("high", False),
        "payment_failed": ("high", False),
        "marketing": ("low", True),
    }


@pytest.mark.parametrize(
    ("kind", "language", "subject"),
    [
        ("password_reset", "en", "Reset your password"),
        ("password_reset", "fr", "Réinitialisez votre mot de passe"),
        ("payment_failed", "en", "Your payment did not go through"),
    ],
)
def test_an_urgent_mail_carries_its_link(front, smtp, kind, language, subject):
    front.notify(kind, url=LINK, language=language)
    drain()

    (mail,) = smtp.accepted
    assert mail.subject == subject
    assert LINK in mail.text
    assert f'href="{LINK.replace("&", "&amp;")}"' in mail.html
    assert "List-Unsubscribe" not in mail.headers


def test_a_newer_reset_supersedes_an_unsent_older_one(front, rival, smtp):
    older = front.notify("password_reset", url="https://example.com/old", key="old")
    front.notify("password_reset", "ADA@example.com", url="https://example.com/new")
    front.notify("password_reset", url="https://example.com/old", key="old")
    front.notify("password_reset", "bo@example.com")
    rival.notify("password_reset")
    drain()

    assert front.status(older) == "cancelled"
    assert len(smtp.accepted) == 3
    assert "/new" in smtp.sent_to("ADA@example.com")[0].text


def test_a_reset_link_is_never_shown_and_is_erased_once_sent(
    front, smtp, let_pass, admin_client, caplog
):
    caplog.set_level(logging.DEBUG, "leveling")
    smtp.fail(Refuse(451, f"I do not like {LINK}", step="DOT"))
    receipt = front.notify("password_reset", url=LINK, key="k")
    drain()
    page = admin_client.get(f"/admin/leveling/operation/{receipt.json()['operation_id']}/change/")
    assert page.status_code == 200
    assert stored_anywhere("s3cr3t")
    assert "s3cr3t" not in page.text + front.get(receipt["Location"]).text + caplog.text

    let_pass(minutes=1)
    assert front.status(receipt) == "succeeded"
    assert not stored_anywhere("s3cr3t")
    assert front.notify("password_reset", url=LINK, key="k").json() == receipt.json()


def test_marketing_has_one_click_unsubscribe_and_its_markup_stays_text(front, smtp):
    front.notify("marketing", url="https://example.com/u/1", subject="Tea\nX: 1", text="<b>Hi</b>")
    drain()

    (mail,) = smtp.accepted
    assert mail.subject == "Tea X: 1"
    assert mail.headers["List-Unsubscribe"] == "<https://example.com/u/1>"
    assert mail.headers["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert "&lt;b&gt;Hi" in mail.html


@pytest.mark.parametrize(
    "wrong",
    [
        {"kind": "marketing"},
        {"kind": "password_reset", "subject": "Mine"},
        {"kind": "password_reset", "url": "javascript:alert('s3cr3t')"},
        {"kind": "password_reset", "url": "https://example.com/s3cr3t\r\nX: 1"},
        {"kind": "birthday"},
    ],
)
def test_a_bad_notification_is_refused_without_echoing_its_link(front, wrong):
    refusal = front.notify(**wrong)
    assert refusal.status_code == 422
    assert "s3cr3t" not in refusal.text
