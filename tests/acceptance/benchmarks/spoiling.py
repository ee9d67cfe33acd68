"""`./dev bench`, but on a database that miscounts one pupil's points."""

import sys

from benchmarks import __main__ as bench
from benchmarks.rig import database
from config.stack import lifecycle

SPOIL = """
    CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN NEW.points = NEW.points + 1; RETURN NEW; END';
    CREATE TRIGGER spoil BEFORE INSERT ON quizzes_profile
    FOR EACH ROW WHEN (NEW.pupil_id = 17) EXECUTE FUNCTION spoil()
"""


def start_then_spoil(stack, start=lifecycle.start):
    start(stack)
    database.rows(SPOIL)


if __name__ == "__main__":
    lifecycle.start = start_then_spoil
    sys.exit(bench.main())
