import pytest
from django.contrib.auth.models import Permission, User


@pytest.fixture(autouse=True)
def engine_alone(own_commands, db):
    pass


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
