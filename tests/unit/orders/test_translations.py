import gettext
import io
import re
from pathlib import Path

from babel.messages import extract, pofile
from django.utils.translation import templatize

import orders

APP = Path(orders.__file__).parent
FRENCH = APP / "locale/fr/LC_MESSAGES"


def catalog():
    with (FRENCH / "django.po").open("rb") as file:
        return {m.id: m.string for m in pofile.read_po(file) if m.id and not m.fuzzy}


def marked_for_translation():
    sources = [path.read_text() for path in APP.rglob("*.py")]
    for path in (APP / "templates").rglob("*.*"):
        sources += [line.strip() for line in templatize(path.read_text()).splitlines()]
    keywords = {"_": None, "gettext": None}
    return {
        message
        for source in sources
        for _, message, *_ in extract.extract("python", io.BytesIO(source.encode()), keywords)
    }


def test_every_string_has_its_french_and_none_is_left_over():
    assert {english for english, french in catalog().items() if french} == marked_for_translation()


def test_the_compiled_catalog_agrees_with_its_source():
    with (FRENCH / "django.mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    assert {english: compiled.gettext(english) for english in catalog()} == catalog()


def test_french_keeps_every_placeholder():
    for english, french in catalog().items():
        assert re.findall(r"%\(\w+\)s", english) == re.findall(r"%\(\w+\)s", french)
