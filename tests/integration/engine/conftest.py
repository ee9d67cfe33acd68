import pytest

from leveling import testing
from leveling.domain import registry


@pytest.fixture(autouse=True)
def own_commands(monkeypatch):
    monkeypatch.setattr(registry, "commands", {})
    monkeypatch.setattr(registry, "duties", {})


@pytest.fixture
def clock():
    with testing.travel() as clock:
        yield clock
