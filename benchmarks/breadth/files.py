"""Imports, exports and other work on a whole class, quiz or shop."""

import io
import json
from collections.abc import Iterator
from typing import Any

from benchmarks.breadth.stopwatch import Stopwatch
from benchmarks.breadth.visitor import Visitor
from benchmarks.load.rosters import as_workbook
from benchmarks.reporting.figure import Figure
from benchmarks.rig import database
from benchmarks.rig.checks import expect
from quizzes.commands.grading import grade, grading_of
from quizzes.imports.gift import read_gift
from quizzes.imports.pupils import import_roster
from quizzes.imports.quiz import import_quiz
from quizzes.imports.roster import read_roster
from quizzes.models import Attempt, Pupil, Quiz, School
from quizzes.samples import create_sitting
from quizzes.teaching.gradebook import gradebook
from quizzes.teaching.spreadsheets import as_csv, as_xlsx


def imports(watch: Stopwatch, pupils: int, questions: int) -> Iterator[Figure]:
    rows = [["ID", "First name", "Last name", "Class"]]
    rows += [[f"P{n}", "Pupil", f"Number {n}", f"Class {n // 30}"] for n in range(pupils)]
    files = {"CSV": "\n".join(map(",".join, rows)).encode(), "XLSX": as_workbook(rows)}
    for kind, content in files.items():
        yield _import_roster(watch, kind, content, pupils)

    text = "\n\n".join(f"What is {n} + 1? {{={n + 1} ~{n} ~{n + 2}}}" for n in range(questions))
    details: dict[str, Any] = {"title": "Imported", "language": "en", "author": None}
    yield watch.once(
        "import: GIFT", questions, lambda: import_quiz(read_gift(text, "en"), **details)
    )
    expect(Quiz.objects.latest("pk").questions.count(), questions, "questions imported")


def exports(watch: Stopwatch, count: int) -> Iterator[Figure]:
    quiz, files = watch.rig.school.sitting.quiz, []
    sittings = list(quiz.sittings.values_list("pk", flat=True))
    yield watch.once(
        "export: gradebook CSV",
        count,
        lambda: files.append(as_csv(gradebook(quiz, sittings), "en")),
    )
    expect(len(files[0].splitlines()), count + 1, "lines of the gradebook")
    yield watch.once("export: gradebook XLSX", count, lambda: as_xlsx(gradebook(quiz, sittings)))

    visitor, shop = Visitor(), watch.rig.shop

    def report() -> None:
        asking: dict[str, Any] = {
            "token": shop.key,
            "status": 202,
            "HTTP_IDEMPOTENCY_KEY": watch.size,
        }
        made = json.loads(visitor.ask("post", "/api/reports", "{}", **asking))["operation_id"]
        done = "leveling_operation WHERE id = %(id)s AND ending = 'succeeded'"
        database.wait_for(lambda: database.count(done, id=made), 1, "the report")
        files.append(visitor.ask("get", f"/api/reports/{made}", token=shop.key))

    yield watch.elsewhere("export: sales report", count, report)
    expect(files[1].count(b"A-") >= count, True, "the report holding every order")


def long_quiz(watch: Stopwatch, pupils: int) -> Iterator[Figure]:
    sitting = create_sitting(pupils, questions=200)
    attempts = Attempt.objects.filter(sitting__quiz=sitting.quiz)
    attempts.update(answers=sitting.right_answers, handed_in_at=sitting.quiz.opens_at)

    def run() -> None:
        grade.submit_many(grading_of(each["id"], sitting.quiz.pk, 0) for each in sitting.attempts)
        database.wait_for(attempts.filter(score=200).count, pupils, "full marks")

    yield watch.elsewhere("200-question quiz: grading", pupils, run)


def _import_roster(watch: Stopwatch, kind: str, content: bytes, pupils: int) -> Figure:
    school = School.objects.create(name=f"Sample school ({kind}, {watch.size})")
    figure = watch.once(
        f"import: roster {kind}",
        pupils,
        lambda: import_roster(read_roster(io.BytesIO(content)), school, None),
    )
    expect(Pupil.objects.filter(school=school).count(), pupils, "pupils imported")
    return figure
