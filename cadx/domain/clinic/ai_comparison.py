"""The AI against readers and against outcomes. Model versions are never pooled."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from cadx.domain.categories import NEGATIVE_OR_BENIGN, SUSPICIOUS, Category
from cadx.domain.clinic.cancers import Cancer
from cadx.domain.clinic.episodes import LeftOut
from cadx.domain.clinic.figures import Figure, Table, count, rate, tally
from cadx.domain.clinic.judging import Episodes
from cadx.domain.clinic.outcomes import Exam, grouped
from cadx.domain.clinic.verdicts import Judged, Verdict
from cadx.domain.suggestion import CLASSES

_SECTION = "The AI"
# The AI's class that answers to each of a reader's categories. It has none for 0 and 6.
_CLASS: dict[str, str] = {
    **dict.fromkeys(NEGATIVE_OR_BENIGN, "2"),
    Category.PROBABLY_BENIGN: "3",
    **dict.fromkeys(SUSPICIOUS, "4/5"),
}
_SCOPE = "Exams of category 1 to 5 that the AI saw. Its finding no lesion counts as class 2. "
_HAS_CANCER = {
    Verdict.TRUE_POSITIVE: True,
    Verdict.FALSE_NEGATIVE: True,
    Verdict.FALSE_POSITIVE: False,
    Verdict.TRUE_NEGATIVE: False,
}


class _Group(NamedTuple):
    model: str
    scanner: str
    ai: str
    reader: str
    # The reader's class before seeing the AI, where that was recorded.
    first: str | None
    # None where the exam does not stand for an episode whose outcome is known.
    cancer: bool | None
    # Whether the reader called the cancer's breast 4 or 5.
    caught: bool
    studies: list[int]


def _seen(episodes: Sequence[Judged]) -> Iterator[tuple[Exam, bool | None, bool]]:
    """Yield each exam that the AI saw. An episode's first one stands for its outcome, so a cancer counts once."""
    stood_for: set[Cancer] = set()
    for episode in episodes:
        cancer = _HAS_CANCER.get(episode.outcome.verdict)
        for exam, _, calls in episode.assessments if episode.outcome.left_out is not LeftOut.BLOCKED else ():
            if exam.ai_category and exam.category in _CLASS:
                cancers = {one for one, side, _ in episode.cancers if side in calls}
                caught = all(calls[side] in SUSPICIOUS for _, side, _ in episode.cancers if side in calls)
                yield exam, None if cancer and cancers <= stood_for else cancer, caught
                stood_for |= cancers
                cancer = None


def tables(episodes: Episodes) -> Iterator[Table]:
    facts = attrgetter("ai_model", "scanner", "ai_category", "category", "first_category")
    tallied: dict[tuple[Any, bool | None, bool], list[int]] = defaultdict(list)
    for outcome, exams in episodes.plain:
        seen = [exam for exam in exams if exam.ai_category]
        for alike, studies in tally(map(facts, seen), map(attrgetter("study"), seen)).items():
            tallied[alike, _HAS_CANCER.get(outcome.verdict), False] += studies
    for exam, cancer, caught in _seen(episodes.others):
        tallied[facts(exam), cancer, caught].append(exam.study)
    groups = [
        _Group(
            model or "unknown",
            scanner,
            # A lesion that the AI did not find is a miss, and must not drop out of its sensitivity.
            ai if ai in CLASSES else "2",
            _CLASS[final],
            first and _CLASS.get(first, first),
            cancer,
            caught,
            ids,
        )
        for ((model, scanner, ai, final, first), cancer, caught), ids in tallied.items()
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
    note = (
        _SCOPE + "Positive is 4 or 5 for both, with one exam for each episode whose outcome the audit knows. "
        "The reader is judged by breast, and the AI by its class for the whole exam."
    )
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
        _share(cancers, lambda g: g.caught),
        _share(others, lambda g: g.reader != "4/5"),
    ]
