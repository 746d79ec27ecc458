"""Accounts, and the append-only log of what they did."""

from collections import Counter

from sqlalchemy import insert, select

from cadx.domain.access import Role, User
from cadx.domain.dates import now
from cadx.domain.names import folded
from cadx.storage.store import Store
from cadx.storage.tables import accounts, audit


def list_users(store: Store) -> list[User]:
    with store.database.read() as db:
        rows = db.execute(select(accounts).order_by(accounts.c.login))
        return [User(row.login, row.name, Role(row.role), row.active) for row in rows]


def reader_names(store: Store) -> dict[str, str]:
    """Give the name that each account goes by in lists and messages. Namesakes have their logins added."""
    users = list_users(store)
    bearers = Counter(folded(user.name) for user in users)
    return {user.login: user.name + f" ({user.login})" * (bearers[folded(user.name)] > 1) for user in users}


def reader_name(store: Store, login: str, otherwise: str) -> str:
    """Give the name that an account goes by today. Work that was done without an account has only a name."""
    return reader_names(store).get(login, otherwise) if login else otherwise


def password_hash(store: Store, login: str) -> str | None:
    with store.database.read() as db:
        found: str | None = db.scalar(select(accounts.c.password_hash).filter_by(login=login, active=True))
    return found


def log(store: Store, login: str, action: str, study: int | None, detail: str) -> None:
    with store.database.write() as db:
        db.execute(insert(audit), {"at": now(), "login": login, "action": action, "study": study, "detail": detail})
