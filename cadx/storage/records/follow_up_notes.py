"""What was done about a follow-up. Notes are only ever added."""

from sqlalchemy import insert, select

from cadx.domain.clinic.follow_up import Note
from cadx.storage.store import Store
from cadx.storage.tables import Moment, needed, numbered, owner, studies

follow_up_notes = numbered(
    "follow_up_notes",
    owner("study", studies, index=True),
    *map(needed, ("kind", "track", "category", "action", "text", "author")),
    needed("at", Moment),
)


def add(store: Store, note: Note) -> None:
    with store.database.write() as db:
        db.execute(insert(follow_up_notes), note._asdict())


def with_patients(store: Store) -> list[tuple[int, Note]]:
    """Oldest first."""
    query = select(studies.c.patient, *follow_up_notes.c[Note._fields]).join_from(follow_up_notes, studies)
    with store.database.read() as db:
        return [(row[0], Note(*row[1:])) for row in db.execute(query.order_by(follow_up_notes.c.id))]
