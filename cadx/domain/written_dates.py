"""Dates as people and spreadsheets write them. One that has two meanings is never guessed."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from enum import StrEnum

from cadx.domain.errors import BadInputError
from cadx.domain.study import folded

# English, German, French, Spanish, Portuguese, Italian and Dutch. Any start of three letters or more stands for one.
_MONTHS = (
    "january januar janner janvier enero janeiro gennaio januari",
    "february februar fevrier febrero fevereiro febbraio februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dezembro dicembre",
)
_TIME = re.compile(
    r"(t|[ ,]+|\s+at\s+)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?\s*(z|utc|gmt|[+-]\d\d(:?\d\d)?)?$"
)
_FILLER = re.compile(
    r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b|(?<=\d)(st|nd|rd|th|er)\b|\b(of|de)\b|[年月日년월일]"
)
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_LONGEST = 60


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    YEAR_FIRST = "year-first"


class DateColumn:
    """Reads the dates of one column of a table.

    With no order given, 14/03/2026 shows how to read 04/03/2026, unless another date that is spelled alike disagrees.
    """

    def __init__(self, cells: Iterable[str], order: DateOrder | None = None) -> None:
        self._order = order
        self._possible: dict[str, set[DateOrder]] = {}
        for cell in () if order else set(cells):
            if fitting := {way for way in DateOrder if readings(cell, way)}:
                self._possible.setdefault(_spelling(cell), fitting).intersection_update(fitting)

    def order_of(self, cell: str) -> DateOrder | None:
        possible = self._possible.get(_spelling(cell), ())
        return next(iter(possible)) if len(possible) == 1 else self._order

    def read(self, cell: str) -> date:
        return read_date(cell, self.order_of(cell))


def read_date(cell: str, order: DateOrder | None = None) -> date:
    """Read a date, or say why not. A year of two digits is the last such year, this one included."""
    days = readings(cell, order)
    if len(days) > 1:
        each = " or ".join(map(str, sorted(days)))
        raise BadInputError(f'The date "{cell}" could be {each}. Say whether dates are day-first or month-first.')
    if not days:
        raise BadInputError(f'"{cell[:40]}" is not a {f"{order} " if order else ""}date. Write it as YYYY-MM-DD.')
    return days.pop()


def readings(cell: str, order: DateOrder | None = None) -> set[date]:
    """Find every date that the text could mean."""
    text = _without_time(cell)
    if serial := re.fullmatch(r"([1-6]\d{4})([.,]\d+)?", text):
        return {_EXCEL_DAY_ZERO + timedelta(int(serial[1]))}
    if packed := re.fullmatch(r"(\d{8})(\.0|t?\d{4}|t?\d{6})?", text):
        digits = packed[1]
        return _dates([(digits[:4], digits[4:6], digits[6:])]) or readings(
            f"{digits[:2]}/{digits[2:4]}/{digits[4:]}", order
        )
    parts = re.findall(r"\d+|[^\W\d]+", folded(_FILLER.sub(" ", text)))
    if len(parts) != 3:
        return set()
    if words := [part for part in parts if not part.isdigit()]:
        return _with_named_month(words, [part for part in parts if part.isdigit()], order)
    first, second, third = parts
    if len(first) == 4:
        return _dates([(first, second, third)])
    ways = {DateOrder.DAY_FIRST: (third, second, first), DateOrder.MONTH_FIRST: (third, first, second)}
    # 26-03-14 may be an ISO date that lost its century. With slashes or dots, the year is last unless one says so.
    if len(third) <= 2 and (order or "-" in text):
        ways[DateOrder.YEAR_FIRST] = (first, second, third)
    return _dates(candidate for way, candidate in ways.items() if order in (None, way))


def could_mean(cell: str, day: date) -> bool:
    """Tell whether the text is one way to write a known date, such as a birth date with no century."""
    return day in readings(cell) or any(day in readings(cell, order) for order in DateOrder)


def _without_time(cell: str) -> str:
    return _TIME.sub("", cell.strip().lstrip("'").casefold()) if len(cell) <= _LONGEST else ""


def _spelling(cell: str) -> str:
    return re.sub(r"\d\d?", "0", _without_time(cell))


def _with_named_month(words: list[str], numbers: list[str], order: DateOrder | None) -> set[date]:
    if len(words) != 1 or len(words[0]) < 3:
        return set()
    months = [str(number) for number, names in enumerate(_MONTHS, 1) if f" {words[0]}" in f" {names}"]
    is_year_first = len(numbers[0]) == 4 or (order is DateOrder.YEAR_FIRST and len(numbers[1]) < 4)
    year, day = numbers if is_year_first else reversed(numbers)
    return _dates((year, month, day) for month in months)


def _dates(candidates: Iterable[tuple[str, str, str]]) -> set[date]:
    found, this_year = set(), date.today().year
    for year, month, day in candidates:
        number = this_year - (this_year - int(year)) % 100 if len(year) == 2 else int(year)
        try:
            if 1900 <= number < 2200:
                found.add(date(number, int(month), int(day)))
        except (ValueError, OverflowError):
            continue
    return found
