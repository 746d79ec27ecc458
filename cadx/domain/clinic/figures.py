"""Statistics as tables of figures, each of which knows its cases. The JSON form is also how a run is saved."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal, Self, TypeVar

from pydantic import model_validator

from cadx.domain.intervals import wilson
from cadx.domain.report import Indication
from cadx.domain.value import Value

FORMAT = 1
AUDIT = "Outcome audit"
K = TypeVar("K", bound=Hashable)
# Study ids, left in the groups that they were counted in, since few are ever listed.
Cases = Sequence[Sequence[int]]


class Selection(Value):
    """Which exams a run covers. Both dates are included."""

    start: date | None = None
    end: date | None = None
    reader: str | None = None
    indication: Indication | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError("the period ends before it starts")
        return self

    def covers(self, day: date) -> bool:
        return (self.start or day) <= day <= (self.end or day)

    def __str__(self) -> str:
        period = " ".join(f"{word} {day}" for word, day in (("from", self.start), ("to", self.end)) if day)
        return f"{period or 'all dates'}, {self.reader or 'all readers'}, {self.indication or 'all indications'}"


@dataclass(frozen=True)
class Figure:
    """A count, or with `of` a rate. The cases are those counted: a rate's numerator."""

    count: int
    of: int | None = None
    per: int = 100
    cases: Cases = field(default=(), compare=False, repr=False)

    @property
    def estimate(self) -> tuple[float, float, float] | None:
        """A rate and its 95% interval, in its own unit."""
        if not self.of:
            return None
        low, high = wilson(self.count, self.of)
        return self.per * self.count / self.of, self.per * low, self.per * high

    @property
    def parts(self) -> tuple[str, ...]:
        if self.of is None:
            return (f"{self.count:,}",)
        if self.estimate is None:
            return "–", "0/0"
        value, low, high = self.estimate
        return f"{value:.1f}{'%' if self.per == 100 else ''}", f"{self.count}/{self.of}", f"{low:.1f}–{high:.1f}"

    def __str__(self) -> str:
        first, *rest = self.parts
        return f"{first} ({'; '.join(rest)})" if rest else first


Cell = Figure | float | str | None


@dataclass(frozen=True)
class Table:
    key: str
    section: str
    title: str
    # The first names the rows' labels.
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]
    # Counts stacked across or upright, rates with their intervals, or rates against each category's range.
    chart: Literal["bars", "columns", "rates", "ranges"] = "bars"
    note: str = ""

    def cell(self, row: str, column: str) -> Cell:
        return dict(self.rows)[row][self.columns.index(column) - 1]


@dataclass(frozen=True)
class Statistics:
    selection: Selection
    exams: int
    tables: Sequence[Table]
    # How many of the exams are demonstrations or simulated.
    demonstration: int = 0
    # How many are past reports from a table, and were not signed here.
    past_reports: int = 0
    # The day on which the figures stood so. It is no part of the JSON form, which the same data always repeats.
    as_of: date = field(default_factory=date.today, compare=False)

    @property
    def summary(self) -> str:
        made_up = f" {self.demonstration:,} of them are demonstration exams, not real." if self.demonstration else ""
        past = f" and {self.past_reports:,} past reports from a table" if self.past_reports else ""
        return f"{self.exams - self.past_reports:,} signed exams{past}: {self.selection}.{made_up}"

    def table(self, key: str) -> Table:
        return {table.key: table for table in self.tables}[key]

    def as_dict(self) -> dict[str, Any]:
        """Return the JSON form, which leaves out the cases."""
        tables = {
            table.key: {
                **{name: getattr(table, name) for name in ("section", "title", "note", "chart")},
                "columns": list(table.columns),
                "rows": [
                    dict(zip(table.columns, [label, *map(_plain, cells)], strict=True)) for label, cells in table.rows
                ],
            }
            for table in self.tables
        }
        counts = {"exams": self.exams, "demonstration": self.demonstration, "past_reports": self.past_reports}
        return {"format": FORMAT, "selection": self.selection.model_dump(mode="json"), **counts, "tables": tables}

    @classmethod
    def from_dict(cls, content: dict[str, Any], as_of: date) -> "Statistics":
        tables = []
        for key, fields in content["tables"].items():
            label, *columns = fields["columns"]
            rows = [(row[label], [_cell(row[column]) for column in columns]) for row in fields["rows"]]
            tables.append(replace(Table(key, **fields), rows=rows))
        counts = content["demonstration"], content.get("past_reports", 0)
        return cls(Selection.parse(content["selection"]), content["exams"], tables, *counts, as_of)


def _plain(cell: Cell) -> object:
    if not isinstance(cell, Figure):
        return cell
    if cell.of is None:
        return cell.count
    value, low, high = [round(number, 2) for number in cell.estimate] if cell.estimate else [None] * 3
    return {"numerator": cell.count, "denominator": cell.of, "per": cell.per, "value": value, "low": low, "high": high}


def _cell(plain: Any) -> Cell:
    if isinstance(plain, dict):
        return Figure(plain["numerator"], plain["denominator"], plain["per"])
    return Figure(plain) if isinstance(plain, int) else plain


def tally(keys: Iterable[K], studies: Iterable[int]) -> dict[K, list[int]]:
    groups = defaultdict(list)
    for key, study in zip(keys, studies, strict=True):
        groups[key].append(study)
    return dict(groups)


def count(groups: Iterable[Sequence[int]]) -> Figure:
    cases = list(groups)
    return Figure(sum(map(len, cases)), cases=cases)


def rate(hits: Figure, among: Figure, per: int = 100) -> Figure:
    return Figure(hits.count, among.count, per, hits.cases)
