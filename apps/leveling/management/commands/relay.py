from typing import Any

from django.core.management import BaseCommand

from leveling.broker.channel import Broker
from leveling.engine import daemon
from leveling.engine.relay import Relay
from leveling.models import Process


class Command(BaseCommand):
    help = "Move work from the outbox to RabbitMQ until stopped. Several relays may run."

    def handle(self, **_: Any) -> None:
        relay = Relay(Broker())
        daemon.serve(Process.Kind.RELAY, relay.step, lambda stop: relay.rest())
