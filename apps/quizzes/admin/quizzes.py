from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from quizzes.attempts.enrolling import assign
from quizzes.models import Quiz, SchoolClass
from quizzes.teaching.access import classes_of, may_edit, quizzes_seen_by
from quizzes.teaching.quiz_changes import change_settings, has_started

from . import results
from .base import ForTeachers, teachers_path
from .importing import import_quiz_page

SETTINGS = ["title", "instructions", "language", "opens_at", "closes_at", "time_limit", "release"]


class QuizForm(forms.ModelForm):
    own_classes: QuerySet[SchoolClass]
    classes: Any = forms.ModelMultipleChoiceField(
        None,
        label=_("Classes"),
        required=False,
        widget=FilteredSelectMultiple(_("classes"), is_stacked=False),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sitting_now = set(self.own_classes.filter(sittings__quiz=self.instance.pk or 0))
        self.initial["classes"] = [each.pk for each in self.sitting_now]
        if classes := self.fields.get("classes"):
            classes.queryset = self.own_classes.select_related("school")  # type: ignore[attr-defined]

    def clean_classes(self) -> QuerySet[SchoolClass]:
        chosen: QuerySet[SchoolClass] = self.cleaned_data["classes"]
        self.removed = self.sitting_now - set(chosen)
        if self.removed and has_started(self.instance, sitting__school_class__in=self.removed):
            raise forms.ValidationError(_("A class that has started cannot be taken off the quiz."))
        return chosen


@admin.register(Quiz)
class QuizAdmin(ForTeachers, admin.ModelAdmin):
    form = QuizForm
    list_display = ["title", "opens_at", "closes_at", "release", "author", "results_link"]
    list_select_related = ["author"]
    search_fields = ["title"]
    ordering = ["-closes_at"]

    def get_urls(self) -> list[URLPattern]:
        pages: dict[str, Any] = {
            "results": results.live,
            "codes": results.slips,
            "links": results.links,
            "gradebook": results.export,
            "regrade": results.regrade,
            "release": results.release,
        }
        return [
            teachers_path("import/", import_quiz_page, "quizzes_quiz_import"),
            *(
                teachers_path(f"<int:quiz_id>/{name}/", view, f"quizzes_quiz_{name}")
                for name, view in pages.items()
            ),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Quiz]:
        return quizzes_seen_by(request.user)

    def get_fields(self, request: HttpRequest, obj: Quiz | None = None) -> Any:
        return [*SETTINGS, "classes"] if self.has_change_permission(request, obj) else SETTINGS

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)
        form.own_classes = classes_of(request.user)
        return form

    def has_change_permission(self, request: HttpRequest, obj: Quiz | None = None) -> bool:
        return may_edit(request.user, obj) if obj else super().has_change_permission(request)

    has_delete_permission = has_change_permission

    @admin.display(description=_("Results"))
    def results_link(self, quiz: Quiz) -> str:
        url = reverse("admin:quizzes_quiz_results", args=[quiz.pk])
        return format_html('<a href="{}">{}</a>', url, _("Results"))

    def save_model(self, request: Any, obj: Quiz, form: Any, change: bool) -> None:
        if change:
            values = {name: getattr(obj, name) for name in SETTINGS if name in form.changed_data}
            change_settings(obj, request.user, **values)
        else:
            obj.author = request.user
            obj.save()
        obj.sittings.filter(school_class__in=form.removed).delete()
        assign(obj, set(form.cleaned_data["classes"]) - form.sitting_now)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Marks count in the pupils' profiles, so a quiz that was sat stays."""
        sat = [_("Attempts at %(quiz)s") % {"quiz": each} for each in objs if has_started(each)]
        foreign = {str(each) for each in objs if not may_edit(request.user, each)}
        return [str(each) for each in objs], {_("quizzes"): len(objs)}, foreign, sat
