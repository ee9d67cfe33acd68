import pytest

from orders import keys, samples
from tests.support.shop import Storefront


@pytest.fixture
def shop(db):
    return samples.create_shop()[0]


@pytest.fixture
def front(shop, client):
    return Storefront(client, keys.issue(shop)[1])


@pytest.fixture
def rival(shop, client):
    """Another shop's program."""
    return Storefront(client, samples.create_shop()[1])


@pytest.fixture
def clerk(shop, client, django_user_model):
    """A browser logged in as one of the shop's staff, with no other permission."""
    user = django_user_model.objects.create_user("clerk", is_staff=True)
    shop.staff.add(user)
    client.force_login(user)
    return client
