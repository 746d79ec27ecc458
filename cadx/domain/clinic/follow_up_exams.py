"""The follow-ups that reports ask for: a biopsy, more imaging or a recheck."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from functools import lru_cache
from itertools import pairwise

from cadx.domain.categories import NEGATIVE_OR_BENIGN, SUSPICIOUS, Category, Management
from cadx.domain.clinic.follow_up import Ending, FollowUp, Kind
from cadx.domain.clinic.follow_up_results import ending_by, endings_by_category_6
from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology, Result
from cadx.domain.clinic.timeline import Sighting, Timeline
from cadx.domain.dates import add_months
from cadx.domain.lesion import RECHECK_MONTHS, next_recheck

_BOTH = ("left", "right")
# Looked up once, since the loops below run over every exam of the clinic.
_INCOMPLETE, _PROBABLY_BENIGN = Category.INCOMPLETE, Category.PROBABLY_BENIGN
_WATCHED = frozenset({_INCOMPLETE, _PROBABLY_BENIGN})
_CATEGORY_ASKS: dict[str, Kind] = {
    _INCOMPLETE: Kind.INCOMPLETE,
    _PROBABLY_BENIGN: Kind.RECHECK,
    **dict.fromkeys(SUSPICIOUS, Kind.BIOPSY),
}
_ADVICE_ASKS: dict[str | None, Kind] = {Management.MORE_IMAGING: Kind.INCOMPLETE, Management.RECHECK: Kind.RECHECK}
# In how many months each is due, and what it awaits.
_FIRST_ASKED = {
    Kind.BIOPSY: (1, "pathology"),
    Kind.INCOMPLETE: (1, "further imaging"),
    Kind.RECHECK: (RECHECK_MONTHS[0], f"{RECHECK_MONTHS[0]}-month recheck"),
}


def _asked_of_exam(exam: Exam) -> Kind | None:
    return Kind.BIOPSY if exam.biopsy_advised else _CATEGORY_ASKS.get(exam.category) or _ADVICE_ASKS.get(exam.advice)


def _asked_of_lesion(lesion: LesionRow) -> Kind | None:
    if lesion.biopsy_advised:
        return Kind.BIOPSY
    return _CATEGORY_ASKS.get(lesion.category) or (Kind.RECHECK if lesion.recheck_on else None)


def of_lesion(timeline: Timeline, history: Sequence[Sighting], results: Sequence[Pathology]) -> Iterator[FollowUp]:
    """Yield what each report of a lesion asked for. `results` are the lesion's own, earliest first."""
    for sighting in history:
        lesion = sighting.lesion
        if lesion.needs_tissue:
            yield _biopsy(timeline, sighting, history, results)
        if (lesion.category in _WATCHED or lesion.recheck_on) and not lesion.biopsy_advised:
            yield from _imaging(timeline, sighting, history, results)


def of_exam(timeline: Timeline, exam: Exam, results: Sequence[Pathology]) -> FollowUp | None:
    """Give what an exam asks for where none of its lesions does, as when it has none. `results` are all hers."""
    kind = _asked_of_exam(exam)
    if not kind or any(map(_asked_of_lesion, timeline.lesions_of(exam))):
        return None
    sides = [side for side in _BOTH if exam.examined in (None, "unstated", side)]
    if kind is Kind.BIOPSY:
        own = [result for result in results if [result.side] == sides and result.date >= exam.date]
        doubted = Result.BENIGN if Category(exam.category).likely_malignant else None
        endings = [ending_by(result) for result in own if result.result != doubted]
    else:
        later = timeline.after(exam)
        if not (endings := _endings_by_exams(timeline, later, sides, _has_assessed)):
            sides = [side for side in sides if not any(_has_assessed(timeline, other, side) for other in later)]
    about = "both breasts" if len(sides) > 1 else f"{sides[0]} breast" if sides else "the axilla"
    return _as_first_asked(kind, exam, "", exam.category, about, endings)


