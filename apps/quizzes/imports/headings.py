"""Which column is which, in English or French."""

import re

from quizzes.grading.text import fold

_SPELLINGS = {
    "id": "id, identifiant, identifier, student id, pupil id, id number, student number, ine, "
    "matricule, id eleve, identifiant eleve, numero eleve, numero d'identification",
    "first_name": "first name, given name, forename, prenom, prenoms",
    "last_name": "last name, surname, family name, name, nom, nom de famille",
    "class": "class, class name, classe, division",
    "email": "email, email address, mail, courriel, adresse de courriel, adresse courriel, "
    "adresse email, adresse mail, adresse electronique, mel",
}


def _bare(heading: str) -> str:
    return re.sub("[^a-z0-9]", "", fold(heading[:80], match_case=False, ignore_accents=True))


_FIELDS = {_bare(each): field for field, names in _SPELLINGS.items() for each in names.split(",")}


def field_of(heading: str) -> str | None:
    return _FIELDS.get(_bare(heading))


def headings_in(cells: list[str]) -> int:
    return len({field_of(cell) for cell in cells} - {None})
