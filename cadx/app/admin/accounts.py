"""Accounts, their passwords, and the log of what they did."""

import re

from cadx.app.session import Session
from cadx.domain.access import Right, Role, User
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError, RefusedError
from cadx.storage.records import account_changes, accounts, audit_log
from cadx.storage.records.audit_log import Entry, LogFilter

__all__ = [
    "Entry",
    "LogFilter",
    "add_account",
    "change_account",
    "change_own_password",
    "list_accounts",
    "read_log",
    "reset_password",
]

SHORTEST_PASSWORD = 8


def list_accounts(session: Session) -> list[User]:
    session.require(Right.ADMINISTER)
    return accounts.list_users(session.store)


def add_account(session: Session, login: str, name: str, role: Role, password: str) -> User:
    """The first account ends single-user use, and the session goes on as that admin."""
    session.require(Right.ADMINISTER)
    user = User(login.strip().casefold(), _checked_name(name.strip() or login), role)
    if not re.fullmatch(r"\w[\w.@-]{0,63}", user.login):
        raise BadInputError("A login has 1 to 64 letters, digits and . _ @ - signs, with no spaces.")
    hashed = _hashed(user.login, password)
    with session.store.transaction():
        others = list_accounts(session)
        if any(other.login == user.login for other in others):
            raise ConflictError(f"The account {user.login} exists already.")
        if not others and role is not Role.ADMIN:
            raise ConflictError("The first account must be an admin, or nobody could add the next.")
        account_changes.add(session.store, user, hashed)
        session.log("added account", detail=f"{user.login}, {role}")
    if not others:
        session.log_in(user.login, password)
    return user


def change_account(
    session: Session, login: str, *, name: str | None = None, role: Role | None = None, active: bool | None = None
) -> None:
    session.require(Right.ADMINISTER)
    changes = {"name": name if name is None else _checked_name(name), "role": role, "active": active}
    changes = {field: value for field, value in changes.items() if value is not None}
    if not changes:
        raise BadInputError("Say what to change: the name, the role, or whether the account is active.")
    with session.store.transaction():
        login = _existing(session, login)
        account_changes.change(session.store, login, **changes)
        if not any(user.active and user.role is Role.ADMIN for user in accounts.list_users(session.store)):
            raise ConflictError(f"{login} is the last admin. Make another admin first.")
        session.log("changed account", detail=f"{login}: " + ", ".join(f"{k} {v}" for k, v in changes.items()))


def reset_password(session: Session, login: str, password: str) -> None:
    session.require(Right.ADMINISTER)
    _set_password(session, _existing(session, login), password)


def change_own_password(session: Session, old: str, new: str) -> None:
    user = session.user
    if user.role is None:
        raise RefusedError("This workspace has no accounts, so there is no password to change.")
    session.log_in(user.login, old)
    _set_password(session, user.login, new)


def read_log(session: Session, wanted: LogFilter) -> list[Entry]:
    session.require(Right.ADMINISTER)
    return audit_log.entries(session.store, wanted)


def _existing(session: Session, login: str) -> str:
    login = login.strip().casefold()
    if not any(user.login == login for user in list_accounts(session)):
        raise NotFoundError(f"There is no account {login}.")
    return login


def _checked_name(name: str) -> str:
    # It is the signer's name in a DICOM report.
    name = " ".join(name.split())
    if not 0 < len(name) <= 64 or "\\" in name or not name.isprintable():
        raise BadInputError("A name has 1 to 64 characters, and no backslash.")
    return name


def _set_password(session: Session, login: str, password: str) -> None:
    hashed = _hashed(login, password)
    with session.store.transaction():
        account_changes.change(session.store, login, password_hash=hashed)
        session.log("changed password", detail=login)


def _hashed(login: str, password: str) -> str:
    from argon2 import PasswordHasher

    if len(password.strip()) < SHORTEST_PASSWORD or password.casefold() == login:
        raise BadInputError(f"A password has at least {SHORTEST_PASSWORD} characters, and is not the login.")
    return PasswordHasher().hash(password)
