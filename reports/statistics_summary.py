"""The audit's first page: both audits side by side, and what a meeting should look at."""

from collections.abc import Iterator, Sequence

from cadx.domain.clinic.figures import Cell, Figure, Statistics
from cadx.domain.clinic.readers import ALL_READERS
from cadx.domain.report import Indication
from cadx.reports.layout import ACCENT, GREY, INK, Line, Text, paragraph

_PARTS = {"outcomes": "Episodes", "rates": "Rates, with 95% intervals", "cancers": "Cancers found"}
_WORDS = {
    "Abnormal reads": "Abnormal interpretation rate",
    "PPV1": "PPV1: cancers per positive screen",
    "PPV2": "PPV2: per episode with biopsy advised",
    "PPV3": "PPV3: per biopsy done",
    "Pending": "Pending: under a year old",
    "Unknown": "Unknown: advised biopsy with no result",
    "Same cancer": "Same cancer as an earlier episode",
    "Minimal": "Minimal: DCIS, or up to 10 mm",
    "Size known": "Invasive, with a known size",
    "Median mm": "Their median size, in mm",
}
_CAUTION = (
    "An episode is an exam, its work-up and its biopsies. Sensitivity and specificity overstate where cancers found "
    "elsewhere are never entered."
)


def summary(statistics: Statistics) -> Iterator[Line]:
    """Lay out the summary from the tables that a run has. One saved by an earlier release has fewer."""
    overall = {
        table.key: dict(zip(table.columns[1:], cells, strict=True))
        for table in statistics.tables
        for label, cells in table.rows
        if label == ALL_READERS
    }
    for part, heading in _PARTS.items():
        audits = [overall.get(f"{indication}_{part}", {}) for indication in Indication]
        if any(audits):
            yield _line([heading, *(indication.title() for indication in Indication)], is_heading=True)
        for name in dict.fromkeys(name for audit in audits for name in audit):
            yield _line([_WORDS.get(name, name), *(audit.get(name) for audit in audits)])
    for place, remark in enumerate(_remarks(statistics)):
        yield paragraph(Text(remark, 30), before=0 if place else 24, after=6)
    yield paragraph(Text(_CAUTION, 25, colour=GREY), before=12)


def _line(cells: Sequence[Cell], is_heading: bool = False) -> Line:
    colour = ACCENT if is_heading else INK
    words = ["–" if cell is None else str(cell) for cell in cells]
    texts = [Text(text, 30, is_heading, colour, right=place > 0) for place, text in enumerate(words)]
    return Line(list(zip((0.36, 0.32, 0.32), texts, strict=True)), 40 if is_heading else 0, 10, ruled=True)


def _remarks(statistics: Statistics) -> Iterator[str]:
    tables = {table.key: table for table in statistics.tables}
    if table := tables.get("left_out"):
        counts = [f"{why.lower()} ({total})" for why, (total, *_) in table.rows if total != Figure(0)]
        yield f"Exams that begin no audited episode: {', '.join(counts) or 'none'}."
    if (table := tables.get("recalls")) and (missed := table.cell(ALL_READERS, "Missed a cancer")) != Figure(0):
        yield f"Screening recalls whose work-up missed a cancer: {missed}."
    if table := tables.get("cancer_by_category"):
        verdicts = {category: table.cell(category, "Verdict") for category, _ in table.rows}
        outside = [f"{category} is {said}" for category, said in verdicts.items() if said not in ("", "consistent")]
        yield f"Cancer rate by category: {'; '.join(outside) or 'none is outside its stated range'}."
