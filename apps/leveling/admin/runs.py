"""The runs of workflows: a list, and each run's steps on a timeline."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.core.exceptions import BadRequest
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path

from leveling.admin import cells
from leveling.admin.base import Page
from leveling.core.states import PARKED
from leveling.core.steps import StepKind
from leveling.db import clock
from leveling.models import Operation, OutboxEntry, Step, WorkflowRun
from leveling.workflows import progress
from leveling.workflows.progress import StepProgress

PER_PAGE = 50
FILTERS = {"": "All", "open": "Not finished", "held": "Held by a step"}


@dataclass(frozen=True)
class Bar:
    """A step on the timeline. Times are seconds since the run was received."""

    progress: StepProgress
    state: str
    tone: str
    start: float
    seconds: float


@admin.register(WorkflowRun)
class RunAdmin(Page):
    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.timeline)
        return [path("<uuid:id>/", view, name="leveling_workflowrun_change"), *super().get_urls()]

    def content(self, request: HttpRequest) -> dict[str, Any]:
        shown = request.GET.get("show", "")
        ids = _page_of_runs(shown, request.GET.get("before", ""))
        steps = progress.steps_of(ids[:PER_PAGE])
        runs = Operation.objects.filter(pk__in=ids[:PER_PAGE]).select_related("entry")
        return {
            "filters": FILTERS,
            "shown": shown,
            "older": ids[PER_PAGE - 1] if len(ids) > PER_PAGE else None,
            "runs": [
                (run, cells.badge(run.status), len(steps[run.pk]), _awaited(run, steps[run.pk]))
                for run in runs.defer("payload", "result").order_by("-pk")
            ],
        }

    def timeline(self, request: HttpRequest, id: UUID) -> HttpResponse:
        run = self.find(request, id)
        steps = progress.steps_of([id])[id]
        progress.add_endings(steps)
        now = clock.read()
        bars = [_bar(each, run, now) for each in steps]
        return self.render(
            request,
            "workflowrun/timeline",
            title=run.command,
            run=run,
            status=cells.badge(run.status),
            awaited=_awaited(run, steps),
            bars=bars,
            length=max((bar.start + bar.seconds for bar in bars), default=0) or 1,
        )


def _page_of_runs(shown: str, before: str) -> list[UUID]:
    """From the steps, since operations have no index by command."""
    steps = Step.objects.order_by("-run_id")
    if before:
        try:
            steps = steps.filter(run_id__lt=UUID(before))
        except ValueError as error:
            raise BadRequest("The page is not valid.") from error
    if shown == "held":
        steps = steps.filter(pk__in=OutboxEntry.objects.filter(stage__in=PARKED).values("step_id"))
    if shown:
        steps = steps.filter(Exists(OutboxEntry.objects.filter(pk=OuterRef("run_id"))))
    return list(steps.values_list("run_id", flat=True).distinct()[: PER_PAGE + 1])


def _awaited(run: Operation, steps: list[StepProgress]) -> list[StepProgress]:
    return [] if run.ending else [each for each in steps if each.is_open]


def _bar(each: StepProgress, run: Operation, now: datetime) -> Bar:
    step = each.step
    began = step.started_at or step.ended_at or now
    until = each.ended_at or (run.finished_at if each.is_timed else None)
    until = until or (now if each.is_open else began)
    start, seconds = (began - run.received_at).total_seconds(), (until - began).total_seconds()
    return Bar(each, *_state(each, run), max(start, 0), max(seconds, 0))


def _state(each: StepProgress, run: Operation) -> tuple[str, str]:
    step = each.step
    if each.held:
        return "held", "bad"
    if each.is_open and each.is_timed:
        return "ended with the run" if run.ending else "waiting", ""
    if each.is_open:
        return f"{each.size - each.stages.total():,} of {each.size:,} ended", ""
    if each.failed:
        return f"{each.failed:,} of {each.size:,} failed", "warn"
    if step.kind == StepKind.WAIT:
        timed_out = step.due_at and step.ended_at and step.ended_at >= step.due_at
        return ("timed out", "warn") if timed_out else ("signalled", "good")
    return "done", "good"
