"""What a column of a list says about marketing mail. Headings and values are matched as `words`."""

import re
from enum import Enum, auto
from functools import lru_cache

from orders.campaigns.headings import words


class Kind(Enum):
    AGREEMENT = auto()  # Accepts Email Marketing
    OPT_IN = auto()  # the same, but Brevo exports it empty for an account that does not use it
    AGREEMENT_DATE = auto()  # Subscribed at
    REFUSAL = auto()  # EMAIL_BLACKLISTED
    REFUSAL_DETAIL = auto()  # UNSUB_REASON, which only people who left have
    STATUS = auto()
    ABOUT_MAIL = auto()  # Email OK: a yes or a no there is asked about
    OTHER = auto()  # read only for a value that leaves no doubt, such as "unsubscribed"
    UNRELATED = auto()  # Accepts SMS Marketing


class Says(Enum):
    YES = auto()
    NO = auto()
    NOTHING = auto()
    NO_AGREEMENT = auto()  # no, unless this column says yes on another line for this person
    NO_OPT_IN = auto()  # no, unless another cell says yes for this person
    UNCLEAR = auto()
    UNCLEAR_ALONE = auto()  # unclear, unless another cell says yes for this person


def _any(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b({alternatives})\b")


_EMAIL = _any(r"e ?mail\w*|mail|courriel")
_OTHER_CHANNEL = _any(
    r"sms\w*|whats ?app|(tele)?phone|mobile|push|text|calls?|postal|direct mail|cookies?|terms|cgv"
)
_METADATA = _any(r"url|link|lien|token|rate|soft|ip|source|optin time|confirm time")
_OTHER_STATUS = _any(r"order|commande|financial|fulfill?ment|payment|paiement|shipping|marital|tax")
_LEGEND = _any(r"yes (or )?no|y n|oui (ou )?non|o n|ja nein|1 yes 0 no|0 no 1 yes")
_REFUSAL = _any(
    r"\w*(unsub|b(lack|lock) ?list|bounce|opt(ed)? ?out)\w*|blocked|bloquee?s?|suppress\w*"
    r"|cleaned|clean (time|campaign)|complain\w*|spam|undeliverable|non ?subscribed|dnc|disabled"
    r"|invalid|inactive|archived|deleted|do ?not ?(e ?mail|mail|contact|send|market)\w*"
    r"|no e ?mails?"
    r"|desabonn\w*|desinscri\w*|liste noire|rebonds?|ne pas \w+|opposition|npai"
    r"|abgemeldet|abmeld\w*|gesperrt|afgemeld|uitgeschreven|baja|disiscritt[oa]"
)
_AGREEMENT = _any(
    r"\w*(marketing|newsletter|consent|opt(ed)? ?in)\w*|subscri(be|bed|ption|ptions)|permissions?"
    r"|accepts?|accepte|agree\w*|allows?|gdpr|rgpd|dsgvo|e?mailable|contactable|mailing( list)?"
    r"|(can|may|ok to|receives?|wants?|send) (e ?mails?|mail|contact|news|offers|updates)"
    r"|promo(tion(s|al))?|abonne\w*|inscrite?|infolettre|accord|autorisation"
    r"|einwilligung|zustimmung|angemeldet|abonniert|nieuwsbrief"
    r"|suscri\w*|acepta|consenso|iscritt[oa]"
)
_NEGATION = _any(
    r"no|not|non|never|pas|sans|kein\w*|refus\w*|declin\w*|withdr\w*|revok\w*|exclu\w*"
)
_STATUS = _any(
    r"\w*status|statut|etat|estado|stato|(e ?mail|contact|subscriber) state|subscriber type"
)
_EITHER_WAY = _any(r"subscribed?|opt(ed)? ?in|abonne|inscrit|not|never|non")
_ABOUT_MAIL = _any(r"e ?mails?|mails?|courriels?|news|offers?|offres?|communications?|contact")
_DATE = _any(r"date|time|timestamp|at|on|le|since|last")
_DETAIL = _any(r"reason|raison|motif|title|campaign|id|type|level|method|code")

_EMPTY = re.compile(r"|n a|null|none|nan|0000 00 00( 00 00 00)?")
_TRUE = _any(r"yes|y|true|t|1|1 0+|x|on|checked|oui|o|vrai|ja|wahr|si|sim")
_FALSE = _any(r"no|n|false|f|0|0 0+|off|unchecked|non|faux|nein|falsch|nee|nao")
_YES_OR_NO = _any(r"yes|no|y|n|true|false|oui|non|vrai|faux|ja|nein|si")
_MOMENT = re.compile(r"\d{1,4} \w{1,9} \d{1,4}.*|[a-z]{3,9} \d\d? \d{4}.*|\d{9,13}")
_WILLING = _any(
    r"subscribed?|subscriber|active|actif|confirme[de]?e?|(single |double |confirmed )?opt(ed)? ?in"
    r"|accepte[de]?e?|agreed|granted|given|consented|enabled|valid|ok|abonnee?|inscrite?"
    r"|aktiv|angemeldet|abonniert|suscrito|activo|iscritto"
)
_GONE = _any(
    r"un ?subscribed?|unsub|(hard ?)?bounced?|cleaned|b(lack|lock) ?listed|opt(ed)? ?out"
    r"|complained"
    r"|(not|non|never) ?subscribed|suppressed|undeliverable|do not (e ?mail|mail|contact)"
    r"|(desabonne|desinscrit|non abonne|non inscrit)e?|ne pas contacter|abgemeldet"
)
_UNWILLING = _any(
    r"pending|unconfirmed|not confirmed|transactional|archived|inactive|inactif|invalid|blocked"
    r"|hard|junk|spam|complaint|cancell?ed|deleted|removed|redacted|disabled|declined|denied|refuse[de]?"
    r"|revoked|withdrawn|not opted in|no consent|soft ?bounced?"
    r"|en attente|bloquee?|nettoyee?|rebond"
)
_CHANNELS = re.compile(
    r"((e ?mail|sms|whats ?app|push|marketing|transactional|campaigns?|direct mail)( |$))+"
)
_HINT_OF_GONE = re.compile(
    r"subscri|unsub|bounce|clean|listed|opt.{0,4}out|complain|suppress|undeliv|do.?not"
    r"|abonn|inscri|ne.pas|abgemel",
    re.IGNORECASE,
)
# Mailchimp exports a file for each status, and one of them says so only in its name.
_FILE_OF_THE_UNWILLING = re.compile(
    r"(unsubscribed|cleaned|non ?subscribed|archived) (members|email audience|segment) export"
)


def kind_of(heading: str) -> Kind:
    text = _LEGEND.sub("", words(heading)).strip()
    if _OTHER_CHANNEL.search(text) and not _EMAIL.search(text.replace("direct mail", "")):
        return Kind.UNRELATED
    if _METADATA.search(text) or heading == "user_status":  # WordPress's, which is always 0
        return Kind.OTHER
    agreement, is_date, is_detail = (p.search(text) for p in (_AGREEMENT, _DATE, _DETAIL))
    if _REFUSAL.search(text) and _EITHER_WAY.search(_REFUSAL.sub("", text)):
        return Kind.STATUS  # as in "Opt in/opt out", where a yes could mean either
    if _REFUSAL.search(text) or (agreement and _NEGATION.search(text)):
        return Kind.REFUSAL_DETAIL if is_date or is_detail else Kind.REFUSAL
    if agreement and not is_detail:
        if is_date:
            return Kind.AGREEMENT_DATE
        return Kind.OPT_IN if re.fullmatch("(double )?opt ?in", text) else Kind.AGREEMENT
    if re.fullmatch("(is )?(active|actif)", text):
        return Kind.AGREEMENT
    is_status = _STATUS.search(text) and not (is_date or _OTHER_STATUS.search(text))
    if is_status:
        return Kind.STATUS
    return Kind.ABOUT_MAIL if _ABOUT_MAIL.search(text) else Kind.OTHER


@lru_cache(maxsize=4096)
def says(kind: Kind, cell: str) -> Says:
    value = words(cell) or {"✓": "yes", "✔": "yes", "?": "unknown"}.get(cell.strip(), "")
    if _GONE.fullmatch(value):
        return Says.NO
    if kind is Kind.ABOUT_MAIL and _YES_OR_NO.fullmatch(value):
        return Says.UNCLEAR
    if kind in {Kind.OTHER, Kind.ABOUT_MAIL}:
        tags = re.split("[,;|]", cell)
        return Says.NO if any(_GONE.fullmatch(words(tag)) for tag in tags) else Says.NOTHING
    if kind in {Kind.REFUSAL, Kind.REFUSAL_DETAIL}:
        return _of_refusal(kind, value)
    if _EMPTY.fullmatch(value):
        blanks = {Kind.AGREEMENT: Says.NO_AGREEMENT, Kind.OPT_IN: Says.NO_OPT_IN}
        return blanks.get(kind, Says.UNCLEAR_ALONE)
    if _FALSE.fullmatch(value) or _UNWILLING.fullmatch(value):
        return Says.NO
    if kind is Kind.AGREEMENT_DATE:
        return Says.NOTHING
    if _WILLING.fullmatch(value):
        return Says.YES
    if kind is Kind.STATUS:
        return Says.UNCLEAR
    if _CHANNELS.fullmatch(value):
        return Says.YES if _lists_marketing_mail(value) else Says.NO
    return Says.YES if _TRUE.fullmatch(value) or _MOMENT.fullmatch(value) else Says.UNCLEAR


@lru_cache(maxsize=4096)
def names_consent(heading: str, cell: str) -> bool:
    """Whether a yes is about marketing. An account that is only "active" has agreed to nothing."""
    return bool(_AGREEMENT.search(f"{words(heading)} {words(cell)}"))


def may_hide_a_refusal(row: list[str]) -> bool:
    """A quick test that spares most rows the reading of their OTHER columns."""
    return bool(_HINT_OF_GONE.search("\n".join(row)))


def status_in_file_name(name: str) -> str:
    found = _FILE_OF_THE_UNWILLING.search(words(name))
    return found[1] if found else ""


def _of_refusal(kind: Kind, value: str) -> Says:
    if _EMPTY.fullmatch(value) or _FALSE.fullmatch(value):
        return Says.NOTHING
    if _WILLING.fullmatch(value) and value.startswith(("subscri", "abonn", "inscri")):
        return Says.YES
    if _CHANNELS.fullmatch(value):
        return Says.NO if _lists_marketing_mail(value) else Says.NOTHING
    is_set = _TRUE.fullmatch(value) or _MOMENT.fullmatch(value) or value.isdecimal()
    refused = is_set or kind is Kind.REFUSAL_DETAIL or _UNWILLING.fullmatch(value)
    return Says.NO if refused else Says.UNCLEAR


def _lists_marketing_mail(channels: str) -> bool:
    """Brevo lists channels in one cell, as in ['email_marketing', 'sms_marketing']."""
    others = r"transactional e ?mail|direct mail|(sms|whats ?app|push) marketing"
    return bool(re.search("mail|marketing", re.sub(others, "", channels)))
