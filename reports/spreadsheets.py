"""Write tables for spreadsheet programs. Text stays text: no cell becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

Cell = str | int | float | date | None
Rows = Iterable[Sequence[Cell]]

# Also after a separator, since a program set to another locale splits the line there.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_csv(rows: Rows) -> bytes:
    """Write CSV in UTF-8 with the mark that Excel needs. Text that would run as a formula gets an apostrophe first."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [_FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig", "replace")


def as_xlsx(sheets: Mapping[str, Rows]) -> bytes:
    """Write a workbook with a sheet for each name, whose first row is its header."""
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook()
    book.remove(book.worksheets[0])
    for name, rows in sheets.items():
        sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]]", " ", name)[:31])
        widths: dict[int, int] = {}
        for down, row in enumerate(rows, 1):
            for across, value in enumerate(row, 1):
                cell = sheet.cell(down, across, _NOT_IN_XML.sub(" ", value) if isinstance(value, str) else value)
                if isinstance(value, str):
                    cell.data_type, cell.number_format = "s", "@"
                if down == 1:
                    cell.font = Font(bold=True)
                widths[across] = max(widths.get(across, 8), len(str(value)))
        for across, width in widths.items():
            sheet.column_dimensions[get_column_letter(across)].width = min(width, 60) + 2
        sheet.freeze_panes = "A2"
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()
