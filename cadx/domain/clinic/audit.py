"""The tables of the BI-RADS outcome audit, by episode."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.categories import NEGATIVE_OR_BENIGN, SUSPICIOUS, Category
from cadx.domain.clinic.episodes import WORK_UP_DAYS, LeftOut
from cadx.domain.clinic.figures import AUDIT, Cell, Figure, Table, count, rate
from cadx.domain.clinic.judging import Episodes
from cadx.domain.clinic.outcomes import Exam, grouped
from cadx.domain.clinic.readers import ALL_READERS, Readers
from cadx.domain.clinic.verdicts import POSITIVE, Outcome, Verdict
from cadx.domain.report import Indication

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
WORK_UP = "Part of an earlier episode"
_VERDICTS = [verdict for verdict in Verdict if verdict is not Verdict.LEFT_OUT]
_NOT_KNOWN = (Verdict.PENDING, Verdict.UNKNOWN)
_COUNTS_NOTE = (
    "Episodes: an exam, its work-up and its biopsies. Positive: categories {positive}. Cancer: invasive carcinoma or "
    "DCIS within a year, judged by breast. Pending: under a year old, with pathology still to come. Unknown: an "
    "advised biopsy has no result. Same cancer: it counts for an earlier episode, or was already diagnosed."
)
_RATES_NOTE = (
    "Each rate with its counts and 95% interval. Pending and unknown episodes count in cancer detection and abnormal "
    "reads, and never as false positives. Sensitivity and specificity overstate where cancers found elsewhere are "
    "never entered."
)
_BENCHMARK = " For screening at raised risk, ACRIN 6666 found a recall of 10.7% and a PPV3 of 11.7%."


class _Group(NamedTuple):
    indication: str | None
    reader: str
    outcome: Outcome
    studies: list[int]


def tables(episodes: Episodes, work_ups: Sequence[Exam], readers: Readers) -> Iterator[Table]:
    """`work_ups` are the chosen exams that belong to an earlier exam's episode."""
    tallied: dict[Outcome, dict[tuple[str | None, str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for outcome, exams in episodes.by_outcome():
        alike = tallied[outcome]
        for exam in exams:
            alike[exam.indication, exam.login, exam.reader].append(exam.study)
    groups = [
        _Group(indication, readers.label(login, name), outcome, studies)
        for outcome, alike in tallied.items()
        for (indication, login, name), studies in alike.items()
    ]
    audited = [group for group in groups if not group.outcome.left_out]
    for indication in Indication:
        by_reader = _by_reader([group for group in audited if group.indication == indication])
        counts = [(reader, _counts(theirs)) for reader, theirs in by_reader]
        rates = [(reader, _rates(theirs, indication)) for reader, theirs in by_reader]
        note = _COUNTS_NOTE.format(positive=", ".join(sorted({one.undivided for one in POSITIVE[indication]})))
        yield _table(f"{indication}_outcomes", f"{indication.title()}: outcomes", counts, note)
        note = _RATES_NOTE + (_BENCHMARK if indication is Indication.SCREENING else "")
        yield _table(f"{indication}_rates", f"{indication.title()}: rates", rates, note)
    yield _recalls([group for group in audited if group.indication == Indication.SCREENING])
    yield _left_out(groups, work_ups)
    yield _by_category(audited)


def _by_reader(groups: list[_Group]) -> list[tuple[str, list[_Group]]]:
    return [(ALL_READERS, groups), *sorted(grouped(groups, attrgetter("reader")).items())]


def _table(key: str, title: str, rows: list[tuple[str, dict[str, Figure]]], note: str) -> Table:
    cells = [(label, list(figures.values())) for label, figures in rows]
    return Table(key, AUDIT, title, ["Reader", *rows[0][1]], cells, "rates" if "rates" in key else "bars", note)


def _count(groups: list[_Group], wanted: Callable[[Outcome], object]) -> Figure:
    return count(group.studies for group in groups if wanted(group.outcome))


def _counts(groups: list[_Group]) -> dict[str, Figure]:
    figures = {one.capitalize(): count(g.studies for g in groups if g.outcome.verdict is one) for one in _VERDICTS}
    return {"Total": _count(groups, lambda _: True), **figures}


def _rates(groups: list[_Group], indication: Indication) -> dict[str, Figure]:
    episodes, tp, fp, fn, tn, *_ = _counts(groups).values()
    positive = POSITIVE[indication]
    called = [group for group in groups if group.outcome.category in positive]
    settled = [group for group in called if group.outcome.verdict not in (*_NOT_KNOWN, Verdict.SAME_CANCER)]
    ppv1 = rate(_count(settled, lambda o: o.cancer_call in positive), _count(settled, lambda _: True))
    advised = _count(groups, lambda o: o.advice_found_cancer is not None)
    malignant = count(group.studies for group in groups for _ in range(group.outcome.malignant_biopsies))
    biopsies = sum(group.outcome.biopsies * len(group.studies) for group in groups)
    return {
        "Cancers per 1,000": rate(tp, episodes, 1000),
        "Abnormal reads": rate(_count(called, lambda _: True), episodes),
        **({"PPV1": ppv1} if indication is Indication.SCREENING else {}),
        "PPV2": rate(_count(groups, lambda o: o.advice_found_cancer), advised),
        "PPV3": rate(malignant, Figure(biopsies)),
        "Sensitivity": rate(tp, Figure(tp.count + fn.count)),
        "Specificity": rate(tn, Figure(tn.count + fp.count)),
    }


def _recalls(screens: list[_Group]) -> Table:
    """A screening 0 stays positive, so only this table shows a work-up that cleared a cancer."""

    def cells(groups: list[_Group]) -> dict[str, Figure]:
        others = [group for group in groups if not group.outcome.cleared_a_cancer]
        return {
            "Total": _count(groups, lambda _: True),
            "Category 1-2": _count(others, lambda o: o.work_up in NEGATIVE_OR_BENIGN),
            "Category 3": _count(others, lambda o: o.work_up == Category.PROBABLY_BENIGN),
            "Missed a cancer": _count(groups, lambda o: o.cleared_a_cancer),
            "Category 4-5": _count(others, lambda o: o.work_up in SUSPICIOUS),
            "No work-up": _count(others, lambda o: o.work_up is None),
        }

    recalled = _by_reader([group for group in screens if group.outcome.category == Category.INCOMPLETE])
    note = (
        f"Screenings of category 0, by their reader and by what the work-up within {WORK_UP_DAYS} days said. "
        "Missed a cancer: it said 1, 2 or 3 of a breast that had one."
    )
    return _table("recalls", "Screening: work-ups", [(reader, cells(theirs)) for reader, theirs in recalled], note)


def _left_out(groups: list[_Group], work_ups: Sequence[Exam]) -> Table:
    studies = [(group.outcome.left_out or "", group.indication, group.studies) for group in groups]
    studies += [(WORK_UP, exam.indication, [exam.study]) for exam in work_ups]
    rows = []
    for why in (*LeftOut, WORK_UP):
        mine = [(indication, ids) for reason, indication, ids in studies if reason == why]
        split = [count(ids for indication, ids in mine if indication == one) for one in (*Indication, None)]
        rows.append((str(why), [count(ids for _, ids in mine), *split]))
    note = "The exams that begin no audited episode. A work-up counts with the exam that asked for it, at that date."
    return Table(
        "left_out", AUDIT, "Left out", ["Why", "Total", "Screening", "Diagnostic", "Not stated"], rows, note=note
    )


def _by_category(groups: list[_Group]) -> Table:
    rows: list[tuple[str, list[Cell]]] = []
    for category, (least, most) in STATED_RANGES.items():
        mine = [group for group in groups if group.outcome.category == category]
        cancers = rate(_count(mine, _bears_a_cancer), _count(mine, _is_settled))
        verdict = ""
        if cancers.estimate:
            _, low, high = cancers.estimate
            verdict = "above the range" if low > most else "below the range" if high < least else "consistent"
        pending = _count(mine, lambda o: o.verdict is Verdict.PENDING)
        unknown = _count(mine, lambda o: o.verdict is Verdict.UNKNOWN)
        rows.append((category, [cancers, Category(category).likelihood, verdict, pending, unknown]))
    note = (
        "By the episode's category, and the cancers of the breast that was given it. It is above or below only if the "
        "whole interval is. A cancer is known sooner than its absence, so rates run high while many are pending."
    )
    columns = ["Category", "Cancer rate", "Stated range", "Verdict", "Pending", "Unknown"]
    return Table("cancer_by_category", AUDIT, "Cancer rate by category", columns, rows, "ranges", note)


def _is_settled(outcome: Outcome) -> bool:
    """An episode whose cancer counts for an earlier one still shows what its category is worth, if it found it."""
    if outcome.verdict is Verdict.SAME_CANCER:
        return bool(outcome.advice_found_cancer)
    return outcome.verdict not in _NOT_KNOWN


def _bears_a_cancer(outcome: Outcome) -> bool:
    alike = (band for band in (NEGATIVE_OR_BENIGN, SUSPICIOUS) if outcome.category in band)
    return _is_settled(outcome) and outcome.cancer_call in next(alike, {outcome.category})
