"""What was done about a follow-up."""

from sqlalchemy import insert, update

from cadx.domain.clinic.follow_up import ANOTHER_PATIENT, EARLIER, FollowUp, Note
from cadx.storage.store import Store
from cadx.storage.tables import follow_up_notes


def add(store: Store, note: Note) -> None:
    with store.database.write() as db:
        db.execute(insert(follow_up_notes), note._asdict())


def lapse(store: Store, follow_up: FollowUp, note: Note) -> None:
    """Add the note that stands for a follow-up from now on, and file the follow-up's notes with it."""
    notes, was = follow_up_notes.c, follow_up.result
    its = notes.result == was.id if was else (notes.study == follow_up.study) & (notes.track == follow_up.track)
    chosen = update(follow_up_notes).where(its, notes.kind == follow_up.kind.value, notes.category != ANOTHER_PATIENT)
    with store.database.write() as db:
        db.execute(chosen.values(study=note.study, result=None, track=note.track, category=EARLIER))
        add(store, note)
