"""Write a canvas as a run of a workflow, and add to it what its tasks send.

The run's main line has a numbered step for each task, group or header of a chord. All that a
member of a group leads to stays in the group's step, where a chord is a run of its own.
"""

import hashlib
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from pydantic import BaseModel

from leveling.backends.celery.message import Place
from leveling.backends.celery.outgoing import Call, Chord, Outgoing, first_call
from leveling.conf import config
from leveling.core import registry
from leveling.core.declaration import Declaration
from leveling.core.steps import MOST_STEPS, StepKind
from leveling.core.submission import Receipt, Refused, Submission
from leveling.outbox import accept
from leveling.workflows import growing
from leveling.workflows.growing import NewStep

WORKFLOWS = {canvas: f"celery.{canvas}" for canvas in ("chain", "group", "chord")}

LARGEST_MESSAGE = 64 * 1024 * 1024
"""A message holds the rest of its chain, or the results of a whole header."""

LAST_NUMBER = MOST_STEPS // 2
"""A chord takes two steps. A longer line goes on inside its last step."""


class Canvas(BaseModel):
    """A run's tasks are in its steps."""


class Header(BaseModel):
    """The data of a chord's step."""

    parts: list[Any]
    body: str
    after: Place
    """The place that the body follows."""


def start(sent: Outgoing, key: str) -> None:
    """In the caller's transaction. A repeat of the key writes nothing."""
    # The Runs page shows the key.
    named = f"{first_call(sent.members).message.task[-100:]}:{key}"
    submission = Submission(Canvas(), named, reference=sent.result_id)
    with transaction.atomic():
        [run] = accept.accept_all(registry.commands[WORKFLOWS[sent.canvas]], [submission])
        if not run.repeated:
            id, addition = run.operation_id, Addition(bounded=True)
            addition.follow(Place(root=id, run=id, step=id, path="", number=0), sent.members)
            addition.write()


class Addition:
    """Work for a run. Its keys say only where it belongs, so adding it twice adds it once."""

    def __init__(self, *, bounded: bool = False) -> None:
        # Admission has taken the run, and a refusal now would leave it half done.
        self._bounded = bounded
        self._steps: list[NewStep] = []
        self._work: defaultdict[Declaration[Any], list[tuple[UUID, Submission[Any]]]]
        self._work = defaultdict(list)

    def follow(self, place: Place, members: list[Call | Chord], name: str = "next") -> None:
        """What comes after the task at this place, or replaces it."""
        path = digest(place.path, name)
        if place.number is None:
            return self._join_step(place, path, members)
        number, first = place.number + 1, members[0]
        line = place.model_copy(update={"number": number, "path": path})
        title = f"{number}. {first_call(members).message.task}"
        if len(members) > 1 or number >= LAST_NUMBER:
            step = self.step(NewStep(place.run, StepKind.GROUP, title))
            self._join_step(line.model_copy(update={"step": step, "number": None}), path, members)
        elif isinstance(first, Chord):
            self._chord(place.run, title, first, after=line)
        else:
            step = self.step(NewStep(place.run, StepKind.TASK, title))
            self.call(line.model_copy(update={"step": step}), path, first)
        return None

    def link(self, root: UUID, path: str, members: list[Call | Chord]) -> None:
        """Callbacks and errbacks. They have steps of their own, for which no chord waits."""
        step = self.step(NewStep(root, StepKind.LINK, first_call(members).message.task))
        self._join_step(Place(root=root, run=root, step=step, path=path), path, members)

    def call(self, place: Place, key: str, call: Call) -> None:
        message = call.message.model_copy(update={"place": place})
        submission = Submission(message, key, reference=message.id, at=call.at)
        self.submit(place.step, _for_large_messages(call.command), submission)

    def submit(self, step: UUID, command: Declaration[Any], submission: Submission[Any]) -> None:
        key = growing.key(step, cast(str, submission.key))
        self._work[command].append((step, replace(submission, key=key)))

    def write(self) -> None:
        """Call in a transaction that holds the run open. Raises Refused."""
        growing.add(self._steps)
        for command, work in sorted(self._work.items(), key=lambda each: each[0].name):
            self._accept(command, work)

    def step(self, step: NewStep) -> UUID:
        self._steps.append(step)
        return step.id

    def _join_step(self, place: Place, path: str, members: list[Call | Chord]) -> None:
        chords: list[tuple[Place, Chord]] = []
        for index, member in enumerate(members):
            own = place.model_copy(update={"path": digest(path, index)})
            if isinstance(member, Call):
                self.call(own, own.path, member)
            else:
                chords.append((own, member))
        if chords:
            self._start_runs(chords)

    def _start_runs(self, chords: list[tuple[Place, Chord]]) -> None:
        work = [
            (place.step, Submission(Canvas(), growing.key(place.step, place.path)))
            for place, _ in chords
        ]
        runs = self._accept(registry.commands[WORKFLOWS["chord"]], work)
        for (place, chord), run in zip(chords, runs, strict=True):
            if run:
                title = f"1. {first_call(chord.members).message.task}"
                self._chord(run.operation_id, title, chord, after=place)

    def _chord(self, run: UUID, title: str, chord: Chord, after: Place) -> None:
        header = Header(parts=chord.parts, body=chord.body, after=after)
        step = self.step(NewStep(run, StepKind.CHORD, title, header.model_dump_json()))
        place = Place(root=after.root, run=run, step=step, path="", in_header=True)
        self._join_step(place, digest(after.path, "header"), chord.members)

    def _accept(
        self, command: Declaration[Any], work: list[tuple[UUID, Submission[Any]]]
    ) -> list[Receipt | None]:
        """None for what an earlier attempt has added, whatever its contents were."""
        steps, submissions = zip(*work, strict=True)
        answers = accept.accept_each(command, submissions, steps=steps, bounded=self._bounded)
        for answer in answers:
            if isinstance(answer, Refused) and answer.status != 422:
                raise answer
        return [
            each if isinstance(each, Receipt) and not each.repeated else None for each in answers
        ]


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


@lru_cache(maxsize=1000)
def _for_large_messages(command: Declaration[Any]) -> Declaration[Any]:
    return replace(command, max_payload_bytes=max(LARGEST_MESSAGE, config().max_payload_bytes))
