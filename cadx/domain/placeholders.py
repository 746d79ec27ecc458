"""IDs and birth dates that stand for "not known", and so identify nobody."""

import re
from datetime import date

_NO_ID = re.compile(
    r"(un(known|identified)|unk|anon|anonym(ous|i[sz]ed|e)?|te?mp|temporary|test|none|null|nil|na|nn|nop?id|p?id|"
    r"patient(id)?|new|emergency|trauma|tb[ad]|pending|default|dummy|removed|unbekannt|inconnue?|desconocid[oa]|x+)?"
    r"(0*|9{4,})"
)
# Forms and databases write 1900, 1901, 1899, 1800, 1753, 0001 or 9999. Nobody alive was born in those years.
_REAL_YEARS = range(1902, 2200)
_ALL_ONES = date(1911, 11, 11)


def _letters_and_digits(patient_id: str) -> str:
    return re.sub(r"[\W_]+", "", patient_id.casefold())


def loose_id(patient_id: str) -> str:
    """Reduce an ID to what survives retyping and spreadsheets: no case, spaces, punctuation or leading zeros.

    A placeholder gives "".
    """
    plain = _letters_and_digits(patient_id)
    return "" if _NO_ID.fullmatch(plain) else plain.lstrip("0")


def real_birth_date(born: date | None) -> date | None:
    return born if born and born.year in _REAL_YEARS and born != _ALL_ONES else None
