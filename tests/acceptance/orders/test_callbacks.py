"""The site sends only to the listeners that this test starts."""

import pytest
from playwright.sync_api import expect

from tests.support.listener import LOOPBACK, Listener
from tests.support.providers import SmtpServer
from tests.support.waiting import wait_until


@pytest.mark.parametrize("cached", [False])
def test_a_storefront_hears_of_its_campaign_while_its_other_endpoints_are_in_trouble(
    open_shop, page
):
    site, front = open_shop(SmtpServer(), WEBHOOK_ALLOWED_NETWORKS=LOOPBACK, MAIL_PER_SECOND="0")
    with Listener() as healthy, Listener() as hanging, Listener() as busy:
        busy.status, busy.headers = 429, {"Retry-After": 3600}
        held = front.post("/api/webhooks", {"url": busy.url}).json()
        hanging.behave = lambda handler: hanging.closing.wait()
        front.post("/api/webhooks", {"url": hanging.url, "description": "hangs"})
        site.log_in(page)
        page.goto(f"{site.url}/admin/orders/webhook/add/")
        page.get_by_label("URL").fill(healthy.url)
        page.get_by_role("button", name="Add a webhook").click()
        secret = page.locator(".shop-key").inner_text()

        front.campaign([f"reader{number}@example.com" for number in range(30)])
        wait_until(lambda: len(healthy.requests) == 31, "each mail, and the campaign's end")
        assert len({each.id for each in healthy.requests if each.verify(secret)}) == 31
        assert healthy.events("campaign.ended")[0]["progress"]["succeeded"] == 30
        assert 0 < len(hanging.requests) < 31
        assert 0 < len(busy.requests) < 31

        busy.status = 200
        front.post(f"/api/webhooks/{held['id']}/test", {})
        wait_until(lambda: len({each.id for each in busy.requests}) == 32, "the wait to end")

        page.get_by_role("link", name="Go to the webhook").click()
        page.get_by_role("link", name="Send a test").click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_role("cell", name="HTTP 200")).to_be_visible(timeout=30_000)
