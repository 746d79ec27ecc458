"""The AI against readers and against outcomes. Model versions are never pooled."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.categories import NEGATIVE_OR_BENIGN, SUSPICIOUS, Category
from cadx.domain.clinic.audit import Outcome
from cadx.domain.clinic.figures import Figure, Table, count, rate, tally
from cadx.domain.clinic.outcomes import Exam, grouped
from cadx.domain.suggestion import CLASSES

_SECTION = "The AI"
# The AI's class that answers to each of a reader's categories. It has none for 0 and 6.
_CLASS: dict[str, str] = {
    **dict.fromkeys(NEGATIVE_OR_BENIGN, "2"),
    Category.PROBABLY_BENIGN: "3",
    **dict.fromkeys(SUSPICIOUS, "4/5"),
}
_SCOPE = "Exams of category 1 to 5 that the AI saw. Its finding no lesion counts as class 2. "


class _Group(NamedTuple):
    model: str
    scanner: str
    ai: str
    reader: str
    # The reader's class before seeing the AI, where that was recorded.
    first: str | None
    cancer: bool | None
    studies: list[int]


def tables(exams: list[Exam], judged: list[Outcome]) -> Iterator[Table]:
    facts = attrgetter("ai_model", "scanner", "ai_category", "category", "first_category")
    seen = [(exam, outcome) for exam, outcome in zip(exams, judged, strict=True) if exam.ai_category]
    tallied = tally(((facts(exam), outcome.cancer) for exam, outcome in seen), (exam.study for exam, _ in seen))
    groups = [
        _Group(
            model or "unknown",
            scanner,
            # A lesion that the AI did not find is a miss, and must not drop out of its sensitivity.
            ai if ai in CLASSES else "2",
            _CLASS[final],
            first and _CLASS.get(first, first),
            cancer,
            ids,
        )
        for ((model, scanner, ai, final, first), cancer), ids in tallied.items()
        if final in _CLASS
    ]
    parts, classes = [], []
    for model, theirs in sorted(grouped(groups, attrgetter("model")).items()):
        parts.append((f"{model} · all scanners", theirs))
        scanners = grouped(theirs, attrgetter("scanner"))
        parts += [(f"{model} · {scanner or 'unknown scanner'}", scanners[scanner]) for scanner in sorted(scanners)]
        for said in CLASSES:
            called = [group for group in theirs if group.reader == said]
            figures = [count(group.studies for group in called if group.ai == ai) for ai in CLASSES]
            classes.append((f"{model} · reader {said.replace('2', '1/2')}", figures))

    columns = ["Model and reader's class", *(f"AI {name}" for name in CLASSES)]
    yield Table("ai_classes", _SECTION, "Classes side by side", columns, classes, note=_SCOPE.strip())
    columns = ["Model and scanner", "Same class", "AI higher", "AI lower", "Reader changed"]
    note = (
        _SCOPE + "A reader who saw the AI first is not independent of it. "
        "Reader changed: among exams read first, the signed class differs from the first one."
    )
    rows = [(label, _against_readers(theirs)) for label, theirs in parts]
    yield Table("ai_readers", _SECTION, "Against readers", columns, rows, "rates", note)
    columns = ["Model and scanner", "AI sensitivity", "AI specificity", "Reader sensitivity", "Reader specificity"]
    note = _SCOPE + "Positive is 4 or 5 for both. The truth is the audit's, and pending exams are left out."
    rows = [(label, _against_outcomes(theirs)) for label, theirs in parts]
    yield Table("ai_pathology", _SECTION, "Against pathology", columns, rows, "rates", note)


def _share(groups: list[_Group], wanted: Callable[[_Group], bool]) -> Figure:
    return rate(count(g.studies for g in groups if wanted(g)), count(g.studies for g in groups))


def _against_readers(groups: list[_Group]) -> list[Figure]:
    return [
        _share(groups, lambda g: g.ai == g.reader),
        _share(groups, lambda g: CLASSES.index(g.ai) > CLASSES.index(g.reader)),
        _share(groups, lambda g: CLASSES.index(g.ai) < CLASSES.index(g.reader)),
        _share([group for group in groups if group.first], lambda g: g.first != g.reader),
    ]


def _against_outcomes(groups: list[_Group]) -> list[Figure]:
    cancers, others = ([group for group in groups if group.cancer is truth] for truth in (True, False))
    return [
        _share(cancers, lambda g: g.ai == "4/5"),
        _share(others, lambda g: g.ai != "4/5"),
        _share(cancers, lambda g: g.reader == "4/5"),
        _share(others, lambda g: g.reader != "4/5"),
    ]
