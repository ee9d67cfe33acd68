from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from orders import keys
from orders.models import Shop


class Command(BaseCommand):
    help = "Create a shop and print its first API key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="a short name for links, such as tea-house")
        parser.add_argument("--name", required=True, help="what customers see as the sender")
        parser.add_argument("--reply-to", default="", help="where customers' replies go")
        parser.add_argument("--language", default="en", help="en or fr")
        parser.add_argument("--currency", default="EUR", help="of the checkout form")

    def handle(self, *args: Any, **options: Any) -> None:
        fields = ("slug", "name", "reply_to", "language", "currency")
        shop = Shop(**{field: options[field] for field in fields})
        try:
            shop.full_clean()
        except ValidationError as error:
            faults = (f"{field}: {' '.join(said)}" for field, said in error.message_dict.items())
            raise CommandError(" ".join(faults)) from None
        shop.save()
        self.stdout.write(keys.issue(shop, "first key")[1])
