import json
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from quizzes.imports.pupils import Imported, import_roster
from quizzes.imports.roster import Entry, Roster, read_roster
from quizzes.management.files import ImportCommand
from quizzes.models import School


class Command(ImportCommand):
    help = "Add or update pupils from a CSV or XLSX file: all of it, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--school", default="School", help="created if new (%(default)s)")
        parser.add_argument("--class", default="", help="for rows that name none")

    def handle(self, *args: Any, **options: Any) -> None:
        with self.open(options["file"]) as file:
            roster = read_roster(file, options["class"])
        stored = None if options["dry_run"] or roster.errors else self.store(roster, options)
        errors = stored.errors if stored else roster.errors
        if options["json"]:
            pupils = [_as_json(entry) for entry in roster.pupils.values()]
            notes = [note._asdict() for note in errors]
            self.stdout.write(json.dumps({"pupils": pupils, "errors": notes}))
        elif errors:
            self.write_notes("Error", errors)
        else:
            self.stdout.write(str(stored or f"Pupils: {len(roster.pupils)} read, none stored."))
        if errors:
            raise CommandError(f"Nothing was imported. Line {errors[0].line}: {errors[0].reason}")

    @transaction.atomic
    def store(self, roster: Roster, options: dict[str, Any]) -> Imported:
        teacher = self.teacher(options["teacher"])
        school, _ = School.objects.get_or_create(name=options["school"][:200])
        if teacher:
            school.teachers.add(teacher)
        imported = import_roster(roster, school, teacher)
        transaction.set_rollback(bool(imported.errors))
        return imported


def _as_json(entry: Entry) -> dict[str, str]:
    return {
        "id": entry.id,
        "first_name": entry.first_name,
        "last_name": entry.last_name,
        "class": entry.class_name,
        "email": entry.email or "",
    }
