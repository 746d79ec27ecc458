"""What was done about a follow-up. Notes are only ever added."""

from sqlalchemy import insert

from cadx.domain.clinic.follow_up import Note
from cadx.storage.store import Store
from cadx.storage.tables import follow_up_notes


def add(store: Store, note: Note) -> None:
    with store.database.write() as db:
        db.execute(insert(follow_up_notes), note._asdict())
