"""List follow-ups, open one by hand, and note what is done about them."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from cadx.app.clinic.bulk import collector_paused
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.clinic.follow_up import Action, FollowUp, Kind, Note, Standing
from cadx.domain.clinic.follow_up_list import work_out
from cadx.domain.clinic.outcomes import StudySummary
from cadx.domain.dates import add_months, now
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError
from cadx.storage.records import accounts, follow_up_notes, follow_ups, outcomes, patients, studies
from cadx.storage.store import Store

LONGEST_NOTE = 10_000
# A day that is further off is a slip of the hand, which would put the follow-up out of sight.
_MOST_MONTHS_AHEAD = 36
_REMOVAL = "the removal of its result"
_LOGGED_AS = {Action.CONTACT: "noted"}


class Entry(NamedTuple):
    standing: Standing
    case: StudySummary

    @property
    def follow_up(self) -> FollowUp:
        return self.standing.follow_up

    @property
    def notes(self) -> Sequence[Note]:
        return self.standing.notes


@collector_paused()
def list_follow_ups(session: Session, *, closed: bool = False) -> list[Entry]:
    """List the open follow-ups, soonest due first, or the closed ones, latest closed first."""
    session.require(Right.FOLLOW_UP)
    with session.store.database.read():
        found = work_out(follow_ups.of_everyone(session.store), closed=closed)
        if closed:
            found.sort(key=lambda one: one.closing.day if one.closing else date.min, reverse=True)
        return _with_names(session.store, found)


def get_follow_up(session: Session, follow_up_id: str) -> Entry:
    session.require(Right.FOLLOW_UP)
    store = session.store
    with store.database.read():
        patient = _patient_in(store, follow_up_id)
        hers = work_out(follow_ups.of_patient(store, patient), closed=None) if patient else []
        if found := [one for one in hers if one.follow_up.id == follow_up_id]:
            return _with_names(store, found)[0]
    raise NotFoundError(f"There is no follow-up {follow_up_id[:80]}. `cadx follow-up list` gives their ids.")


def open_follow_up(session: Session, study_id: int, awaited: str, due: date) -> str:
    """Open a follow-up that no report or result asks for, and give its id. Only a person closes it."""
    session.require(Right.FOLLOW_UP)
    awaited = " ".join(_checked(awaited).split())
    with session.store.transaction():
        study = studies.get(session.store, study_id)
        _check_day(due, study.date)
        history = follow_ups.of_patient(session.store, study.patient_row_id)
        for other in (one.follow_up for one in work_out(history)):
            if (other.kind, other.study, other.awaited, other.due) == (Kind.MANUAL, study.id, awaited, due):
                raise ConflictError(f"That follow-up is open already, as {other.id}.")
        notes = history.notes.get(study.patient_row_id, ())
        number = 1 + sum((note.study, note.action) == (study.id, Action.OPENED) for note in notes)
        opened = FollowUp(Kind.MANUAL, study.id, study.patient_row_id, str(number), "", due, "", awaited)
        record(session, opened, Action.OPENED, awaited, due)
    return opened.id


def add_note(session: Session, follow_up_id: str, text: str, action: Action = Action.CONTACT) -> None:
    """Note a contact, or close or reopen the follow-up with the text as the reason."""
    session.require(Right.FOLLOW_UP)
    text, action = _checked(text), Action(action)
    with session.store.transaction():
        standing = get_follow_up(session, follow_up_id).standing
        if action is Action.CLOSED and standing.closing:
            raise ConflictError(f"The follow-up was already closed on {standing.closing.day}.")
        if action is Action.REOPENED and not standing.closing:
            raise ConflictError("The follow-up is already open.")
        asked = standing.follow_up
        set_aside = asked.endings[-1].day if action is Action.REOPENED and asked.endings else None
        record(session, asked, action, text, set_aside)


def book(session: Session, follow_up_id: str, day: date | None, text: str = "") -> None:
    """Record the day of her appointment, or with None that it was cancelled. The follow-up stays open."""
    session.require(Right.FOLLOW_UP)
    text = _checked(". ".join(filter(None, [f"Booked for {day}" if day else "Booking cancelled", text.strip()])))
    with session.store.transaction():
        standing, case = get_follow_up(session, follow_up_id)
        if standing.closing:
            raise ConflictError("The follow-up is closed. Reopen it first.")
        if day:
            _check_day(day, case.date)
        elif not standing.booked:
            raise ConflictError("The follow-up has no booking.")
        record(session, standing.follow_up, Action.BOOKED, text, day)


def due_before(session: Session, kind: Kind, day: date) -> list[Entry]:
    """List the open follow-ups of a kind that fell due before a day, as after an import of past years."""
    session.require(Right.FOLLOW_UP)
    if day > (latest := add_months(date.today(), -12)):
        raise BadInputError(f"Only what fell due over a year ago is closed together. Give {latest} or an earlier day.")
    return [entry for entry in list_follow_ups(session) if entry.follow_up.kind == kind and entry.follow_up.due < day]


def close_all(session: Session, entries: Sequence[Entry], reason: str) -> None:
    """Close the follow-ups that `due_before` listed. Each can be reopened."""
    session.require(Right.FOLLOW_UP)
    reason = _checked(reason)
    with session.store.transaction():
        for entry in entries:
            record(session, entry.follow_up, Action.CLOSED, reason)


def record(session: Session, follow_up: FollowUp, action: Action, text: str, day: date | None = None) -> None:
    """Add a note to a follow-up that the caller has found, and log that."""
    user = session.require(Right.FOLLOW_UP)
    author = accounts.reader_name(session.store, user.account, user.name)
    follow_up_notes.add(session.store, follow_up.note(action, text, author, now(), day))
    # The kind of a result's follow-up would tell a diagnosis, and the log outlives an erased patient.
    detail = f"result {follow_up.result.id}" if follow_up.result else follow_up.kind
    session.log(f"follow-up {_LOGGED_AS.get(action, action)}", follow_up.study or None, detail)


def keep_for_removal(session: Session, patient: int, result: int, study: int | None) -> None:
    """Close what only this result asks for, and keep its notes on a study of hers. The caller then removes it."""
    user, store = session.require(Right.FOLLOW_UP), session.store
    history = follow_ups.of_patient(store, patient)
    others = history.records._replace(pathology=[one for one in history.records.pathology if one.id != result])
    remaining = {one.follow_up.id for one in work_out(history._replace(records=others), closed=None)}
    author = accounts.reader_name(store, user.account, user.name)
    for asked in (one.follow_up for one in work_out(history, closed=None)):
        if study and asked.id not in remaining and (not asked.result or asked.result.id == result):
            note = Note(study, asked.kind, f"removed-{result}", "", Action.LAPSED, _REMOVAL, author, now(), asked.due)
            follow_up_notes.lapse(store, asked, note)


def _checked(text: str) -> str:
    if not 0 < len(text := text.strip()) <= LONGEST_NOTE:
        raise BadInputError(f"A note or reason is needed, of at most {LONGEST_NOTE:,} characters.")
    return text


def _check_day(day: date, exam: date | None) -> None:
    if exam and day < exam:
        raise BadInputError(f"{day} is before the exam of {exam}.")
    if day > add_months(date.today(), _MOST_MONTHS_AHEAD):
        raise BadInputError(f"{day} is over {_MOST_MONTHS_AHEAD // 12} years ahead. Check the year.")


def _patient_in(store: Store, follow_up_id: str) -> int | None:
    """Find the patient by the first number in an id, which is a study's or a result's."""
    for before, part in pairwise(follow_up_id.split("-")):
        if part.isdecimal() and len(part) < 10:
            if before == "result":
                return follow_ups.patient_of_result(store, int(part))
            return studies.get(store, int(part)).patient_row_id
    return None


def _with_names(store: Store, found: Sequence[Standing]) -> list[Entry]:
    cases = outcomes.cases(store, (one.follow_up.study for one in found))

    def with_no_exam(patient: int) -> StudySummary:
        person = patients.get(store, patient)
        return StudySummary(0, person.display_name, person.patient_id, None, "", None, None)

    return [Entry(one, cases.get(one.follow_up.study) or with_no_exam(one.follow_up.patient)) for one in found]
