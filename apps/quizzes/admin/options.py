"""A question's answers in the editor, checked as a whole as an import would check them."""

from decimal import Decimal
from typing import Any

from django import forms

from quizzes.grading import Kind
from quizzes.keys import plain
from quizzes.question_checks import fault_in, key_number


class OptionForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("weight", "tolerance"):  # 0.5, not 0.500000000000000000000000000000
            if isinstance(number := self.initial.get(name), Decimal):
                self.initial[name] = Decimal(f"{number.normalize():f}")
            self.fields[name].widget.attrs["step"] = "any"


class OptionFormSet(forms.BaseInlineFormSet):
    def clean(self) -> None:
        question = self.instance
        if any(self.errors) or not (question.text and question.quiz_id):
            return  # the fields say what is wrong
        kept = [form for form in self.forms if form.cleaned_data and not form["DELETE"].data]
        if question.kind == Kind.NUMERIC:
            for form in kept:
                try:
                    # Stored in one spelling, which no later change of language can reread.
                    number = key_number(form.instance.text, question.quiz.language)
                except ValueError as error:
                    form.add_error("text", str(error))
                else:
                    form.instance.text = str(number)
                    if form.instance.text != form["text"].data:
                        form.changed_data.append("text")  # or an untouched row is not saved
        if fault := fault_in(plain(question, [form.instance for form in kept])):
            raise forms.ValidationError(fault)
