"""Turn a laboratory's file into rows. Nothing that a column says of the tissue is passed over."""

import re
from itertools import pairwise
from pathlib import Path

from cadx.app.tables import EncodingError, HeaderError, Row, heading_key, read_table
from cadx.domain.clinic.lab_columns import read_column
from cadx.domain.clinic.lab_phrases import Vocabulary
from cadx.domain.clinic.lab_profile import COLUMNS, IGNORED, Laboratory
from cadx.domain.clinic.lab_rows import CONTINUED, DATES, OTHER_COLUMNS, LabRow
from cadx.domain.errors import BadInputError
from cadx.domain.written_dates import DateColumn

_WORDS = ("code", "result", "diagnosis")
# A table may have several columns for each of these, and all are read.
_JOINED = (*_WORDS, "site")
_NOTHING = {"-", "--", "n/a", "na", "null", "#n/a"}
_SPECIMEN_NUMBER = re.compile(r"(?=(\D*\d){3})[A-Za-z]{0,4}[-/. ]?\d[\w/.-]*( [A-Z\d]+)?")
# The letter or number of a pot, which is the same for every patient.
_LABEL = re.compile(r"(\D*\s)?[A-H]?\d{0,2}\W*|\D*", re.IGNORECASE)
_TEACH = "If the laboratory calls it otherwise, say so once, under Laboratories or with `cadx pathology lab set`."


def read_rows(path: Path, laboratory: Laboratory) -> list[LabRow]:
    headings = _headings(laboratory)
    try:
        rows = read_table(path, headings, required=["patient id"], encoding=laboratory.encoding)
    except EncodingError as error:
        raise BadInputError(f"{error} Or name the laboratory's encoding, such as windows-1252.") from None
    except HeaderError as error:
        raise BadInputError(f"{error} {_TEACH}") from None
    if not rows:
        raise BadInputError(f"{path.name} has no rows under its header.")
    for needed in (DATES, _WORDS):
        if not any(name in row.headings for row in rows for name in needed):
            called = " or ".join(f'"{name}"' for name in needed)
            raise BadInputError(f"{path.name} has no column called {called}. {_TEACH}")
    reader = _Cells(headings, laboratory)
    found = [(row.label, reader.of(row)) for row in rows]
    # What has neither a date nor words is a footer.
    found = [(label, cells) for label, cells in found if cells.keys() & {*DATES, *_JOINED}]
    for (_, cells), (_, following) in pairwise(found):
        if not following.keys() & {"patient id", "name", "last name", *DATES}:
            cells[CONTINUED] = "yes"
    dates = {name: DateColumn((cells.get(name, "") for _, cells in found), laboratory.dates) for name in DATES}
    return [
        LabRow(
            label,
            cells,
            laboratory.name,
            {name: order for name in DATES if name in cells and (order := dates[name].order_of(cells[name]))},
        )
        for label, cells in found
    ]


def _headings(laboratory: Laboratory) -> dict[str, list[str]]:
    taken = set(map(heading_key, laboratory.columns))
    return {
        name: [
            *(heading for heading, column in laboratory.columns.items() if column == name),
            *(heading for heading in (name, *usual) if heading_key(heading) not in taken),
        ]
        for name, usual in {**COLUMNS, IGNORED: ()}.items()
    }


class _Cells:
    def __init__(self, headings: dict[str, list[str]], laboratory: Laboratory) -> None:
        self._vocabulary = Vocabulary(laboratory.words)
        self._columns = {heading_key(heading): name for name in _JOINED for heading in headings[name]}
        self._columns |= {heading_key(heading): name for heading, name in laboratory.columns.items()}

    def of(self, row: Row) -> dict[str, str]:
        parts: dict[str, list[str]] = {}
        for name, text in [*row.cells.items(), *(self._other(*cell) for cell in row.others)]:
            if name == "site" and _SPECIMEN_NUMBER.fullmatch(text):
                name = "specimen number"
            is_label = name == "specimen number" and sum(map(str.isdigit, text)) < 3 and _LABEL.fullmatch(text[:50])
            if text and name != IGNORED and not is_label and (text.casefold() not in _NOTHING or "name" in name):
                parts.setdefault(name, []).append(text.replace("\0", " "))
        joined = (*_JOINED, OTHER_COLUMNS)
        cells = {name: "; ".join(dict.fromkeys(texts)) if name in joined else texts[0] for name, texts in parts.items()}
        if row.is_struck:
            cells["status"] = "struck through"
        unit = re.search(r"(?<![a-z])[cm]m\b", row.headings.get("tumour size", "").casefold())
        if unit and cells.get("tumour size", "")[-1:].isdigit():
            cells["tumour size"] += f" {unit[0]}"
        return cells

    def _other(self, heading: str, text: str) -> tuple[str, str]:
        """Say what to make of a cell in a column that was not asked for."""
        key = heading_key(heading)
        if text.casefold() in (*_NOTHING, "none", "nil"):
            return IGNORED, ""
        return (self._columns[key], text) if key in self._columns else read_column(heading, text, self._vocabulary)
