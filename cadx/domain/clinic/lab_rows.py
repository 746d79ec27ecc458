"""One row of a laboratory's table, and all that it says apart from whose it is."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TypeVar

from cadx.domain.clinic import lab_terms
from cadx.domain.clinic.lab_phrases import Kind, Vocabulary
from cadx.domain.clinic.lab_results import LARGEST_TUMOUR_MM, LONGEST_DIAGNOSIS, MOST_NODES, LabResult, specimen_key
from cadx.domain.clinic.lab_words import CANCER_CODE, Reading, names_cancer, read_side, read_words
from cadx.domain.clinic.outcomes import CANCERS, MALIGNANT, Result
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Side, quadrant
from cadx.domain.study import folded
from cadx.domain.written_dates import DateOrder, read_date, readings

T = TypeVar("T")
DATES = ("biopsy date", "date", "report date")
# Not a column of the file: it is filled where the next row has words, but neither patient nor date.
CONTINUED = "continued"
# Nor is this: it gathers what columns of other names say against a benign result.
OTHER_COLUMNS = "other columns"
WITHDRAWN = r"cancel|\bvoid|withdrawn|retract|delet|in error|wrong patient|disregard|struck through"
_FINAL = re.compile("|f|final( report)?|complete|completed|authori[sz]ed|verified|validated|signed( out)?|reported")
_AMENDED = re.compile(r"c|(final )?(amend|correct|addend|supplement|revis)\w*( report| final| result)?")
_CLOCK = re.compile(r"\b(1[0-2]|0?[1-9])(?::[03]0| ?o.?clock)", re.IGNORECASE)
_QUADRANTS = {"uoq": "upper outer", "uiq": "upper inner", "loq": "lower outer", "liq": "lower inner"}
# Below this, a size with no unit may be in centimetres.
_SURELY_MM = 6
_LISTED = 300
# A row speaks of a result that was sampled this near to it.
_NEAR_DAYS = 31
_OTHER_TARGET = re.compile(
    r"stereo\w*|for (micro)?calcifications?|(?<!from )(?<!from the )nipple,? (biopsy|bx|core|excision)", re.IGNORECASE
)


@dataclass(frozen=True)
class LabRow:
    label: str
    # By the names of `lab_profile.COLUMNS`. An empty cell is left out.
    cells: Mapping[str, str]
    laboratory: str = ""
    # How each of its dates is to be read, where its file or its importer said so.
    orders: Mapping[str, DateOrder] = field(default_factory=dict)

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def name(self) -> str:
        """The patient's name as DICOM would spell it, as far as the row tells its parts apart."""
        parts = self["last name"], self["first name"]
        return "^".join(parts) if all(parts) else self["name"].replace(",", "^", 1) or " ".join(parts).strip()

    @property
    def written_date(self) -> str:
        return next(filter(None, map(self.__getitem__, DATES)), "")

    @property
    def number_key(self) -> str:
        """Its specimen number, or else its accession, as numbers are compared."""
        return specimen_key(self["specimen number"] or self["accession"])

    @property
    def words(self) -> str:
        return " · ".join(filter(None, (self[name] for name in ("code", "result", "diagnosis"))))

    @property
    def brief(self) -> str:
        """Its words on one line, for a list."""
        line = one_line(self.words)
        return line[:_LISTED] + "…" * (len(line) > _LISTED)

    @property
    def gist(self) -> list[str]:
        """What stays the same when the row is exported or saved again."""
        plain = {name: " ".join(text.casefold().split()) for name, text in self.cells.items()}
        for name in plain.keys() & {*DATES, "birth date"}:
            plain[name] = " ".join(sorted(map(str, readings(self[name])))) or plain[name]
        return sorted(f"{name}={text}" for name, text in plain.items())


