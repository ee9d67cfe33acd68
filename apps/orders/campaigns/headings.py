"""Which columns of a list hold the address and the name, whichever tool exported it."""

import re
import unicodedata

_EMAIL = "(adresse?(de)?)?(e?mail|courriel|messagerie|correo(electronico)?)(address|adresse?)?"
_NAMES = {
    "full": "(full|customer|contact|display|billing)name|nomcomplet",
    "first": "(first|given|f)name|prenom|vorname",
    "last": "(last|family|l)name|surname|nomdefamille|nachname",
    "name": "name|nom",  # whichever part has no column of its own
}
# Whose it is, best first. WooCommerce has the account's address and the invoice's side by side.
_OWNERS = [
    "",
    "customer|contact|user|subscriber|member|primary|(du)?client",
    "billing|(de)?facturation",
]
_PATTERNS = [
    (role, rank, re.compile(f"({owner})({pattern})|({pattern})({owner})"))
    for role, pattern in {"email": _EMAIL, **_NAMES}.items()
    for rank, owner in enumerate(_OWNERS)
]


class SeveralAddresses(ValueError):
    pass


def words(text: str) -> str:
    """Lower-case words with no accent: "_emailBlacklisted" gives "email blacklisted"."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.strip()[:200]))
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", plain).lower()))


def role_of(heading: str) -> tuple[str, int] | None:
    """What the column holds, and its rank among columns that hold the same."""
    letters = "" if "@" in heading else re.sub("[^a-z]", "", words(heading[:60]))
    return next(((role, rank) for role, rank, known in _PATTERNS if known.fullmatch(letters)), None)


def columns(headings: list[str]) -> dict[str, list[int]]:
    """The columns of each role, best first. Raises SeveralAddresses if none is the best."""
    roles = sorted((found, i) for i, heading in enumerate(headings) if (found := role_of(heading)))
    ranks = [rank for (role, rank), _ in roles if role == "email"]
    if ranks and ranks.count(ranks[0]) > 1:
        raise SeveralAddresses
    by_role: dict[str, list[int]] = {}
    for (role, _), index in roles:
        by_role.setdefault(role, []).append(index)
    return by_role
