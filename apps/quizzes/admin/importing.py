from pathlib import PurePath
from typing import Any
from uuid import uuid4

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core import signing
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from quizzes.imports.files import Unreadable
from quizzes.imports.gift import gift_text_of, read_gift
from quizzes.imports.pupils import import_roster
from quizzes.imports.quiz import import_quiz
from quizzes.imports.roster import read_roster
from quizzes.models import Quiz
from quizzes.models.quiz import KINDS, LANGUAGES
from quizzes.teaching.access import schools_of

from .base import page

_PREVIEWED = "quizzes.gift"


class RosterForm(forms.Form):
    file = forms.FileField(
        label=_("File"), help_text=_("CSV or XLSX, with ID, First name, Last name and Class.")
    )
    school: Any = forms.ModelChoiceField(None, label=_("School"), empty_label=None)
    default_class = forms.CharField(
        label=_("Class"), required=False, max_length=100, help_text=_("For rows that name none.")
    )
    mine = forms.BooleanField(label=_("I teach these classes"), required=False, initial=True)

    def __init__(self, user: Any, *args: Any) -> None:
        super().__init__(*args)
        school: Any = self.fields["school"]
        school.queryset = schools_of(user)
        if not user.is_superuser:
            del self.fields["mine"]


class GiftForm(forms.Form):
    file = forms.FileField(label=_("File"), help_text=_("In Moodle's GIFT format."))
    title = forms.CharField(label=_("Title"), required=False, max_length=200)
    language = forms.ChoiceField(label=_("Language"), choices=LANGUAGES, initial=get_language)


def import_roster_page(request: Any) -> HttpResponse:
    form = RosterForm(request.user, request.POST or None, request.FILES or None)
    errors = []
    if form.is_valid():
        chosen = form.cleaned_data
        roster = read_roster(chosen["file"], chosen["default_class"])
        teacher = request.user if chosen.get("mine", True) else None
        imported = import_roster(roster, chosen["school"], teacher)
        if not (errors := imported.errors):
            messages.success(request, str(imported))
            return redirect("admin:quizzes_schoolclass_changelist")
    return page(
        request,
        "import_roster",
        str(_("Import a roster")),
        form=form,
        errors=errors,
        no_school=not schools_of(request.user).exists(),
    )


def import_quiz_page(request: Any) -> HttpResponse:
    """First a preview, which carries the file's text; then, once confirmed, the quiz."""
    form = GiftForm(request.POST or None, request.FILES or None)
    try:
        if previewed := request.POST.get("previewed"):
            quiz = _import_once(request.user, *signing.loads(previewed, salt=_PREVIEWED))
            messages.success(request, _("Imported. Now set the times and choose the classes."))
            return redirect("admin:quizzes_quiz_change", quiz.pk)
        if form.is_valid():
            return _preview(request, **form.cleaned_data)
    except Unreadable as error:
        form.add_error("file", str(error))
    except signing.BadSignature:
        pass  # the form below asks for the file again
    return page(request, "import_quiz", str(_("Import a GIFT file")), form=form)


@transaction.atomic
def _import_once(author: User, preview_id: str, text: str, title: str, language: str) -> Quiz:
    """A double click sends the preview twice. Its id is the quiz's revision until an edit."""
    User.objects.select_for_update(no_key=True).get(pk=author.pk)
    if quiz := Quiz.objects.filter(author=author, revision=preview_id).first():
        return quiz
    quiz = import_quiz(read_gift(text, language), title=title, language=language, author=author)
    Quiz.objects.filter(pk=quiz.pk).update(revision=preview_id)
    return quiz


def _preview(request: Any, file: Any, title: str, language: str) -> HttpResponse:
    text, title = gift_text_of(file), title or PurePath(file.name).stem
    gift = read_gift(text, language)
    return page(
        request,
        "preview_quiz",
        title,
        gift=gift,
        questions=[(each, KINDS[each.kind]) for each in gift.questions],
        previewed=signing.dumps(
            [uuid4().hex, text, title, language], salt=_PREVIEWED, compress=True
        ),
    )