class Specimen:
    """What a row says of its tissue. Whatever cannot be read is None, and is named among the faults."""

    def __init__(self, row: LabRow, vocabulary: Vocabulary, today: date) -> None:
        self.row = row
        self.faults: list[str] = []
        self.reading: Reading = read_words([row["code"], row["result"]], row["diagnosis"], row["site"], vocabulary)
        self.reported_on = self._read(lambda: self._date("report date", today))
        taken = self._read(lambda: self._date("biopsy date", today))
        either = None if row["biopsy date"] else self._read(lambda: self._date("date", today))
        self.date = taken if row["biopsy date"] else either if row["date"] else self.reported_on
        self.reported_on = self.reported_on or either
        if not row.written_date:
            self.faults.append("It has no date.")
        if row[CONTINUED]:
            self.faults.append("The next row names no patient, and may belong to this one.")
        self.side = self._read(lambda: self._side(vocabulary))
        is_cancer = self.reading.result in MALIGNANT
        self.size_mm = self._read(lambda: read_size(row["tumour size"])) if is_cancer else None
        self.positive_nodes = self._read(lambda: read_nodes(row["positive nodes"])) if is_cancer else None
        status = folded(row["status"])
        status_terms = [term for sentence in vocabulary.sentences(status) for term in sentence]
        is_marked = _AMENDED.fullmatch(status) or {term.kind for term in status_terms} == {Kind.AMENDED}
        self.is_amendment = bool(is_marked or self.reading.named(Kind.AMENDED))
        if not (is_marked or _FINAL.fullmatch(status) or all(term.meaning == "nothing" for term in status_terms)):
            self.faults.append(f'Its status is "{row["status"][:40]}", which is not final.')
        self.is_withdrawn = bool(re.search(WITHDRAWN, status))
        self._site = [term for sentence in vocabulary.sentences(row["site"]) for term in sentence]
        self.reading = self._in_context(vocabulary)

    def _in_context(self, vocabulary: Vocabulary) -> Reading:
        """Weigh the words against the rest of the row."""
        reading, others = self.reading, self.row[OTHER_COLUMNS]
        is_cancer = bool(others) and bool(CANCER_CODE.search(others) or names_cancer(others, vocabulary))
        if others and (reading.result is Result.BENIGN or (is_cancer and not reading.may_be_cancer)):
            doubt = f'{reading.doubt} Another column says "{others[:80]}".'.strip()
            return replace(reading, result=None, doubt=doubt, may_be_cancer=True)
        if self.is_withdrawn:
            return replace(reading, result=None)
        if reading.result is Result.BENIGN and not reading.doubt:
            return replace(reading, doubt=next(self._off_target(), ""))
        return reading

    def _off_target(self) -> Iterator[str]:
        """Say why benign tissue may not be that of the lesion which it would answer for."""
        if aimed := _OTHER_TARGET.search(f"{self.row['site']} {self.row['diagnosis']}"):
            yield f'It may not be of the lesion that ultrasound showed: it says "{aimed[0]}".'
        if not self.is_node:
            return
        sampled = "".join(term.kind for term in self._site)
        if re.search("b.*a.*n|n.*a.*b", sampled) or (Kind.BREAST in sampled and Kind.NODE not in sampled):
            yield "It names both the breast and a node."
        elif self.row["diagnosis"] and not self.reading.finds_a_node:
            yield "A node was sampled, but the words describe none."

    def is_near(self, result: LabResult) -> bool:
        """Tell whether it may be of the same breast and time as a result of its patient."""
        is_other_side = self.side and result.side and self.side != result.side
        return not is_other_side and (self.date is None or abs((self.date - result.date).days) <= _NEAR_DAYS)

    def may_overturn(self, benign: LabResult) -> bool:
        """Tell whether a benign result of its patient is in question for as long as this row waits."""
        number = self.row.number_key
        if number and benign.specimen:
            is_same = number == specimen_key(benign.specimen)
        else:
            is_same = self.is_amendment and self.date == benign.date
        is_unlike = self.reading.result is not Result.BENIGN
        if self.is_other_organ or not (is_same or self.is_near(benign)):
            return False
        is_correction = (self.is_amendment and (is_unlike or self.side != benign.side)) or self.is_withdrawn
        return is_correction or (self.reading.may_be_cancer and self.side in (None, benign.side or self.side))

    @property
    def diagnosis(self) -> str:
        return (self.row["diagnosis"] or self.row["result"] or self.row["code"])[:LONGEST_DIAGNOSIS]

    @property
    def procedure(self) -> str:
        # "Excision advised" names no procedure that was done.
        terms = self._site if self.reading.named(Kind.ADVICE) else self.reading.terms
        named = {term.meaning for term in terms if term.kind is Kind.PROCEDURE}
        return next((procedure for procedure in lab_terms.PROCEDURES if procedure in named), "")

    @property
    def is_other_organ(self) -> bool:
        return bool(self.reading.named(Kind.ORGAN)) and not self.reading.named(Kind.BREAST)

    @property
    def is_node(self) -> bool:
        """Whether a node outside the breast was sampled. The report on a breast cancer may mention nodes as well."""
        sampled = {term.kind for term in self._site}
        if self.reading.result in CANCERS:
            return Kind.NODE in sampled and Kind.BREAST not in sampled and self.procedure != "excision"
        return bool(self.reading.named(Kind.NODE))

    def lies_elsewhere(self, place: str | None) -> bool:
        """Tell whether the row puts the tissue in the half of the breast that is opposite to a lesion's place."""
        clocks = _CLOCK.findall(f"{self.row['site']} {self.row['diagnosis']}")
        named = [quadrant(self.side, int(clock)) or "" for clock in clocks]
        named += [_QUADRANTS.get(term.text, term.text) for term in self.reading.terms if term.kind is Kind.PLAIN]
        mine, its = set(" ".join(named).split()), set((place or "").split())
        halves = [("upper", "lower"), ("lower", "upper"), ("outer", "inner"), ("inner", "outer")]
        return any(one in mine and other in its for one, other in halves)

    def _read(self, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except BadInputError as error:
            self.faults.append(str(error))
            return None

    def _date(self, column: str, today: date) -> date | None:
        if not self.row[column]:
            return None
        day = read_date(self.row[column], self.row.orders.get(column))
        if day > today:
            raise BadInputError(f"The date {day} is in the future.")
        if day.year < 2000:
            raise BadInputError(f'The date "{self.row[column]}" reads as {day}, which is too long ago.')
        return day

    def _side(self, vocabulary: Vocabulary) -> Side | None:
        sides = {read_side(self.row["side"], vocabulary), *map(Side, self.reading.named(Kind.SIDE))} - {None}
        if len(sides) > 1:
            raise BadInputError("It names both the left and the right.")
        return sides.pop() if sides else None


def one_line(words: str) -> str:
    """Join a diagnosis's lines, since a list would show only the first."""
    return " / ".join(filter(None, map(str.strip, words.splitlines())))


def read_size(cell: str) -> float | None:
    """Read a tumour's largest diameter in mm, from such as "14", "1,4 cm" or "14 x 9 mm"."""
    if not cell:
        return None
    number = r"\d{1,3}(?:[.,]\d{1,2}0*)?"
    found = re.fullmatch(rf"({number}(?: ?(?:mm)? ?[x\u00d7] ?{number})*) ?(mm|cm)?", cell.casefold())
    if not found:
        raise BadInputError(f'The tumour size "{cell[:40]}" is not a number of mm or cm.')
    size = max(float(one.replace(",", ".")) for one in re.findall(number, found[1]))
    if not found[2] and (0 < size < _SURELY_MM or (size < 10 and not size.is_integer())):
        raise BadInputError(f'The tumour size "{cell}" could be in mm or cm. Name the unit in the cell or the heading.')
    size = round(size * (10 if found[2] == "cm" else 1), 2)
    if size > LARGEST_TUMOUR_MM:
        raise BadInputError(f'The tumour size "{cell}" is over {LARGEST_TUMOUR_MM} mm.')
    return size or None


def read_nodes(cell: str) -> int | None:
    """Read the number of positive nodes, from such as "2", "2/14" or "negative"."""
    text = cell.casefold()
    if text in ("", "nx", "pnx"):
        return None
    if text in ("negative", "neg", "n0", "pn0"):
        return 0
    found = re.fullmatch(r"(\d{1,3})(?:[.,]0+| ?(?:/|of) ?(\d{1,3}))?", text)
    if not found or int(found[1]) > min(MOST_NODES, int(found[2] or MOST_NODES)):
        raise BadInputError(f'The nodes "{cell[:40]}" are not a number of positive nodes, such as 0 or 2/14.')
    # None of none is no finding.
    return int(found[1]) if int(found[2] or 1) else None
