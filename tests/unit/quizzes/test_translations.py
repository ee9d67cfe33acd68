import gettext
import io
import re
from pathlib import Path

from babel.messages.extract import extract_python
from babel.messages.pofile import read_po
from django.utils.translation import templatize

import quizzes

APP = Path(quizzes.__file__).parent
FRENCH = APP / "locale/fr/LC_MESSAGES/django.po"


def catalogue():
    with FRENCH.open("rb") as file:
        return {each.id: "" if each.fuzzy else each.string for each in read_po(file) if each.id}


def marked_for_translation():
    for path in APP.rglob("*.py"):
        found = extract_python(io.BytesIO(path.read_bytes()), ["_", "gettext_lazy"], [], {})
        yield from (message for _line, _function, message, _comments in found)
    for path in (APP / "templates").rglob("*.*"):
        for call in re.findall(r"(?:gettext|_)\(u?(['\"].*?['\"])\)", templatize(path.read_text())):
            yield call[1:-1]


def test_every_string_has_its_french_and_none_is_left_over():
    assert {each for each, french in catalogue().items() if french} == set(marked_for_translation())


def test_the_compiled_catalogue_agrees_with_its_source():
    with FRENCH.with_suffix(".mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    assert {each: compiled.gettext(each) for each in catalogue()} == catalogue()


def test_french_keeps_every_placeholder():
    placeholders = re.compile(r"%\(\w+\)\w").findall
    for english, french in catalogue().items():
        assert sorted(placeholders(french)) == sorted(placeholders(english))
