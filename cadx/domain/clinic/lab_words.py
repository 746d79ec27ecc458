"""A laboratory's words for a result, a side and a date. Only a whole cell that has one meaning is understood."""

import re
from datetime import date
from enum import StrEnum

from cadx.domain.clinic.outcomes import Result
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Side
from cadx.domain.study import folded

_RESULTS = {
    Result.BENIGN: "benign, b2, fibroadenoma, fibrocystic change, fibrocystic changes, cyst, fat necrosis",
    Result.HIGH_RISK: (
        "high risk, b3, adh, atypical ductal hyperplasia, alh, atypical lobular hyperplasia, lcis, "
        "lobular carcinoma in situ, flat epithelial atypia, radial scar"
    ),
    Result.DCIS: "dcis, ductal carcinoma in situ",
    Result.INVASIVE: (
        "invasive, b5b, idc, ilc, invasive carcinoma, invasive cancer, invasive ductal carcinoma, "
        "invasive lobular carcinoma, invasive carcinoma nst, invasive carcinoma of no special type, "
        "infiltrating ductal carcinoma, infiltrating lobular carcinoma"
    ),
    Result.OTHER_MALIGNANT: "other malignant, lymphoma, sarcoma, angiosarcoma, malignant phyllodes",
}
_TERMS = {term: result for result, terms in _RESULTS.items() for term in terms.split(", ")}
_SIDES = {**dict.fromkeys(("l", "lt", "left"), Side.LEFT), **dict.fromkeys(("r", "rt", "right"), Side.RIGHT)}
_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(r"[T ,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([ap]m)?\s*(z|[+-]\d\d:?\d\d)?$", re.IGNORECASE)


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def _term(cell: str) -> Result | None:
    # Folding drops punctuation, and with it the doubt in "DCIS?" or the denial in "DCIS (-)".
    return _TERMS.get(folded(cell)) if re.fullmatch(r"\w+([\s-]+\w+)*\.?", cell.strip()) else None


def read_result(result: str, diagnosis: str = "") -> Result:
    found, described = _term(result or diagnosis), _term(diagnosis)
    if found is None:
        said = f'"{(result or diagnosis)[:80]}" is not taken as a result' if result or diagnosis else "It has no result"
        raise BadInputError(f"{said}. The result must be one of: {', '.join(Result)}.")
    if described not in (None, found):
        raise BadInputError(f'The result "{result}" and the diagnosis "{diagnosis}" disagree.')
    return found


def read_side(cell: str) -> Side | None:
    word = folded(cell).replace("breast", "").strip()
    if cell and word not in _SIDES:
        raise BadInputError(f'The side "{cell[:40]}" is neither left nor right. Give each breast its own row.')
    return _SIDES.get(word)


def read_date(cell: str, order: DateOrder | None = None) -> date:
    days = readings(cell, order)
    if len(days) > 1:
        both = " or ".join(map(str, sorted(days)))
        raise BadInputError(f'The date "{cell}" could be {both}. Say whether dates are day-first or month-first.')
    if not days:
        raise BadInputError(f'"{cell[:40]}" is not a date with a four-digit year. Write it as YYYY-MM-DD.')
    return days.pop()


def readings(cell: str, order: DateOrder | None) -> set[date]:
    """Every date that the text could mean."""
    text = _TIME.sub("", cell.strip()[:60]).casefold()
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|[年月日]", " ", text))
    if re.fullmatch(r"\d{8}", text):
        parts = [text[:4], text[4:6], text[6:]]
    if len(parts) != 3:
        return set()
    named = [(part, n) for part in parts for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(part)]
    if len(named) == 1 and len(named[0][0]) >= 3:
        parts.remove(named[0][0])
        candidates = [(max(parts, key=len), str(named[0][1]), min(parts, key=len))]
    elif len(parts[0]) == 4:
        candidates = [(parts[0], parts[1], parts[2])]
    else:
        ways = {DateOrder.DAY_FIRST: (parts[2], parts[1], parts[0]), DateOrder.MONTH_FIRST: (parts[2], *parts[:2])}
        candidates = [(year, month, day) for way, (year, month, day) in ways.items() if order in (None, way)]
    return {found for candidate in candidates if (found := _date(*candidate))}


def _date(year: str, month: str, day: str) -> date | None:
    try:
        return date(int(year), int(month), int(day)) if len(year) == 4 and int(year) >= 1900 else None
    except (ValueError, OverflowError):
        return None
