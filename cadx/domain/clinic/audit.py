"""The BI-RADS outcome audit: each exam's verdict against what tissue, or a year without cancer, showed."""

from collections.abc import Callable, Iterator
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.categories import SUSPICIOUS, Category
from cadx.domain.clinic.figures import Cell, Figure, Table, count, rate, tally
from cadx.domain.clinic.outcomes import CANCERS, Exam, LesionRow, Pathology, Records, grouped
from cadx.domain.dates import add_months
from cadx.domain.report import Indication

ALL_READERS = "All readers"
# Per cent. "About 0" is taken as under a half.
STATED_RANGES = {
    "1": (0, 0.5),
    "2": (0, 0.5),
    "3": (0, 2),
    "4": (2, 95),
    "4A": (2, 10),
    "4B": (10, 50),
    "4C": (50, 95),
    "5": (95, 100),
}
_SECTION = "Outcome audit"
_POSITIVE = {
    Indication.SCREENING: frozenset(category for category in Category if category.positive_at_screening),
    Indication.DIAGNOSTIC: SUSPICIOUS,
}
_COUNTS_NOTE = (
    "Positive: {positive}. Cancer: invasive carcinoma or DCIS within a year of the exam. Pending: under a year old, "
    "with pathology still to come. Left out: {proven} of category 6, and {unstated} with no indication."
)
_RATES_NOTE = (
    "Each rate with its counts and 95% interval. Pending exams count only in cancer detection and abnormal "
    "interpretation. Sensitivity and specificity overstate where cancers found elsewhere are never entered."
)
_BENCHMARK = " For screening at raised risk, ACRIN 6666 found a recall of 10.7% and a PPV3 of 11.7%."


class Outcome(NamedTuple):
    # None while it is pending.
    cancer: bool | None
    # Whether a biopsy that the exam advised was done.
    biopsied: bool = False


class _Group(NamedTuple):
    indication: str | None
    reader: str
    category: str
    advised: bool
    cancer: bool | None
    biopsied: bool
    studies: list[int]


def outcomes(records: Records, today: date) -> list[Outcome]:
    """Work out each exam's outcome, in the exams' order."""
    results = grouped(records.pathology, attrgetter("patient"))
    with_tissue = {exam.study for exam in records.exams if exam.patient in results}
    lesions = grouped((lesion for lesion in records.lesions if lesion.study in with_tissue), attrgetter("study"))
    year_ago, pending, clear = add_months(today, -12), Outcome(None), Outcome(False)
    return [
        _outcome(exam, lesions.get(exam.study, []), results[exam.patient], exam.date > year_ago)
        if exam.patient in results
        else (pending if exam.date > year_ago else clear)
        for exam in records.exams
    ]


def _outcome(exam: Exam, lesions: list[LesionRow], results: list[Pathology], recent: bool) -> Outcome:
    """Work out one exam's outcome from her pathology.

    A cancer that was already proven, or lies in a breast that was not examined, says nothing of this exam.
    """
    proven = {lesion.track for lesion in lesions if lesion.category == Category.PROVEN}
    end = add_months(exam.date, 12)
    own = {lesion.track for lesion in lesions}
    tissue = [
        result
        for result in results
        if exam.date <= result.date <= end
        and result.track not in proven
        and (result.track in own or exam.examined in (None, "unstated") or result.side in (None, exam.examined))
    ]
    if not tissue:
        return Outcome(None if recent else False)
    # A result under another exam's track, or under none, may still be this lesion's if the side fits.
    done = [
        any(r.track == lesion.track or (r.track not in own and r.side in (None, lesion.side)) for r in tissue)
        for lesion in lesions
        if lesion.biopsy_advised
    ]
    biopsied = any(done) if lesions else exam.biopsy_advised
    if any(result.result in CANCERS for result in tissue):
        return Outcome(True, biopsied)
    return Outcome(None if recent and not all(done) else False, biopsied)


