"""Let a pupil in by code, and limit guessing without ever looking at the address.

A whole school shares one address, so a limit on it would let one joker shut everybody out.
Wrong codes count against the browser, which stops guessing by hand, and against the code's
first half, which caps the tries at any one code however many browsers a script pretends to be.
"""

from datetime import datetime, timedelta

from leveling import Refused
from quizzes import codes, sql
from quizzes.models import Attempt, GuessCount

from .timing import seconds_until

ALLOWED_GUESSES = 10
WINDOW = timedelta(minutes=2)

_COUNT = """
    INSERT INTO quizzes_guesscount AS old (subject, wrong, until)
    SELECT unnest(%(subjects)s::text[]), 1, %(until)s
    ON CONFLICT (subject) DO UPDATE
    SET wrong = CASE WHEN old.until > %(now)s THEN old.wrong + 1 ELSE 1 END,
        until = CASE WHEN old.until > %(now)s THEN old.until ELSE excluded.until END
"""

_LOOK_UP = """
    SELECT (SELECT id FROM quizzes_attempt WHERE code = %(code)s),
           (SELECT max(until) FROM quizzes_guesscount
            WHERE subject = ANY(%(subjects)s::text[]) AND wrong >= %(allowed)s AND until > %(now)s)
"""


def attempt_for_code(typed: str, *, browser: str, now: datetime) -> int | None:
    """Raises Refused (429) past the limit, for a right code too, or guessing would still pay."""
    code = codes.as_stored(typed)
    subjects = [f"browser:{browser}", f"code:{code[: codes.HALF]}"]
    [(attempt_id, barred_until)] = sql.run(
        _LOOK_UP, code=code, subjects=subjects, allowed=ALLOWED_GUESSES, now=now
    )
    if barred_until:
        wait = seconds_until(barred_until, now) + 1
        raise Refused(429, "Too many wrong codes", "Wait, then try again.", retry_after=wait)
    if attempt_id is None:
        sql.run(_COUNT, subjects=subjects, now=now, until=now + WINDOW)
    return attempt_id


def attempt_for_link(signed: str) -> int | None:
    code = codes.code_in_link(signed)
    return Attempt.objects.filter(code=code).values_list("pk", flat=True).first() if code else None


def forget_old_guesses(now: datetime) -> None:
    GuessCount.objects.filter(until__lt=now).delete()
