from leveling.testing import drain
from tests.support.providers import Refuse


def test_the_confirmation_has_text_html_and_the_link_to_the_order(front, smtp):
    front.order(name="Ada")
    drain()

    (mail,) = smtp.accepted
    assert mail.subject == "Your order A-1 is confirmed"
    assert mail.headers["From"] == "Sample Shop <shop@example.com>"
    assert mail.headers["Reply-To"] == "help@example.com"
    for body in (mail.text, mail.html):
        assert all(part in body for part in ("Ada", "Mug", "€39.80", front.read()["url"]))


def test_a_french_order_is_confirmed_in_french(front, smtp):
    front.order(name="Éloïse d'Arc", language="fr", email="éloïse@example.com")
    drain()

    (mail,) = smtp.sent_to("éloïse@example.com")
    assert mail.subject == "Votre commande A-1 est confirmée"
    assert "Bonjour Éloïse d'Arc," in mail.text
    assert "39,80\xa0€" in mail.html


def test_markup_stays_text_and_line_breaks_make_no_header(front, smtp, client):
    lines = [{"name": "<img src=x> {{ shop }}", "quantity": 1, "unit_price": "1"}]
    front.order("<i>1", name="<b>Ada</b>\r\nBcc: eve@example.com", lines=lines)
    drain()

    (mail,) = smtp.accepted
    assert "Bcc" not in mail.headers
    assert mail.subject == "Your order <i>1 is confirmed"
    assert "<img src=x> {{ shop }}" in mail.text
    for html in (mail.html, client.get(front.read("<i>1")["url"]).text):
        assert "&lt;img src=x&gt; {{ shop }}" in html
        assert not any(tag in html for tag in ("<img", "<b>", "<i>"))


def test_a_shop_overrides_templates_for_itself_alone(front, rival, shop, smtp, settings, tmp_path):
    own = tmp_path / "orders/shops" / shop.slug / "mail"
    own.mkdir(parents=True)
    (own / "confirmation.txt").write_text("Hooray for {{ order.reference }}\n\nTotal {{ total }}")
    (own / "layout.html").write_text("<h1>Our banner</h1>{% block content %}{% endblock %}")
    settings.TEMPLATES = [{**settings.TEMPLATES[0], "DIRS": [tmp_path]}]
    front.order()
    rival.order(email="bo@example.com")
    drain()

    (ours,), (theirs,) = smtp.sent_to("ada@example.com"), smtp.sent_to("bo@example.com")
    assert (ours.subject, ours.text) == ("Hooray for A-1", "Total €39.80\n")
    assert "Our banner" in ours.html and "Mug" in ours.html
    assert "Hooray" not in theirs.subject and "Our banner" not in theirs.html


def test_each_mail_of_a_batch_has_its_own_outcome(front, smtp, let_pass):
    smtp.fail(Refuse(550), to="c2@example.com", times=None)
    smtp.fail(Refuse(451), to="c3@example.com")
    receipts = [front.order(f"A-{n}", email=f"c{n}@example.com") for n in range(1, 6)]
    let_pass(minutes=10, steps=3)

    assert sorted(mail.to[:2] for mail in smtp.accepted) == ["c1", "c3", "c4", "c5"]
    assert len(smtp.calls) == 6
    assert front.status(receipts[1]) == "dead"
    assert front.events("A-2") == ["order_received", "confirmation_failed"]
    assert front.events("A-3") == ["order_received", "confirmation_sent"]


def test_mail_that_waited_too_long_expires_instead_of_leaving(front, smtp, let_pass):
    receipts = [front.order(), front.notify("password_reset")]
    let_pass(days=30, working=False)

    assert not smtp.calls
    assert [front.status(receipt) for receipt in receipts] == ["expired", "expired"]
    assert front.events() == ["order_received", "confirmation_expired"]


def test_an_order_cancelled_between_two_attempts_is_not_confirmed(front, smtp, let_pass):
    smtp.fail(Refuse(451))
    receipt = front.order()
    drain()
    front.update("cancelled", 1)
    let_pass(minutes=5)

    assert [mail.subject for mail in smtp.accepted] == ["Your order A-1 was cancelled"]
    assert front.status(receipt) == "cancelled"
