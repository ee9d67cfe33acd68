import pytest

from tests.support.fleet import Fleet
from tests.support.tenants import Servers


@pytest.fixture
def remote():
    return Servers()


@pytest.fixture
def fleet(clock):
    return Fleet(clock)
