"""Reports from before cadx, as a table gives them. The rows of one exam are its lesions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.categories import PRESSING, Category, Management, most_urgent
from cadx.domain.clinic import past_cells
from cadx.domain.clinic.outcomes import Exam, LesionRow, grouped
from cadx.domain.dates import add_months, age_on
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import RECHECK_MONTHS, Side
from cadx.domain.lexicon import Kind
from cadx.domain.placeholders import loose_id
from cadx.domain.report import Indication
from cadx.domain.study import Patient
from cadx.domain.written_dates import DateColumn, DateOrder

DESCRIPTION = "Past report from a table"
NO_READER = "Reader not stated"
LONGEST_CELL = 200
MOST_LESIONS = 200
_CONTROL = re.compile(r"[\x00-\x1f]")


class Standing(StrEnum):
    NEW = "new"
    KNOWN = "already imported"
    SIGNED_HERE = "signed here"
    FAILED = "failed"


class TableRow(NamedTuple):
    label: str
    cells: Mapping[str, str]
    size_heading: str = ""


@dataclass(frozen=True)
class PastReport:
    # The labels of its rows.
    rows: tuple[str, ...]
    patient: Patient
    accession: str
    # Its study and patient are 0, and its lesions have no tracks, until it is stored. None where its rows failed.
    exam: Exam | None = None
    lesions: tuple[LesionRow, ...] = ()
    standing: Standing = Standing.NEW
    # Why it failed, or what else a preview should say.
    remark: str = ""

    @property
    def findings(self) -> str:
        own = self.exam.category if self.exam else ""
        return ", ".join(" ".join(filter(None, [one.side, one.place, one.category])) for one in self.lesions) or own

    def failed(self, why: str) -> "PastReport":
        return replace(self, standing=Standing.FAILED, remark=why)


class _Key(NamedTuple):
    patient_id: str
    day: date | None
    accession: str


class _Line(NamedTuple):
    """One row, understood."""

    patient: Patient
    day: date
    sides: frozenset[Side]
    indication: Indication | None
    reader: str
    advice: Management
    lesion: LesionRow


def read_reports(
    rows: Sequence[TableRow], order: DateOrder | None, indication: Indication | None, today: date
) -> list[PastReport]:
    """Gather a table's rows into exams. One row that fails holds back its exam, which might look milder without it."""
    dates = DateColumn((row.cells[name] for row in rows for name in ("exam date", "birth date", "recheck date")), order)
    exams = _by_exam(rows, dates)
    doubtful = grouped((key for key in exams if key.accession or not key.day), attrgetter("patient_id", "accession"))
    reports = []
    for key, own in exams.items():
        named = Patient(own[0].cells["patient id"][:LONGEST_CELL], _name(own[0]))
        report = PastReport(tuple(row.label for row in own), named, key.accession)
        try:
            lines = [_named_line(row, own, dates, today) for row in own]
            if others := [other for other in doubtful.get((key.patient_id, key.accession), [])[:2] if other != key]:
                raise BadInputError(f"It may be one exam with {exams[others[0]][0].label}, which has another date.")
            reports.append(_gathered(report, lines, indication))
        except BadInputError as error:
            reports.append(report.failed(str(error)))
    return reports


def _by_exam(rows: Sequence[TableRow], dates: DateColumn) -> dict[_Key, list[TableRow]]:
    keys: list[_Key] = []
    for row in rows:
        accession = "" if past_cells.is_empty(row.cells["accession"]) else row.cells["accession"]
        key = _Key(loose_id(row.cells["patient id"]), _day_if_any(row, dates), accession if loose_id(accession) else "")
        # A row with no ID may be a lesion of the row above, under merged cells.
        is_continued = (
            keys and row.cells["category"] and not row.cells["patient id"] and key.day in (None, keys[-1].day)
        )
        keys.append(keys[-1] if is_continued else key)
    visits = grouped({key for key in keys if key.accession}, lambda key: key[:2])
    exams: dict[_Key, list[TableRow]] = {}
    for key, row in zip(keys, rows, strict=True):
        # A row with no accession belongs to her one exam of that day.
        that_day = visits.get(key[:2], [])
        exams.setdefault(that_day[0] if len(that_day) == 1 else key, []).append(row)
    return exams


def _day_if_any(row: TableRow, dates: DateColumn) -> date | None:
    try:
        return dates.read(row.cells["exam date"])
    except BadInputError:
        return None


def _name(row: TableRow) -> str:
    return past_cells.read_name(*(row.cells[name][:LONGEST_CELL] for name in ("name", "last name", "first name")))


def _named_line(row: TableRow, among: Sequence[TableRow], dates: DateColumn, today: date) -> _Line:
    try:
        return _line(row, dates, today)
    except BadInputError as error:
        raise BadInputError(f"In {row.label}: {error}" if len(among) > 1 else str(error)) from None


