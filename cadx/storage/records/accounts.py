"""Accounts, and the append-only log of what they did."""

from sqlalchemy import insert, select

from cadx.domain.access import Role, User
from cadx.domain.dates import now
from cadx.storage.store import Store
from cadx.storage.tables import accounts, audit


def list_users(store: Store) -> list[User]:
    with store.database.read() as db:
        rows = db.execute(select(accounts).order_by(accounts.c.login))
        return [User(row.login, row.name, Role(row.role), row.active) for row in rows]


def password_hash(store: Store, login: str) -> str | None:
    with store.database.read() as db:
        found: str | None = db.scalar(select(accounts.c.password_hash).filter_by(login=login, active=True))
    return found


def log(store: Store, login: str, action: str, study: int | None, detail: str) -> None:
    with store.database.write() as db:
        db.execute(insert(audit), {"at": now(), "login": login, "action": action, "study": study, "detail": detail})