def tables(exams: list[Exam], judged: list[Outcome]) -> Iterator[Table]:
    facts = map(attrgetter("indication", "reader", "category", "biopsy_advised"), exams)
    tallied = tally(zip(facts, judged, strict=True), map(attrgetter("study"), exams))
    groups = [_Group(*fact, *outcome, studies) for (fact, outcome), studies in tallied.items()]
    unstated = _count(groups, lambda g: g.indication is None).count
    for indication, positive in _POSITIVE.items():
        mine = [group for group in groups if group.indication == indication]
        audited = [group for group in mine if group.category != Category.PROVEN]
        readers = [(ALL_READERS, audited), *sorted(grouped(audited, attrgetter("reader")).items())]
        counts = [(reader, _counts(theirs, positive)) for reader, theirs in readers]
        rates = [(reader, _rates(theirs, indication)) for reader, theirs in readers]
        proven = _count(mine, lambda g: g.category == Category.PROVEN).count
        named = ", ".join(sorted({category.undivided for category in positive}))
        note = _COUNTS_NOTE.format(positive=f"categories {named}", proven=proven, unstated=unstated)
        yield _table(f"{indication}_outcomes", f"{indication.title()}: outcomes", counts, note)
        note = _RATES_NOTE + (_BENCHMARK if indication is Indication.SCREENING else "")
        yield _table(f"{indication}_rates", f"{indication.title()}: rates", rates, note)
    yield _by_category(groups)


def _table(key: str, title: str, rows: list[tuple[str, dict[str, Figure]]], note: str) -> Table:
    cells = [(label, list(figures.values())) for label, figures in rows]
    return Table(key, _SECTION, title, ["Reader", *rows[0][1]], cells, "rates" if "rates" in key else "bars", note)


def _count(groups: list[_Group], wanted: Callable[[_Group], object]) -> Figure:
    return count(group.studies for group in groups if wanted(group))


def _counts(groups: list[_Group], positive: frozenset[Category]) -> dict[str, Figure]:
    def those(called: bool, cancer: bool) -> Figure:
        return _count(groups, lambda g: (g.category in positive, g.cancer) == (called, cancer))

    return {
        "Total": _count(groups, lambda _: True),
        "True positive": those(True, True),
        "False positive": those(True, False),
        "False negative": those(False, True),
        "True negative": those(False, False),
        "Pending": _count(groups, lambda g: g.cancer is None),
    }


def _rates(groups: list[_Group], indication: Indication) -> dict[str, Figure]:
    exams, tp, fp, fn, tn, _ = _counts(groups, _POSITIVE[indication]).values()
    advised = [group for group in groups if group.advised and group.cancer is not None]

    def cancers_among(these: list[_Group]) -> Figure:
        return rate(_count(these, lambda g: g.cancer), _count(these, lambda _: True))

    return {
        "Cancers per 1,000": rate(tp, exams, 1000),
        "Abnormal reads": rate(_count(groups, lambda g: g.category in _POSITIVE[indication]), exams),
        **({"PPV1": rate(tp, Figure(tp.count + fp.count))} if indication is Indication.SCREENING else {}),
        "PPV2": cancers_among(advised),
        "PPV3": cancers_among([group for group in advised if group.biopsied]),
        "Sensitivity": rate(tp, Figure(tp.count + fn.count)),
        "Specificity": rate(tn, Figure(tn.count + fp.count)),
    }


def _by_category(groups: list[_Group]) -> Table:
    rows: list[tuple[str, list[Cell]]] = []
    for category, (least, most) in STATED_RANGES.items():
        mine = [group for group in groups if group.category == category]
        cancers = rate(_count(mine, lambda g: g.cancer), _count(mine, lambda g: g.cancer is not None))
        verdict = ""
        if cancers.estimate:
            _, low, high = cancers.estimate
            verdict = "above the range" if low > most else "below the range" if high < least else "consistent"
        pending = _count(mine, lambda g: g.cancer is None)
        rows.append((category, [cancers, Category(category).likelihood, verdict, pending]))
    note = (
        "By the exam's overall category. It is above or below only if the whole interval is. A cancer is known sooner "
        "than its absence, so rates run high while many exams are pending."
    )
    columns = ["Category", "Cancer rate", "Stated range", "Verdict", "Pending"]
    return Table("cancer_by_category", _SECTION, "Cancer rate by category", columns, rows, "ranges", note)
