"""Who is still waiting for something. Follow-ups are worked out from the records each time, so none can go stale."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.categories import NEGATIVE_OR_BENIGN, Category
from cadx.domain.clinic.outcomes import MALIGNANT, Exam, LesionRow, Pathology, Records, grouped
from cadx.domain.dates import add_months
from cadx.domain.lesion import RECHECK_MONTHS, next_recheck

_BOTH = ("left", "right")
# Looked up once, since the loops below run over every exam of the clinic.
_INCOMPLETE, _PROBABLY_BENIGN, _PROVEN = Category.INCOMPLETE, Category.PROBABLY_BENIGN, Category.PROVEN
_Sighting = tuple[Exam, LesionRow]


class Kind(StrEnum):
    BIOPSY = "biopsy"
    DISCORDANT = "discordant"
    INCOMPLETE = "incomplete"
    RECHECK = "recheck"


class FollowUp(NamedTuple):
    kind: Kind
    # The latest exam that asks for it.
    study: int
    patient: int
    # Empty for an incomplete exam with no lesion.
    track: str
    category: str
    due: date
    about: str
    awaited: str

    @property
    def id(self) -> str:
        return "-".join(filter(None, [self.kind, str(self.study), self.track]))

    def state(self, today: date) -> str:
        return "overdue" if self.due < today else "due" if (self.due - today).days <= 31 else "upcoming"


class Note(NamedTuple):
    """A contact, a closing or a reopening."""

    study: int
    kind: str
    track: str
    category: str
    action: str
    text: str
    author: str
    at: datetime


def is_closed(follow_up: FollowUp, notes: Sequence[Note]) -> bool:
    """Tell whether any of a patient's notes have closed a follow-up.

    A closing answers one assessment. A later exam or an addendum that asks anew opens the follow-up again.
    """
    asked = (follow_up.kind, follow_up.track, follow_up.study, follow_up.category)
    own = (note for note in notes if (note.kind, note.track, note.study, note.category) == asked)
    acts = [note.action for note in own if note.action != "contact"]
    return acts[-1:] == ["closed"]


def outstanding(records: Records) -> list[FollowUp]:
    """List the follow-ups, soonest due first. The records must hold every exam of each patient in them."""
    lesions = grouped(records.lesions, attrgetter("study"))
    results = grouped(records.pathology, attrgetter("patient", "track"))
    found: list[FollowUp] = []
    for patient, exams in grouped(records.exams, attrgetter("patient")).items():
        exams.sort(key=attrgetter("date", "study"))
        tracks: dict[str, list[_Sighting]] = {}
        for exam in exams:
            for lesion in lesions.get(exam.study, ()):
                tracks.setdefault(lesion.track, []).append((exam, lesion))
            if exam.category == _INCOMPLETE and exam.study not in lesions:
                found += _work_up_awaited(exam, exams, lesions)
        for track, history in tracks.items():
            only = history[0][1]
            if (
                len(history) == 1
                and only.category in NEGATIVE_OR_BENIGN
                and not (only.biopsy_advised or only.recheck_on)
            ):
                continue
            tissue = results.get((patient, track), [])
            if history[-1][1].category != _PROVEN and not (tissue and any(r.result in MALIGNANT for r in tissue)):
                found += _tissue_awaited(history, tissue)
                found += _imaging_awaited(history, tissue, exams, lesions)
    return sorted(found, key=attrgetter("due", "study", "about", "kind"))


def _work_up_awaited(exam: Exam, exams: list[Exam], lesions: dict[int, list[LesionRow]]) -> Iterator[FollowUp]:
    """Yield what an incomplete exam with no lesion awaits. An exam of a breast does not answer one of the axilla."""
    about = "the axilla"
    if exam.examined != "neither":
        sides = [side for side in _BOTH if exam.examined in (None, "unstated", side)]
        if not (waiting := [side for side in sides if not _assessed_since(exam, side, exams, lesions)]):
            return
        about = "both breasts" if len(waiting) > 1 else f"{waiting[0]} breast"
    due = add_months(exam.date, 1)
    yield FollowUp(Kind.INCOMPLETE, exam.study, exam.patient, "", exam.category, due, about, "further imaging")


def _asked_by(sighting: _Sighting, kind: Kind, due: date, awaited: str) -> FollowUp:
    exam, lesion = sighting
    return FollowUp(kind, exam.study, exam.patient, lesion.track, lesion.category, due, lesion.name, awaited)


def _tissue_awaited(history: list[_Sighting], tissue: list[Pathology]) -> Iterator[FollowUp]:
    """Yield the biopsy that a lesion still awaits, if any.

    Only pathology of this very lesion answers. A later, milder opinion of it is no tissue diagnosis.
    """
    asking = [(exam, lesion) for exam, lesion in history if lesion.needs_tissue]
    if not asking:
        return
    answered = max((result.date for result in tissue), default=date.min)
    if unanswered := [sighting for sighting in asking if sighting[0].date > answered]:
        latest = history[-1][1]
        since = "" if latest.needs_tissue else f" (since called category {latest.category})"
        yield _asked_by(unanswered[-1], Kind.BIOPSY, add_months(unanswered[0][0].date, 1), f"pathology{since}")
    elif alarming := [sighting for sighting in asking if Category(sighting[1].category).likely_malignant]:
        after = [result for result in tissue if result.date >= alarming[-1][0].date]
        if len({result.date for result in after}) == 1:
            awaited = f"repeat biopsy or excision ({after[0].result} on {answered})"
            yield _asked_by(alarming[-1], Kind.DISCORDANT, add_months(answered, 1), awaited)


def _imaging_awaited(
    history: list[_Sighting], tissue: list[Pathology], exams: list[Exam], lesions: dict[int, list[LesionRow]]
) -> Iterator[FollowUp]:
    exam, lesion = history[-1]
    if (
        (lesion.category not in (_INCOMPLETE, _PROBABLY_BENIGN) and not lesion.recheck_on)
        or lesion.biopsy_advised
        or any(r.date >= exam.date for r in tissue)
    ):
        return
    later = [_assessed_since(exam, side, exams, lesions) for side in ((lesion.side,) if lesion.side else _BOTH)]
    if not lesion.in_breast:
        # An exam of the breast says nothing of a node outside it. Only a report that links the node does.
        later = [[]]
    if lesion.category == _INCOMPLETE:
        if not all(later):
            soon = lesion.recheck_on or add_months(exam.date, 1)
            yield _asked_by(history[-1], Kind.INCOMPLETE, soon, "further imaging")
        return
    # A later exam that finds nothing in the breast ends it. One that finds other lesions may not have seen this one.
    if all(any(not seen for seen in visits) for visits in later):
        return
    first = exam
    for earlier, as_then in reversed(history):
        if as_then.category != _PROBABLY_BENIGN:
            break
        first = earlier
    months = next_recheck(first.date, exam.date)
    if due := lesion.recheck_on or (add_months(first.date, months) if months else None):
        named = [f"{months}-month " for months in RECHECK_MONTHS if add_months(first.date, months) == due]
        hint = " (a later exam does not link this lesion)" if any(later) else ""
        yield _asked_by(history[-1], Kind.RECHECK, due, f"{''.join(named)}recheck{hint}")


def _assessed_since(
    exam: Exam, side: str, exams: list[Exam], lesions: dict[int, list[LesionRow]]
) -> list[list[LesionRow]]:
    """For each later exam that reached a verdict on this breast, the lesions that it found there."""
    visits = []
    for later in exams[exams.index(exam) + 1 :]:
        if later.examined in (None, side) and (later.category != _INCOMPLETE or later.study in lesions):
            seen = [
                lesion for lesion in lesions.get(later.study, ()) if lesion.side in (None, side) and lesion.in_breast
            ]
            if all(lesion.category != _INCOMPLETE for lesion in seen):
                visits.append(seen)
    return visits
