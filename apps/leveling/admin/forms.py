from typing import Any

from django import forms
from django.http import HttpRequest

from leveling.core import registry
from leveling.core.dependency import LIMITS
from leveling.core.submission import TENANT_LENGTH
from leveling.deadletters import replay
from leveling.dependencies import controls


def _number(kind: type[forms.IntegerField], least: float, most: float, **options: Any) -> Any:
    message = f"Enter a number from {least:,} to {most:,}."
    errors = dict.fromkeys(["min_value", "max_value"], message)
    return kind(min_value=least, max_value=most, error_messages=errors, **options)  # type: ignore[arg-type]


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=1000, help_text="Recorded with your name.")

    def __init__(self, request: HttpRequest, **initial: Any) -> None:
        data = request.POST.copy() if request.method == "POST" else None
        super().__init__(data, initial=initial, label_suffix="")
        self.fields["reason"] = self.fields.pop("reason")


class ControlForm(ReasonForm):
    # The last action on the name. It tells a new pause from the same pause sent twice.
    after = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def catch_up(self) -> None:
        """If it is refused, the page shows the present state, and the next try is based on that."""
        if self.is_valid():
            self.data["after"] = self.initial["after"]  # type: ignore[index]


class ResumeForm(ControlForm):
    at_once = forms.BooleanField(required=False, label="At full speed, without ramping up")


def _limit(name: str, kind: type[forms.IntegerField] = forms.IntegerField) -> Any:
    options = {"label": f"Calls {LIMITS[name]}", "help_text": "Leave empty for the declared limit."}
    least, most = controls.RANGES[name]
    return _number(kind, least, most, required=False, **options)


class LimitForm(ControlForm):
    per_second = _limit("per_second", forms.FloatField)
    concurrency = _limit("concurrency")
    per_minute = _limit("per_minute")
    per_hour = _limit("per_hour")
    per_day = _limit("per_day")


class TenantForm(ControlForm):
    name = forms.ChoiceField(
        label="Command, queue or dependency",
        choices=lambda: [("", "---------"), *((n, n) for n in registry.controllable_names())],
    )
    tenant = forms.CharField(
        max_length=TENANT_LENGTH,
        required=False,
        strip=False,
        help_text="Exactly as it is submitted. Empty means the work that has no tenant.",
    )


class TenantLimitForm(LimitForm, TenantForm):
    name = forms.ChoiceField(
        label="Dependency",
        choices=lambda: [(n, n) for n, each in registry.dependencies().items() if each.per_tenant],
    )


class CohortForm(ReasonForm):
    # Letters that die while the page is open were not shown, so they are left alone.
    newest = forms.IntegerField(widget=forms.HiddenInput)


class OperationsForm(ReasonForm):
    # When the page was opened. What has come since was not shown, so it is left alone.
    newest = forms.DateTimeField(widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, most: int, **initial: Any) -> None:
        super().__init__(request, **initial)
        help_text = f"The most operations to take, oldest first. Up to {most:,} at a time."
        self.fields = {
            "limit": _number(forms.IntegerField, 1, most, help_text=help_text)
        } | self.fields


class ReplayForm(CohortForm):
    limit = _number(
        forms.IntegerField, 1, 10_000_000, help_text="The most letters to replay, oldest first."
    )
    rate = _number(forms.FloatField, 0.001, replay.MOST_PER_SECOND, help_text="Letters a second.")
    max_failures = _number(
        forms.IntegerField,
        1,
        10_000_000,
        initial=replay.MAX_FAILURES,
        label="Failures allowed",
        help_text="The replay stops itself when this many have failed again.",
    )
