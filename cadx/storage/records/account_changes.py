"""Add and change accounts. None is ever deleted, since reports and the log name them."""

from sqlalchemy import insert, update

from cadx.domain.access import User
from cadx.storage.store import Store
from cadx.storage.tables import accounts


def add(store: Store, user: User, password_hash: str) -> None:
    with store.database.write() as db:
        db.execute(insert(accounts).values(**vars(user), password_hash=password_hash))


def change(store: Store, login: str, **fields: object) -> None:
    with store.database.write() as db:
        db.execute(update(accounts).filter_by(login=login).values(fields))
