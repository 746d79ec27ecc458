"""Read a CSV or xlsx table as people really save one."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.domain.study import folded

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_COLUMNS = 500
_Lines = Iterator[tuple[int, list[str]]]


class Row(NamedTuple):
    # As the spreadsheet numbers it.
    number: int
    # Every column asked for, as trimmed text; empty where the file has none. A date cell reads as YYYY-MM-DD.
    cells: dict[str, str]
    sheet: str = ""
    # The filled cells of the columns that were not asked for, each with its heading.
    others: tuple[tuple[str, str], ...] = ()
    # The heading that each column has in the file, which may name a unit.
    headings: Mapping[str, str] = {}
    # Whether someone has struck through a cell that was asked for.
    is_struck: bool = False

    @property
    def label(self) -> str:
        return f"{self.sheet} row {self.number}".strip()


class EncodingError(BadInputError):
    """A text file is not in the encoding that it was read with."""


class HeaderError(BadInputError):
    """No row of a table names the columns that are needed."""


class _Struck(str):
    """The text of a cell that is struck through."""


def read_table(
    path: Path, columns: Mapping[str, Sequence[str]], required: Iterable[str] | None = None, encoding: str = "UTF-8"
) -> list[Row]:
    """The rows under the header, from every sheet that has one.

    `columns` gives each column's other spellings, best first. Its name comes before them, unless it is among them or
    among another column's. Case, spaces and punctuation never matter. All are required unless `required` names some.
    Title rows, empty rows and a repeated header are passed over.
    """
    needed = list(columns if required is None else required)
    content = _content(path)
    rows: list[Row] = []
    lacking = needed
    is_workbook = content.startswith(b"PK\3\4")
    try:
        for sheet, lines in _sheets(path, content) if is_workbook else _splits(path, content, encoding):
            for _, header in islice(lines, _TITLE_ROWS):
                places = _places(header, columns)
                absent = [name for name in needed if name not in places]
                lacking = min(lacking, absent, key=len)
                if places and not absent:
                    rows += islice(
                        _rows(path, sheet, lines, header, places, columns), limits.TABLE_ROWS + 1 - len(rows)
                    )
                    break
            if not lacking and not sheet:
                break
    except csv.Error as error:
        raise BadInputError(f"{path.name} is not a sound CSV file ({error}). Check its quotation marks.") from None
    if len(rows) > limits.TABLE_ROWS:
        raise BadInputError(f"{path.name} has over {limits.TABLE_ROWS:,} rows. Split it.")
    if lacking:
        wanted = "; ".join(
            " or ".join(f'"{word}"' for word in dict.fromkeys([name, *columns[name][:2]])) for name in lacking
        )
        raise HeaderError(f"{path.name} has no header row with a column called {wanted}.")
    return rows


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.TABLE_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"{path.name} cannot be read: {error.strerror}.") from None
    if len(content) > limits.TABLE_BYTES:
        raise BadInputError(f"{path.name} is over {limits.TABLE_BYTES // 2**20} MB. Split it.")
    return content


def heading_key(heading: str) -> str:
    """Reduce a heading to what tells it from others."""
    return folded(re.sub(r"\(.*?\)", "", heading)).replace(" ", "")


def _places(header: list[str], columns: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    keys = [heading_key(cell) for cell in header[:_COLUMNS]]
    places, spelled = {}, {heading_key(spelling) for spellings in columns.values() for spelling in spellings}
    for name, spellings in columns.items():
        own = [] if heading_key(name) in spelled else [name]
        if best := next((key for key in map(heading_key, [*own, *spellings]) if key in keys), None):
            places[name] = [index for index, key in enumerate(keys) if key == best]
    return places


def _rows(
    path: Path, sheet: str, lines: _Lines, header: list[str], places: dict[str, list[int]], names: Iterable[str]
) -> Iterator[Row]:
    for name, indices in places.items():
        if len(indices) > 1:
            raise BadInputError(f'{path.name} has {len(indices)} columns for "{name}". Rename or remove one.')
    asked = {index for (index,) in places.values()}
    headings = {name: header[index] for name, (index,) in places.items()}
    for number, line in lines:
        if not sheet and any(line[len(header) :]):
            raise BadInputError(
                f"{path.name}, row {number}, has more cells than the header. Put quotes round text with a separator."
            )
        cells = {name: line[index] if index < len(line) else "" for name, (index,) in places.items()}
        if any(cells.values()) and cells != headings:
            headed = enumerate(zip_longest(header, line, fillvalue=""))
            others = tuple((heading, text) for index, (heading, text) in headed if text and index not in asked)
            is_struck = any(isinstance(text, _Struck) for text in cells.values())
            yield Row(number, dict.fromkeys(names, "") | cells, sheet, others, headings, is_struck)


def _splits(path: Path, content: bytes, encoding: str) -> Iterator[tuple[str, _Lines]]:
    """The text as each separator splits it: the right one is that which finds the header."""
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise EncodingError(f'{path.name} is not {encoding} text. Save it as "CSV UTF-8" or as xlsx.') from None
    for separator in sorted(_SEPARATORS, key=text[:10_000].count, reverse=True):
        yield "", _csv_lines(text, separator)


def _csv_lines(text: str, separator: str) -> _Lines:
    # The reader would let an unclosed quote swallow every later row in silence, and this last line with them.
    end = "\0"
    lines = csv.reader(io.StringIO(f"{text}\n{end}", newline=""), delimiter=separator, skipinitialspace=True)
    for number, line in enumerate(lines, 1):
        if line == [end]:
            return
        if line and line[-1].endswith(f"\n{end}"):
            raise csv.Error(f"the quote opened in row {number} is never closed")
        # ="007" is how exports keep Excel from dropping zeros.
        yield number, [re.sub(r'^="(.*)"$', r"\1", cell.strip()) for cell in line]


def _sheets(path: Path, content: bytes) -> Iterator[tuple[str, _Lines]]:
    from openpyxl import load_workbook

    sheets, count = [], 0
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > 2 * limits.TABLE_BYTES:
                raise BadInputError(f"{path.name} is too large once unpacked. Split it.")
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
                # Exporters often state a wrong size, which would cut rows off.
                sheet.reset_dimensions()
                lines = []
                # A sheet has at most 2**20 rows, whatever number a damaged file gives one.
                for number, row in enumerate(islice(sheet.iter_rows(), 2**20), 1):
                    if any(line := [_cell_text(cell) for cell in row[:_COLUMNS]]):
                        lines.append((number, line))
                        if (count := count + 1) > limits.TABLE_ROWS + _TITLE_ROWS:
                            raise BadInputError(f"{path.name} has over {limits.TABLE_ROWS:,} rows. Split it.")
                sheets.append((sheet.title, iter(lines)))
    except BadInputError:
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML readers raise.
        raise BadInputError(f"{path.name} is not a readable xlsx workbook. Save it again as xlsx or CSV.") from None
    return iter(sheets)


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value).isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        # An ID stored as a number shows its zeros through a format such as 0000000.
        width = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(value)).zfill(width)
    # Excel writes a carriage return as this.
    text = "" if value is None else str(value).replace("_x000D_", "").strip()
    return _Struck(text) if text and cell.font.strike else text
