"""A list of patients as CSV, as a workbook or on paper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from cadx.domain.errors import BadInputError
from cadx.reports import spreadsheets
from cadx.reports.direction import isolated
from cadx.reports.layout import ACCENT, GREY, Line, Printout, Text
from cadx.reports.spreadsheets import Cell

# A longer note would fill the page. The spreadsheets have all of it.
_LONGEST_ON_PAPER = 160


@dataclass(frozen=True)
class Listing:
    title: str
    columns: Sequence[str]
    rows: Sequence[Mapping[str, Cell]]
    # For each column on paper: its share of the width, and the columns that are stacked in it.
    on_paper: Sequence[tuple[float, Sequence[str]]]
    institution: str
    day: date


def as_file(listing: Listing, suffix: str) -> bytes:
    table = [listing.columns, *([row[name] for name in listing.columns] for row in listing.rows)]
    match suffix.lower():
        case ".csv":
            return spreadsheets.as_csv(table)
        case ".xlsx":
            return spreadsheets.as_xlsx({listing.title: table})
        case ".pdf":
            from cadx.reports.pdf import typeset_apart

            return typeset_apart(listing.title, [as_printout(listing)])
    raise BadInputError("The file's name must end in .csv, .xlsx or .pdf.")


def as_printout(listing: Listing) -> Printout:
    title = Text(f"{listing.title} ({len(listing.rows):,})", 40, True, ACCENT)
    origin = Text(" · ".join(filter(None, [isolated(listing.institution), str(listing.day)])), 28, right=True)
    headings = [(share, Text(", ".join(names).upper(), 20, True)) for share, names in listing.on_paper]
    head = [Line([(0.5, title), (0.5, origin)]), Line(headings, after=-24, ruled=True)]
    return Printout(head, Text("Confidential: names patients", 24, colour=GREY), list(_lines(listing)))


def _lines(listing: Listing) -> Iterator[Line]:
    for row in listing.rows:
        cells = [(share, Text(_stacked([row[name] for name in names]), 24)) for share, names in listing.on_paper]
        yield Line(cells, after=8, ruled=True, needs=260)


def _stacked(cells: Sequence[Cell]) -> str:
    texts = (" ".join(str(cell).split()) for cell in cells if cell)
    return "\n".join(isolated(text[:_LONGEST_ON_PAPER]) + "…" * (len(text) > _LONGEST_ON_PAPER) for text in texts)
