"""Add and change accounts. None is ever deleted, since reports and the log name them."""

from sqlalchemy import insert, select, update

from cadx.domain.access import User
from cadx.storage.records.accounts import reader_names
from cadx.storage.store import Store
from cadx.storage.tables import accounts, exams, studies


def add(store: Store, user: User, password_hash: str) -> None:
    with store.database.write() as db:
        before = reader_names(store)
        db.execute(insert(accounts).values(**vars(user), password_hash=password_hash))
        _rename_readers(store, before)


def change(store: Store, login: str, **fields: object) -> None:
    with store.database.write() as db:
        before = reader_names(store)
        db.execute(update(accounts).filter_by(login=login).values(fields))
        _rename_readers(store, before)


def _rename_readers(store: Store, before: dict[str, str]) -> None:
    """List studies under their readers' names of today. The signed reports keep the names that they were signed in."""
    with store.database.write() as db:
        for login, name in reader_names(store).items() - before.items():
            hers = studies.c.id.in_(select(exams.c.study).filter_by(login=login))
            db.execute(update(studies).where(hers).values(reader=name))
