"""What a patient still waits for, and what people note about it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from cadx.domain.categories import NEGATIVE_OR_BENIGN, Category
from cadx.domain.clinic.outcomes import MALIGNANT, Exam, LesionRow, Pathology, Records, grouped
from cadx.domain.dates import add_months
from cadx.domain.lesion import RECHECK_MONTHS, next_recheck

_BOTH = ("left", "right")
_INCOMPLETE, _PROBABLY_BENIGN, _PROVEN = Category.INCOMPLETE, Category.PROBABLY_BENIGN, Category.PROVEN
_Sighting = tuple[Exam, LesionRow]
# A follow-up is due from so many days before its date.
_NOTICE_DAYS = 31


class Kind(StrEnum):
    MALIGNANT = "malignant"
    SUSPICIOUS = "suspicious"
    DISCORDANT = "discordant"
    HIGH_RISK = "high-risk"
    INADEQUATE = "inadequate"
    BIOPSY = "biopsy"
    INCOMPLETE = "incomplete"
    RECHECK = "recheck"
    MANUAL = "manual"


class Action(StrEnum):
    OPENED = "opened"
    CONTACT = "contact"
    BOOKED = "booked"
    PATIENT_LETTER = "letter to the patient"
    REFERRER_LETTER = "letter to the referrer"
    CLOSED = "closed"
    REOPENED = "reopened"


class Note(NamedTuple):
    """Something that a person did about a follow-up. It belongs to a study or to a result."""

    study: int | None
    kind: str
    track: str
    # The assessment that it answers: the category, or the result.
    category: str
    action: str
    text: str
    author: str
    at: datetime
    # When it is due or booked. For a reopening, the day of the latest evidence that was set aside.
    day: date | None = None
    result: int | None = None


class Ending(NamedTuple):
    """An exam or a result that answers a follow-up."""

    day: date
    by: str


class FollowUp(NamedTuple):
    kind: Kind
    # The exam that asks for it, or the one that led to its result. 0 if the patient has no such exam.
    study: int
    patient: int
    # Empty where there is no lesion. One that was opened by hand has its number within the study.
    track: str
    category: str
    due: date
    about: str
    awaited: str
    # What in the records answers it, earliest first.
    endings: Sequence[Ending] = ()
    # The result that asks for it.
    result: Pathology | None = None

    @property
    def id(self) -> str:
        if self.result:
            return f"{self.kind}-result-{self.result.id}"
        return "-".join(filter(None, [self.kind, str(self.study), self.track]))

    def note(self, action: Action, text: str, author: str, at: datetime, day: date | None = None) -> Note:
        if self.result:
            return Note(None, self.kind, "", self.result.result, action, text, author, at, day, self.result.id)
        return Note(self.study, self.kind, self.track, self.category, action, text, author, at, day)

    def shows(self, note: Note) -> bool:
        """Tell whether one of the patient's notes is about this. Notes stay with a lesion from exam to exam."""
        if note.kind != self.kind or note.result != (self.result.id if self.result else None):
            return False
        follows_a_lesion = self.track and self.kind is not Kind.MANUAL
        return bool(self.result or (note.track == self.track and (follows_a_lesion or note.study == self.study)))

    def is_answered_by(self, note: Note) -> bool:
        """Tell whether a note that it shows was made on this very assessment, and not on an earlier one."""
        if self.result:
            return note.category == self.result.result
        return (note.study, note.category) == (self.study, self.category)


class Closing(NamedTuple):
    day: date
    # What closed it, or the reason that a person gave.
    why: str
    # Empty where the records closed it.
    author: str = ""


class Standing(NamedTuple):
    """A follow-up with what its notes make of it."""

    follow_up: FollowUp
    notes: Sequence[Note] = ()
    closing: Closing | None = None
    booked: date | None = None
    # Whether its study's patient is in doubt.
    blocked: bool = False

    @property
    def about(self) -> str:
        return f"{self.follow_up.about} (patient in doubt)" if self.blocked else self.follow_up.about

    def state(self, today: date) -> str:
        if self.closing:
            return "closed"
        if self.booked and self.booked >= today:
            return "booked"
        days = (self.follow_up.due - today).days
        return "overdue" if days < 0 else "due" if days <= _NOTICE_DAYS else "upcoming"

    def is_due(self, today: date) -> bool:
        return self.state(today) in ("due", "overdue")

    def last(self, action: Action, since: Action | None = None) -> Note | None:
        """Find the latest note of a sort that was made on this assessment, and after any of another sort."""
        own = (note for note in reversed(self.notes) if self.follow_up.is_answered_by(note))
        latest = next((note for note in own if note.action in (action, since)), None)
        return latest if latest and latest.action == action else None


class History(NamedTuple):
    """All that follow-ups are worked out from. It must hold every exam of each patient in it."""

    records: Records
    # By patient, oldest first.
    notes: Mapping[int, Sequence[Note]]


def standing(follow_up: FollowUp, notes: Sequence[Note], blocked: bool) -> Standing:
    """Apply a patient's notes to a follow-up.

    A closing answers one assessment, so a later exam or an addendum that asks anew is open. After a reopening, only
    evidence that is newer than what was set aside ends it.
    """
    shown = [note for note in notes if follow_up.shows(note)]
    closing, booked, set_aside = None, None, date.min
    for note in filter(follow_up.is_answered_by, shown):
        if note.action == Action.CLOSED:
            closing = Closing(note.at.astimezone().date(), note.text, note.author)
        elif note.action == Action.REOPENED:
            closing, set_aside = None, max(set_aside, note.day or date.min)
        elif note.action == Action.BOOKED:
            booked = note.day
    closing = closing or next((Closing(*ending) for ending in follow_up.endings if ending.day > set_aside), None)
    return Standing(follow_up, shown, closing, booked, blocked)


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
