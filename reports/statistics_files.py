"""Statistics as a workbook, as one long CSV table, or as a PDF for a meeting."""

from collections.abc import Iterator

from cadx.domain.clinic.figures import AUDIT, Cell, Figure, Statistics, Table
from cadx.reports import layout, spreadsheets
from cadx.reports.layout import ACCENT, ALERT, GREY, Block, Figures, Line, Text, paragraph
from cadx.reports.statistics_summary import summary

TITLE = "Breast ultrasound statistics"
# More room than the summary ever leaves, so that it has its page to itself.
_WHOLE_PAGE = 2400


def _dated(statistics: Statistics) -> str:
    return f"As of {statistics.as_of}. {statistics.summary}"


def as_csv(statistics: Statistics) -> bytes:
    """Write statistics as CSV, with a row for each figure."""
    rows: list[list[spreadsheets.Cell]] = [
        ["table", "row", "column", "value", "numerator", "denominator", "low", "high", "per"],
        ["about", "", "summary", statistics.summary, *[None] * 5],
        ["about", "", "as of", statistics.as_of, *[None] * 5],
    ]
    for table in statistics.tables:
        for label, cells in table.rows:
            for column, cell in zip(table.columns[1:], cells, strict=True):
                rest = [cell.per] if isinstance(cell, Figure) and cell.of is not None else [None] * 5
                rows.append([table.key, label, column, *_spread(cell), *rest])
    return spreadsheets.as_csv(rows)


def as_xlsx(statistics: Statistics) -> bytes:
    """Write statistics as a workbook with a sheet for each table, in which a rate takes five columns."""
    about: list[list[spreadsheets.Cell]] = [["Sheet", "Holds", "Notes"], ["", TITLE, _dated(statistics)]]
    sheets = {"about": about}
    for table in statistics.tables:
        about.append([table.key, f"{table.section}: {table.title}", table.note])
        header: list[spreadsheets.Cell] = [table.columns[0]]
        for place, name in enumerate(table.columns[1:]):
            sample = table.rows[0][1][place] if table.rows else None
            if isinstance(sample, Figure) and sample.of is not None:
                parts = (f"{name} {part}" for part in ("numerator", "denominator", "low", "high"))
                header += [f"{name} (%)" if sample.per == 100 else name, *parts]
            else:
                header.append(name)
        rows = ([label, *(value for cell in cells for value in _spread(cell))] for label, cells in table.rows)
        sheets[table.key] = [header, *rows]
    return spreadsheets.as_xlsx(sheets)


def _spread(cell: Cell) -> list[spreadsheets.Cell]:
    if not isinstance(cell, Figure):
        return [cell]
    if cell.of is None:
        return [cell.count]
    value, low, high = [round(number, 2) for number in cell.estimate] if cell.estimate else [None] * 3
    return [value, cell.count, cell.of, low, high]


def as_pdf(statistics: Statistics, institution: str) -> bytes:
    from cadx.reports.pdf import typeset

    head = Line([(0.4, Text(institution or TITLE, 28, True)), (0.6, Text(str(statistics.selection), 28, right=True))])
    foot = Text("DEMONSTRATION: includes made-up exams", 26, True, ALERT) if statistics.demonstration else None
    return typeset(TITLE, head, foot or Text(TITLE, 26, colour=GREY), _blocks(statistics))


def _blocks(statistics: Statistics) -> Iterator[Block]:
    from cadx.reports import charts

    yield paragraph(Text(TITLE, 60, True, ACCENT))
    yield paragraph(Text(_dated(statistics), 30), after=4)
    yield from summary(statistics)
    for place, table in enumerate(statistics.tables):
        rows = min(len(table.rows), charts.MOST_ROWS)
        height = 220 if table.chart == "columns" else 70 + 19 * rows
        chart = charts.draw(table, 820, height, charts.Look(), scale=2)
        title = table.title if table.section == AUDIT else f"{table.section}: {table.title}"
        room = (height * 2.2 if chart else 0) + 300 + min(rows, 8) * (100 if table.chart == "rates" else 50)
        yield paragraph(Text(title, 40, True, ACCENT), before=40, after=0, needs=int(room) if place else _WHOLE_PAGE)
        if table.note:
            yield paragraph(Text(table.note, 25, colour=GREY))
        if chart:
            yield Figures([layout.Illustration((820, height), chart.pixels)], columns=1, height=2000)
        if chart or any(isinstance(cell, Figure) and cell.count for _, cells in table.rows for cell in cells):
            yield from _grid(table)
        else:
            yield paragraph(Text("Nothing to show for these exams.", 28))


def _grid(table: Table) -> Iterator[Line]:
    first = 0.16 if len(table.columns) > 6 else 0.3
    shares = [first, *[(1 - first) / (len(table.columns) - 1)] * (len(table.columns) - 1)]
    header = [Text(name, 24, True, right=place > 0) for place, name in enumerate(table.columns)]
    yield Line(list(zip(shares, header, strict=True)), after=6, ruled=True, needs=200)
    for label, cells in table.rows:
        texts = [Text(label, 25), *(Text(_stacked(cell), 25, right=True) for cell in cells)]
        yield Line(list(zip(shares, texts, strict=True)), after=6, ruled=True, needs=100)


def _stacked(cell: Cell) -> str:
    if not isinstance(cell, Figure):
        return "" if cell is None else str(cell)
    value, *rest = cell.parts
    return f"{value} ({rest[0]})\n{''.join(rest[1:])}" if rest else value
