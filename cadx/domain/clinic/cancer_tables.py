"""The audited cancers' kind, size and nodes, where pathology gives them."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cadx.domain.clinic.cancers import Cancer
from cadx.domain.clinic.figures import AUDIT, Cell, Figure, Table, count, rate
from cadx.domain.clinic.outcomes import Result, grouped
from cadx.domain.clinic.readers import ALL_READERS, Readers
from cadx.domain.clinic.verdicts import Judged, Verdict
from cadx.domain.report import Indication

_COLUMNS = ["Cancers", "Invasive", "DCIS", "Minimal", "Node-negative", "Size known", "Median size, mm"]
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
    def those(among: list[_Counted], wanted: Callable[[_Counted], object]) -> Figure:
        return count([[one.study for one in among if wanted(one)]])

    invasive = [one for one in counted if one.kind is Result.INVASIVE]
    sizes = [one.size_mm for one in invasive if one.size_mm]
    return [
        those(counted, lambda _: True),
        those(invasive, lambda _: True),
        those(counted, lambda c: c.kind is Result.DCIS),
        rate(those(counted, lambda c: c.minimal), those(counted, lambda c: c.minimal is not None)),
        rate(
            those(invasive, lambda c: c.cancer.positive_nodes == 0),
            those(invasive, lambda c: c.cancer.positive_nodes is not None),
        ),
        those(invasive, lambda c: c.size_mm),
        round(float(statistics.median(sizes)), 1) if sizes else None,
    ]