def taken_back(timeline: Timeline, exam: Exam, results: Sequence[Pathology]) -> Iterator[FollowUp]:
    """Yield what earlier versions of a report asked for and the last does not, each ended by its addendum."""
    lesions = timeline.lesions_of(exam)
    now = [(_asked_of_lesion(lesion), lesion) for lesion in lesions]
    now += [(Kind.RECHECK, lesion) for lesion in lesions if lesion.recheck_on]
    tracks, found = {lesion.track for lesion in lesions}, {}
    for version, addendum in pairwise(json.loads(exam.history or "[]")):
        day = datetime.fromisoformat(addendum["signed_at"]).astimezone().date()
        ending = Ending(day, f"the addendum of {day}, category {addendum['category']}")
        whole = ["", None, version["category"], version["biopsy_advised"]]
        for number, (track, side, category, advised) in enumerate(version["lesions"] or [whole], 1):
            then = LesionRow(exam.study, number, track, category, advised, side)
            kind = _asked_of_lesion(then)
            # A lesion that an addendum links to a prior, or enters again, has another track.
            same = (asked for asked, one in now if one.track == track or (track not in tracks and one.side == side))
            if kind and kind not in (same if track else [_asked_of_exam(exam)]):
                own = [ending_by(one) for one in results if one.track == track and one.date >= exam.date]
                about = then.name if track else "the exam"
                found[kind, track] = _as_first_asked(kind, exam, track, category, about, sorted([ending, *own]))
    yield from found.values()


def _as_first_asked(kind: Kind, exam: Exam, track: str, category: str, about: str, endings: list[Ending]) -> FollowUp:
    months, awaited = _FIRST_ASKED[kind]
    due = add_months(exam.date, months)
    return FollowUp(kind, exam.study, exam.patient, track, category, due, about, awaited, endings)


def _asked_by(sighting: Sighting, kind: Kind, due: date, awaited: str, endings: list[Ending]) -> FollowUp:
    exam, lesion = sighting
    endings.sort()
    return FollowUp(kind, exam.study, exam.patient, lesion.track, lesion.category, due, lesion.name, awaited, endings)


def _biopsy(
    timeline: Timeline, sighting: Sighting, history: Sequence[Sighting], results: Sequence[Pathology]
) -> FollowUp:
    """Only pathology of this very lesion answers. A later, milder opinion of it is no tissue diagnosis."""
    exam = sighting.exam
    endings = [ending_by(result) for result in results if result.date >= exam.date]
    if len(history) == 1:
        return _asked_by(sighting, Kind.BIOPSY, add_months(exam.date, 1), "pathology", endings)
    endings += endings_by_category_6(timeline, exam, history)
    asking = [other for other, lesion in history if lesion.needs_tissue]
    endings += [
        Ending(other.date, f"the exam of {other.date}, which asks for the biopsy again")
        for other in asking
        if timeline.may_take_over(other, exam)
    ]
    # Asking again does not put it off.
    answered = max((result.date for result in results if result.date < exam.date), default=date.min)
    first = min((other.date for other in asking if other.date > answered), default=exam.date)
    last, as_last = history[-1]
    milder = not as_last.needs_tissue and timeline.is_after(last, exam)
    awaited = f"pathology (since called category {as_last.category})" if milder else "pathology"
    return _asked_by(sighting, Kind.BIOPSY, add_months(first, 1), awaited, endings)


