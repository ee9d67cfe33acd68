from collections.abc import Callable
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from leveling.admin import cells
from leveling.admin.base import Console, page_url
from leveling.admin.forms import TenantForm, TenantLimitForm
from leveling.admin.overview import refuse_if_changed
from leveling.admission.backlog_counts import OWN_WAIT_SECONDS
from leveling.core import registry
from leveling.core.formatting import count, span
from leveling.db import clock
from leveling.dependencies import tenant_controls, tenants
from leveling.dependencies.controls import Pause
from leveling.models import Action, TenantState


def _conditions() -> dict[str, Q]:
    """Each state of a tenant. The first that holds is the one shown."""
    now = clock.read()
    held = Q(held_until__gt=now) | Q(reserved_until__gt=now)
    return {
        "paused": Q(paused_at__isnull=False),
        "down": Q(open_until__isnull=False),
        "throttled": held & Q(failing_since__isnull=False),
        "failing": Q(failing_since__isnull=False),
        "slow": Q(slow_seconds__isnull=False),
        "at its limit": held | Q(limited_at__gt=now - timedelta(seconds=OWN_WAIT_SECONDS)),
        "own limit": Q(limits__isnull=False),
    }


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(state, state.capitalize()) for state in _conditions()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(state=self.value()) if self.value() else queryset


class NameFilter(admin.AllValuesFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.title = "command, queue or dependency"


@admin.register(TenantState)
class TenantAdmin(Console):
    change_list_template = "admin/leveling/tenant/list.html"
    list_display = ["work", "of", "condition", "since", "why", "next_try", "limit_now"]
    list_display_links = None
    list_filter = [StateFilter, ("name", NameFilter)]
    list_per_page = 50
    ordering = [F("paused_at").asc(nulls_last=True), F("failing_since").asc(nulls_last=True), "pk"]
    search_fields = ["tenant"]
    search_help_text = "A whole tenant."

    def get_urls(self) -> list[URLPattern]:
        listing = self.admin_site.admin_view(self.changelist_view)
        return [
            self.action_path("pause/", self.pause),
            self.action_path("resume/", self.resume),
            self.action_path("limit/", self.limit),
            path("", listing, name="leveling_tenantstate_changelist"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[TenantState]:
        states = [When(holds, then=Value(state)) for state, holds in _conditions().items()]
        return super().get_queryset(request).annotate(state=Case(*states)).exclude(state=None)

    def get_list_display(self, request: HttpRequest) -> Any:
        return [*self.list_display, *["buttons"] * self.has_operate_permission(request)]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[TenantState], search_term: str
    ) -> tuple[QuerySet[TenantState], bool]:
        term = search_term.strip().replace("\0", "")
        return queryset.filter(tenant=term) if term else queryset, False

    def pause(self, request: HttpRequest) -> HttpResponse:
        effect = "Nothing more of this tenant starts. Its new work is accepted, and waits."
        return self._ask(request, TenantForm, tenant_controls.pause, "Pause", effect)

    def resume(self, request: HttpRequest) -> HttpResponse:
        effect = "This lifts its pause, closes its breaker, and ends a wait that it asked for."
        return self._ask(request, TenantForm, tenant_controls.resume, "Resume", effect)

    def limit(self, request: HttpRequest) -> HttpResponse:
        def act(**answers: Any) -> str:
            return f"The limits are now {tenant_controls.set_limits(**answers)}."

        effect = "This holds for the whole fleet, inside the dependency's own limits."
        return self._ask(request, TenantLimitForm, act, "Limit", effect)

    def _ask(
        self,
        request: HttpRequest,
        asking: type[TenantForm],
        control: Callable[..., str],
        verb: str,
        effect: str,
    ) -> HttpResponse:
        def act(after: int | None, **answers: Any) -> str:
            if verb != "Pause":
                target = tenant_controls.action_target(answers["name"], answers["tenant"])
                refuse_if_changed(target, after)
            return control(**answers)

        name, tenant = (request.GET.get(each, "").replace("\0", "") for each in ("name", "tenant"))
        state = tenants.find([name], [tenant]).first()
        last = Action.objects.order_by("pk").last()
        limits = (state and state.limits) or {}
        form = asking(request, after=last.pk if last else 0, name=name, tenant=tenant, **limits)
        form.catch_up()
        return self.confirm(
            request,
            form,
            act,
            back=page_url("tenantstate"),
            title=f"{verb} a tenant",
            verb=verb,
            effect=effect,
            warning=tenant_controls.explain(state),
        )

    @admin.display(description="tenant")
    def work(self, row: TenantState) -> str:
        query = urlencode({"status": "queued", "tenant": row.tenant})
        link = '<a href="{}?{}">{}</a>'
        return format_html(link, page_url("operation"), query, row.tenant or "(none)")

    def of(self, row: TenantState) -> str:
        return row.name

    @admin.display(description="state")
    def condition(self, row: Any) -> str:
        return cells.badge(row.state)

    def since(self, row: TenantState) -> str:
        return cells.moment(row.paused_at or row.failing_since)

    def why(self, row: TenantState) -> str:
        if row.paused_at:
            return f"By {Pause(row.paused_by, row.reason)}"
        failed = f"{count(row.failures, 'failure')} in a row: " if row.failures > 1 else ""
        reasons = [
            f"{failed}{row.cause}" if row.failing_since else "",
            f"a call took {span(row.slow_seconds)}" if row.slow_seconds else "",
        ]
        return "; ".join(filter(None, reasons)) or "–"

    @admin.display(description="held until")
    def next_try(self, row: TenantState) -> str:
        end = row.held_to
        return cells.moment(end if end and not row.paused_at and end > timezone.now() else None)

    @admin.display(description="limit")
    def limit_now(self, row: TenantState) -> str:
        dependency = registry.dependencies().get(row.name)
        return (
            str(tenants.limit_of(dependency, row)) if dependency and dependency.per_tenant else "–"
        )

    @admin.display(description="")
    def buttons(self, row: Any) -> str:
        offered = {
            "resume": row.state in ("paused", "down", "throttled"),
            "pause": not row.paused_at,
            "limit": self.limit_now(row) != "–",
        }
        query = urlencode({"name": row.name, "tenant": row.tenant})
        links = [
            (page_url("tenantstate", verb), query, verb.capitalize())
            for verb in offered
            if offered[verb]
        ]
        return format_html_join(" ", '<a class="lv-button" href="{}?{}">{}</a>', links)
