import json
from typing import Any

from django.core.management.base import CommandError, CommandParser

from quizzes.imports.files import Unreadable
from quizzes.imports.gift import Gift, gift_text_of, read_gift
from quizzes.imports.quiz import import_quiz
from quizzes.management.files import ImportCommand
from quizzes.models.quiz import LANGUAGES


class Command(ImportCommand):
    help = "Make a quiz from a Moodle GIFT file, naming each question that is skipped."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--title", help="default: the file's name")
        parser.add_argument("--language", choices=dict(LANGUAGES), default="en")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            with self.open(options["file"]) as file:
                gift = read_gift(gift_text_of(file), options["language"])
            self.show(gift, as_json=options["json"])
            if options["dry_run"]:
                return
            quiz = import_quiz(
                gift,
                title=options["title"] or options["file"].stem,
                language=options["language"],
                author=self.teacher(options["teacher"]),
            )
        except Unreadable as error:
            raise CommandError(error) from error
        if not options["json"]:
            self.stdout.write(f"Created quiz {quiz.pk}, “{quiz}”. Give it to a class in the admin.")

    def show(self, gift: Gift, *, as_json: bool) -> None:
        if as_json:
            report = {
                "questions": [{"type": each.kind, "text": each.text} for each in gift.questions],
                "skipped": [note._asdict() for note in gift.skipped],
                "warnings": [note._asdict() for note in gift.warnings],
            }
            self.stdout.write(json.dumps(report))
            return
        for number, question in enumerate(gift.questions, 1):
            self.stdout.write(f"{number:3}. [{question.kind}] {' '.join(question.text.split())}")
        self.write_notes("Skipped", gift.skipped)
        self.write_notes("Warning", gift.warnings)
