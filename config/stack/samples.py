"""What a newcomer finds in a new stack: a login, a shop and a quiz."""

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse

from config.stack.home import Home
from orders.samples import create_shop
from quizzes.samples import create_sitting

PUPILS = 30


@transaction.atomic
def create_once(home: Home) -> None:
    if home.samples and User.objects.exists():
        return
    if not User.objects.filter(username="admin").exists():
        User.objects.create_superuser("admin", password=home.secrets["admin"])
    shop, key = create_shop()
    codes = create_sitting(PUPILS, started=False).codes
    home.secrets["shop_key"] = key
    home.samples = {
        "Shop": f"{shop.get_absolute_url()}  (API key {key})",
        "Quiz": f"{reverse('quizzes:enter')}  (pupils' codes {', '.join(codes[:3])})",
    }
    home.save()
