"""What was done about a follow-up. Notes are only ever added."""

from sqlalchemy import insert, select

from cadx.domain.clinic.follow_up import Note
from cadx.storage.store import Store
from cadx.storage.tables import follow_up_notes, studies


def add(store: Store, note: Note) -> None:
    with store.database.write() as db:
        db.execute(insert(follow_up_notes), note._asdict())


def of_patient(store: Store, patient: int) -> list[Note]:
    """List one patient's notes, oldest first."""
    query = select(*follow_up_notes.c[Note._fields]).join_from(follow_up_notes, studies)
    with store.database.read() as db:
        return [
            Note(*row) for row in db.execute(query.where(studies.c.patient == patient).order_by(follow_up_notes.c.id))
        ]


def with_patients(store: Store) -> list[tuple[int, Note]]:
    """List every note with its patient's row id, oldest first."""
    query = select(studies.c.patient, *follow_up_notes.c[Note._fields]).join_from(follow_up_notes, studies)
    with store.database.read() as db:
        return [(row[0], Note(*row[1:])) for row in db.execute(query.order_by(follow_up_notes.c.id))]
