from collections.abc import Callable
from importlib.resources import files
from itertools import pairwise
from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.text import slugify
from markdown_it import MarkdownIt

from leveling.admin import dashboard
from leveling.admin.base import Page, page_url
from leveling.admin.forms import ControlForm, LimitForm, ResumeForm
from leveling.core import registry
from leveling.db.audit import NotDone
from leveling.dependencies import controls
from leveling.models import Action, Control, Overview
from leveling.outbox import transitions
from leveling.relay.ramps import RAMP_SECONDS


@admin.register(Overview)
class OverviewAdmin(Page):
    def get_urls(self) -> list[URLPattern]:
        runbook = self.admin_site.admin_view(self.runbook)
        return [
            self.action_path("pause/<str:name>/", self.pause),
            self.action_path("resume/<str:name>/", self.resume),
            self.action_path("limit/<str:name>/", self.limit),
            path("runbook/", runbook, name="leveling_overview_runbook"),
            *super().get_urls(),
        ]

    def content(self, request: HttpRequest) -> dict[str, Any]:
        return dashboard.content(request.GET.get("period", ""), request.GET.get("show", ""))

    def pause(self, request: HttpRequest, name: str) -> HttpResponse:
        def act(after: int | None, **answers: Any) -> str:
            return controls.pause(name, **answers)

        effect = (
            "Nothing more starts, and what is running finishes. New work is accepted, and waits."
        )
        return self._ask(request, name, ControlForm, act, "Pause", effect)

    def resume(self, request: HttpRequest, name: str) -> HttpResponse:
        def act(after: int | None, **answers: Any) -> str:
            refuse_if_changed(name, after)
            return controls.resume(name, **answers)

        effect = f"Work starts again, slowly at first, and at full speed within {RAMP_SECONDS} s."
        if holding := controls.load().still_holding(name):
            effect = f"This does not lift the other pauses that hold its work. {holding}"
        return self._ask(request, name, ResumeForm, act, "Resume", effect)

    def limit(self, request: HttpRequest, name: str) -> HttpResponse:
        def act(after: int | None, **answers: Any) -> str:
            refuse_if_changed(name, after)
            return f"The limits are now {controls.set_limits(name, **answers)}."

        if (declared := registry.dependencies().get(name)) is None:
            raise Http404
        limits = controls.overrides(controls.load().by_name.get(name) or Control())
        effect = f"This holds for the whole fleet, at once. The code declares {declared}."
        return self._ask(request, name, LimitForm, act, "Limit", effect, **limits)

    def runbook(self, request: HttpRequest) -> HttpResponse:
        markdown = MarkdownIt()
        tokens = markdown.parse(files("leveling").joinpath("runbook.md").read_text("utf-8"))
        for token, text in pairwise(tokens):
            if token.type == "heading_open":
                token.attrSet("id", slugify(text.content))
        page = markdown.renderer.render(tokens, markdown.options, {})
        return self.render(request, "runbook", title="Runbook", page=page, in_runbook=True)

    def _ask(
        self,
        request: HttpRequest,
        name: str,
        asking: type[ControlForm],
        act: Callable[..., str],
        verb: str,
        effect: str,
        **initial: Any,
    ) -> HttpResponse:
        if name not in registry.controllable_names():
            raise Http404
        last = _last_action(name)
        form = asking(request, after=last.pk if last else 0, **initial)
        form.catch_up()
        return self.confirm(
            request,
            form,
            act,
            back=page_url("overview"),
            title=f"{verb} {name}",
            verb=f"{verb} {name}",
            effect=effect,
            warning=controls.load().explain(name),
            affected=registry.under(name),
        )


def _last_action(name: str) -> Action | None:
    return Action.objects.filter(target=name).order_by("pk").last()


def refuse_if_changed(name: str, seen: int | None) -> None:
    """Nobody may undo what a colleague did while the page was open, without having seen it."""
    transitions.lock_dispatch()
    last = _last_action(name)
    if last and seen is not None and last.pk > seen:
        raise NotDone(
            f"While this page was open, {last.by} chose “{last}” ({last.reason or 'no reason'}). "
            "Nothing was changed. Send the form again if you still want to."
        )
