"""The audited cancers' kind, size and nodes, where pathology gives them."""

import statistics
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.clinic.cancers import Cancer
from cadx.domain.clinic.figures import AUDIT, Cell, Figure, Table, count, rate
from cadx.domain.clinic.outcomes import Result, grouped
from cadx.domain.clinic.readers import ALL_READERS, Readers
from cadx.domain.clinic.verdicts import Judged, Verdict
from cadx.domain.report import Indication

_COLUMNS = ["Cancers", "Invasive", "DCIS", "Minimal", "Node-negative", "Size known", "Median mm"]
_NOTE = (
    "Minimal: DCIS, or invasive of 10 mm or less, among the cancers where that is known. Node-negative and size: of "
    "the invasive cancers where pathology gives them. A cancer in each breast makes two."
)


class _Counted(NamedTuple):
    cancer: Cancer
    kind: Result
    size_mm: float | None
    minimal: bool | None
    study: int
    indication: str | None
    reader: str
    verdict: Verdict


def tables(episodes: Sequence[Judged], readers: Readers) -> Iterator[Table]:
    counted = [
        _Counted(
            cancer,
            cancer.kind,
            cancer.size_mm,
            cancer.minimal,
            one.exam.study,
            one.exam.indication,
            readers.label(one.exam.login, one.exam.reader),
            verdict,
        )
        for one in episodes
        for cancer, _, verdict in one.cancers
    ]
    rows, each_once = [], list({one.cancer: one for one in counted}.values())
    for indication in Indication:
        mine = [one for one in counted if one.indication == indication]
        found = [one for one in mine if one.verdict is Verdict.TRUE_POSITIVE]
        missed = [one for one in mine if one.verdict is Verdict.FALSE_NEGATIVE]
        rows += [(f"{indication.title()}, found", _cells(found)), (f"{indication.title()}, missed", _cells(missed))]
        by_reader = [(ALL_READERS, found), *sorted(grouped(found, lambda one: one.reader).items())]
        cells = [(reader, _cells(theirs)) for reader, theirs in by_reader]
        title = f"{indication.title()}: cancers found"
        yield Table(f"{indication}_cancers", AUDIT, title, ["Reader", *_COLUMNS], cells, "rates", _NOTE)
    note = f"{_NOTE} A cancer that one audit missed and the other found is in both rows, and once among all cancers."
    rows.insert(0, ("All cancers", _cells(each_once)))
    yield Table("cancers", AUDIT, "Cancers, found and missed", ["Group", *_COLUMNS], rows, "rates", note)


def _cells(counted: list[_Counted]) -> list[Cell]:
    kinds = grouped(counted, attrgetter("kind"))
    invasive = kinds.get(Result.INVASIVE, [])
    staged = [one for one in counted if one.minimal is not None]
    sampled = [one for one in invasive if one.cancer.positive_nodes is not None]
    sizes = {one.cancer: one.size_mm for one in invasive if one.size_mm}
    return [
        _count(counted),
        _count(invasive),
        _count(kinds.get(Result.DCIS, [])),
        rate(_count([one for one in staged if one.minimal]), Figure(len(staged))),
        rate(_count([one for one in sampled if one.cancer.positive_nodes == 0]), Figure(len(sampled))),
        _count([one for one in invasive if one.size_mm]),
        round(float(statistics.median(sizes.values())), 1) if sizes else None,
    ]


def _count(counted: list[_Counted]) -> Figure:
    return count([[one.study for one in counted]])
