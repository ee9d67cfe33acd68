from contextlib import ExitStack

import pytest

from tests.support.shop import Storefront


@pytest.fixture
def open_shop(start_site):
    """Start a mock provider and a site that mails through it. Returns the site and its shop."""
    with ExitStack() as running:

        def start(server, query="", **environment):
            running.enter_context(server)
            site = start_site(EMAIL_URL=server.url + query, **environment)
            return site, Storefront(site.http, site.env["SHOP_KEY"])

        yield start
