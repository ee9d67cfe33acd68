import pytest
from django.contrib.auth.models import Permission, User

from leveling import testing
from leveling.domain import registry


@pytest.fixture(autouse=True)
def own_commands(monkeypatch, db):
    monkeypatch.setattr(registry, "commands", {})


@pytest.fixture
def clock():
    with testing.travel() as clock:
        yield clock


@pytest.fixture
def staff(client):
    def log_in(name, *permissions):
        user = User.objects.create(username=name, is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        client.force_login(user)
        return client

    return log_in


@pytest.fixture
def console(staff):
    return staff("ops", "view_operation", "operate")


@pytest.fixture
def configure(settings):
    def change(**values):
        settings.LEVELING = settings.LEVELING | values

    return change
