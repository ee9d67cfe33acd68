"""What a drill does inside the site, each in a process of its own."""

import json
import sys

from django.db import connection

from leveling.engine import resolve
from leveling.models import OutboxEntry
from orders.samples import create_shop
from quizzes.samples import create_sitting


def seed(pupils: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE drill_effect (place bigserial, name text)")
    sitting = create_sitting(pupils)
    seeded = {"answers": sitting.right_answers, "attempts": sitting.attempts}
    print(json.dumps({"shop_key": create_shop()[1], **seeded}))


def resolve_unknown() -> None:
    """As an operator would, with the provider's record on standard input."""
    sent = set(sys.stdin.read().split())
    for id in OutboxEntry.objects.filter(stage="unknown").values_list("pk", flat=True):
        decide = resolve.mark_done if str(id) in sent else resolve.resend
        decide(id, by="drill", reason="looked up at the provider")
