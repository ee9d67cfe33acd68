"""What a newcomer finds in a new stack."""

from django.contrib.auth.models import User

from config.stack.home import Home


def create_once(home: Home) -> None:
    if not User.objects.filter(username="admin").exists():
        User.objects.create_superuser("admin", password=home.secrets["admin"])
