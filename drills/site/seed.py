"""Make the drill's table, a shop and a quiz, and print their keys."""

import json

from django.db import connection

from orders.samples import create_shop
from quizzes.samples import create_sitting


def main(pupils: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE drill_effect (place bigserial, name text, build text)")
    sitting = create_sitting(pupils)
    seeded = {"answers": sitting.right_answers, "attempts": sitting.attempts}
    print(json.dumps({"shop_key": create_shop()[1], **seeded}))
