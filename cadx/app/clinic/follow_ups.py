"""Open follow-ups, and what people note about them."""

from collections import defaultdict
from typing import Literal, NamedTuple

from cadx.app.clinic.bulk import collector_paused
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.clinic.follow_up import FollowUp, Note, is_closed, outstanding
from cadx.domain.clinic.outcomes import Records, StudySummary
from cadx.domain.dates import now
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError
from cadx.storage.records import follow_up_notes, outcomes, studies

LONGEST_NOTE = 10_000
Action = Literal["contact", "closed", "reopened"]


class Entry(NamedTuple):
    follow_up: FollowUp
    case: StudySummary
    notes: list[Note]
    # By a person. One whose result has arrived is not listed at all.
    closed: bool


@collector_paused()
def list_follow_ups(session: Session, *, closed: bool = False) -> list[Entry]:
    """List the open follow-ups, or those closed by hand, soonest due first."""
    session.require(Right.FOLLOW_UP)
    with session.store.database.read():
        return [entry for entry in _entries(session, outcomes.ever_followed(session.store)) if entry.closed == closed]


def add_note(session: Session, follow_up_id: str, text: str, action: Action = "contact") -> None:
    """Notes a contact, or closes or reopens the follow-up with the text as the reason."""
    user = session.require(Right.FOLLOW_UP)
    if not 0 < len(text := text.strip()) <= LONGEST_NOTE:
        raise BadInputError(f"A note or reason is needed, of at most {LONGEST_NOTE:,} characters.")
    with session.store.transaction():
        entry = _find(session, follow_up_id)
        if action == ("closed" if entry.closed else "reopened"):
            raise ConflictError(f"The follow-up is already {'closed' if entry.closed else 'open'}.")
        asked = entry.follow_up
        note = Note(asked.study, asked.kind, asked.track, asked.category, action, text, user.name, now())
        follow_up_notes.add(session.store, note)
        session.log(f"follow-up {'noted' if action == 'contact' else action}", asked.study, asked.kind)


def _find(session: Session, follow_up_id: str) -> Entry:
    study = [*follow_up_id.split("-"), ""][1]
    if study.isdecimal() and len(study) < 10:
        patient = studies.get(session.store, int(study)).patient_row_id
        for entry in _entries(session, outcomes.of_patient(session.store, patient)):
            if entry.follow_up.id == follow_up_id:
                return entry
    raise NotFoundError(f"There is no follow-up {follow_up_id}. Its result, or a later exam, may have arrived.")


def _entries(session: Session, records: Records) -> list[Entry]:
    waiting = outstanding(records)
    cases = outcomes.cases(session.store, (follow_up.study for follow_up in waiting))
    # Notes stay with a lesion from exam to exam.
    notes = defaultdict(list)
    for patient, note in follow_up_notes.with_patients(session.store):
        notes[patient, note.kind, note.track or note.study].append(note)
    entries = []
    for follow_up in waiting:
        hers = notes.get((follow_up.patient, follow_up.kind, follow_up.track or follow_up.study), [])
        entries.append(Entry(follow_up, cases[follow_up.study], hers, is_closed(follow_up, hers)))
    return entries