def _imaging(
    timeline: Timeline, sighting: Sighting, history: Sequence[Sighting], results: Sequence[Pathology]
) -> Iterator[FollowUp]:
    exam, lesion = sighting
    endings = [ending_by(one) for one in results if one.date >= exam.date and one.result != Result.INADEQUATE]
    endings += [
        Ending(other.exam.date, f"the exam of {other.exam.date}, which calls it category {other.lesion.category}")
        for other in history
        if other is not sighting and _replaces(timeline, other, sighting)
    ]
    # An exam of the breast says nothing of a node outside it. Only a report that links the node does.
    later = timeline.after(exam) if lesion.in_breast else []
    sides = (lesion.side,) if lesion.side else _BOTH
    if lesion.category == _INCOMPLETE:
        endings += _endings_by_exams(timeline, later, sides, _has_assessed)
        due = lesion.recheck_on or add_months(exam.date, 1)
        yield _asked_by(sighting, Kind.INCOMPLETE, due, "further imaging", endings)
    elif recheck := _recheck(_first_watched(timeline, sighting, history), exam.date, lesion.recheck_on):
        due, awaited = recheck
        # An exam that finds other lesions in the breast may not have seen this one.
        endings += _endings_by_exams(timeline, later, sides, _finds_nothing)
        if not endings and any(_has_assessed(timeline, other, side) for other in later for side in sides):
            awaited += " (a later exam does not link this lesion)"
        yield _asked_by(sighting, Kind.RECHECK, due, awaited, endings)


def _replaces(timeline: Timeline, later: Sighting, earlier: Sighting) -> bool:
    """Within one day, a report that says the same of a lesion stands for the other, whichever came first."""
    said = {(exam.date, lesion.category, lesion.recheck_on) for exam, lesion in (later, earlier)}
    return (timeline.may_take_over if len(said) == 1 else timeline.is_after)(later.exam, earlier.exam)


@lru_cache(maxsize=8192)
def _recheck(first: date, latest: date, advised: date | None) -> tuple[date, str] | None:
    """Give the day and the name of a lesion's next recheck, or None once its 24 months are over."""
    months = next_recheck(first, latest)
    if not (due := advised or (add_months(first, months) if months else None)):
        return None
    return due, "".join(f"{months}-month " for months in RECHECK_MONTHS if add_months(first, months) == due) + "recheck"


def _first_watched(timeline: Timeline, sighting: Sighting, history: Sequence[Sighting]) -> date:
    """Give the day from which a lesion has been category 3 without a break."""
    first = sighting.exam
    if len(history) > 1 and sighting.lesion.category == _PROBABLY_BENIGN:
        for earlier, as_then in reversed(history):
            if earlier.dated and timeline.may_take_over(sighting.exam, earlier):
                if as_then.category != _PROBABLY_BENIGN:
                    break
                first = earlier
    return first.date


def _endings_by_exams(
    timeline: Timeline, exams: Sequence[Exam], sides: Sequence[str], answers: Callable[[Timeline, Exam, str], bool]
) -> list[Ending]:
    """List the exams that answer for one of the sides, from the one by which each side has been answered."""
    endings, waiting = [], set(sides)
    for later in exams:
        if answered := [side for side in sides if answers(timeline, later, side)]:
            waiting.difference_update(answered)
            if not waiting:
                breasts = "both breasts" if later.examined is None else f"the {later.examined} breast"
                endings.append(Ending(later.date, f"the exam of {breasts} on {later.date}, category {later.category}"))
    return endings


def _seen_in(timeline: Timeline, exam: Exam, side: str) -> list[LesionRow]:
    return [lesion for lesion in timeline.lesions_of(exam) if lesion.side in (None, side) and lesion.in_breast]


def _has_assessed(timeline: Timeline, exam: Exam, side: str) -> bool:
    """Tell whether an exam reached a verdict on a breast."""
    if exam.examined not in (None, side) or (exam.category == _INCOMPLETE and not timeline.lesions_of(exam)):
        return False
    return all(lesion.category != _INCOMPLETE for lesion in _seen_in(timeline, exam, side))


def _finds_nothing(timeline: Timeline, exam: Exam, side: str) -> bool:
    is_explained = bool(timeline.lesions_of(exam)) or exam.category in NEGATIVE_OR_BENIGN
    return is_explained and exam.examined in (None, side) and not _seen_in(timeline, exam, side)
