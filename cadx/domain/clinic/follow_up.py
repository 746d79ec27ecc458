"""What a patient still waits for, and what people note about it."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology, Records

# A follow-up is due from so many days before its date.
_NOTICE_DAYS = 31
# The category of a note that is only history, and answers no assessment.
EARLIER = "earlier"
# The category of a note that was made before its study was moved to this patient. It answers no assessment.
ANOTHER_PATIENT = "another patient"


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
    # The result that asked for the follow-up was removed, so this note stands for it.
    LAPSED = "lapsed"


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
    # Empty where there is no lesion. One that was opened by hand, or has lapsed, has its name within the study.
    track: str
    category: str
    due: date
    about: str
    awaited: str
    # What in the records answers it, earliest first.
    endings: Sequence[Ending] = ()
    # The result that asks for it.
    result: Pathology | None = None
    # What has changed about the result since it was entered, for one that goes by its lesion and not by that result.
    since_found: str = ""
    # False where its track is no lesion's.
    from_records: bool = True

    @property
    def assessment(self) -> str:
        """What a note on it answers."""
        return self.result.result if self.result else self.category + self.since_found

    @property
    def id(self) -> str:
        if self.result:
            return f"{self.kind}-result-{self.result.id}"
        return "-".join(filter(None, [self.kind, str(self.study), self.track]))

    def note(self, action: Action, text: str, author: str, at: datetime, day: date | None = None) -> Note:
        if self.result:
            return Note(None, self.kind, "", self.assessment, action, text, author, at, day, self.result.id)
        return Note(self.study, self.kind, self.track, self.assessment, action, text, author, at, day)

    def shows(self, note: Note) -> bool:
        """Tell whether one of the patient's notes is about this. Notes stay with a lesion from exam to exam."""
        if note.kind != self.kind or note.result != (self.result.id if self.result else None):
            return False
        follows_a_lesion = self.track and self.from_records
        return bool(self.result or (note.track == self.track and (follows_a_lesion or note.study == self.study)))

    def is_answered_by(self, note: Note) -> bool:
        """Tell whether a note that it shows was made on this very assessment, and not on an earlier one."""
        return note.category == self.assessment and (bool(self.result) or note.study == self.study)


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


class Withdrawn(NamedTuple):
    """A report as it stood before it was withdrawn."""

    exam: Exam
    lesions: Sequence[LesionRow]
    day: date


class History(NamedTuple):
    """All that follow-ups are worked out from. It must hold every exam of each patient in it."""

    records: Records
    # By patient, oldest first.
    notes: Mapping[int, Sequence[Note]]
    withdrawn: Sequence[Withdrawn] = ()
    # The benign results that a row of the pathology inbox may overturn, each with that row. They close nothing.
    questioned: Mapping[int, int] = {}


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