def _line(row: TableRow, dates: DateColumn, today: date) -> _Line:
    cells = row.cells
    if long := next((name for name, cell in cells.items() if len(cell) > LONGEST_CELL), None):
        raise BadInputError(f"The {long} is over {LONGEST_CELL} characters.")
    if garbled := next((name for name, cell in cells.items() if _CONTROL.search(cell)), None):
        raise BadInputError(f"The {garbled} holds a character that cannot be printed.")
    if lacking := [name for name in ("patient id", "exam date", "category") if not cells[name]]:
        raise BadInputError(f"It has no {' or '.join(lacking).replace(' id', ' ID')}.")
    day = dates.read(cells["exam date"])
    born = None if past_cells.is_empty(cells["birth date"]) else dates.read(cells["birth date"])
    patient = Patient(cells["patient id"], _name(row), cells["issuer"], born)
    if not (patient.has_id and patient.name):
        raise BadInputError("It needs both a name and a real ID, to be filed under the right patient.")
    if day > today or day < (patient.real_birth_date or day):
        raise BadInputError(f"The exam date {day} is {'in the future' if day > today else 'before her birth'}.")
    category, sides = past_cells.read_category(cells["category"]), past_cells.read_sides(cells["side"])
    recheck_on = _recheck(cells["recheck date"], day, dates)
    advice = past_cells.read_management(cells["management"]) or category.management
    if advice is Management.RECHECK and category is not Category.PROBABLY_BENIGN:
        recheck_on = recheck_on or add_months(day, RECHECK_MONTHS[0])
    side = next(iter(sides)) if len(sides) == 1 else None
    place = past_cells.read_place(cells["place"], side)
    lesion = LesionRow(
        study=0,
        number=0,
        track="",
        category=category.value,
        biopsy_advised=advice is Management.BIOPSY,
        side=side,
        place=place,
        kind=Kind.NODE if place == past_cells.AXILLA else Kind.MASS,
        # Beside a routine exam, the date is that of the next screening, which nobody has to chase.
        recheck_on=recheck_on if advice in (Management.RECHECK, Management.MORE_IMAGING) else None,
        diameter_mm=past_cells.read_size(cells["size"], row.size_heading),
    )
    return _Line(patient, day, sides, past_cells.read_indication(cells["indication"]), cells["reader"], advice, lesion)


def _recheck(cell: str, day: date, dates: DateColumn) -> date | None:
    if past_cells.is_empty(cell):
        return None
    due = dates.read(cell)
    # A year of two digits is read as a past one, but a recheck may still lie ahead.
    if due < day and str(due.year) not in cell and day.year - due.year > 90:
        due = add_months(due, 1200)
    if due <= day:
        raise BadInputError(f"The recheck date {due} is not after the exam.")
    return due


def _gathered(report: PastReport, lines: list[_Line], usual: Indication | None) -> PastReport:
    first = lines[0]
    if not all(first.patient.is_same_person(line.patient) for line in lines):
        raise BadInputError("The rows of this exam name different patients.")
    if len(lines) > MOST_LESIONS:
        raise BadInputError(f"This exam has over {MOST_LESIONS} rows.")
    indications, readers = {line.indication for line in lines} - {None}, {line.reader for line in lines} - {""}
    if len(indications) > 1 or len(readers) > 1:
        raise BadInputError("The rows of this exam differ in indication or reader. Give each exam its own accession.")
    lesions = [line.lesion for line in lines if _is_lesion(line)]
    if lesions:
        # Beside a lesion, a 0 is chased only if it is a lesion too.
        lesions = [line.lesion for line in lines if _is_lesion(line) or line.lesion.category == Category.INCOMPLETE]
    sides = {side for line in lines for side in line.sides}
    one_side = len(sides) == 1 and all(line.sides for line in lines)
    advice = max((line.advice for line in lines), key=PRESSING.index)
    exam = Exam(
        study=0,
        patient=0,
        date=first.day,
        category=most_urgent(Category(line.lesion.category) for line in lines).value,
        indication=next(iter(indications), usual),
        biopsy_advised=advice is Management.BIOPSY,
        reader=next(iter(readers), NO_READER),
        examined=None if len(sides) > 1 else sides.pop() if one_side else "unstated",
        advice=advice,
        age=age_on(first.day, first.patient.real_birth_date),
    )
    numbered = tuple(lesion._replace(number=number) for number, lesion in enumerate(lesions, 1))
    return replace(report, patient=first.patient, exam=exam, lesions=numbered)


def _is_lesion(line: _Line) -> bool:
    """A row that finds nothing, or only recalls her, speaks of the breast."""
    lesion = line.lesion
    if lesion.recheck_on or lesion.biopsy_advised:
        return True
    if lesion.category == Category.INCOMPLETE:
        return lesion.side is not None
    if lesion.category == Category.BENIGN:
        return bool(lesion.place or lesion.diameter_mm)
    return lesion.category != Category.NEGATIVE


def says_the_same(report: PastReport, exam: Exam, lesions: Iterable[LesionRow]) -> bool:
    """Tell whether a report repeats one that was imported before."""

    def said(exam: Exam | None, lesions: Iterable[LesionRow]) -> object:
        rows = (lesion._replace(study=0, number=0, track="") for lesion in lesions)
        facts = exam and (exam.date, exam.category, exam.indication, exam.reader, exam.examined, exam.advice)
        return facts, {row: len(alike) for row, alike in grouped(rows, lambda row: row).items()}

    return said(report.exam, report.lesions) == said(exam, lesions)
