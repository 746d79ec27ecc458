"""An open workspace and who is using it. Every use case takes one, and starts by asking it for a right."""

import copy
import getpass
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cadx.domain.access import Right, User
from cadx.domain.errors import RefusedError, WorkspaceError
from cadx.domain.settings import Settings
from cadx.storage.errors import UnwritableError
from cadx.storage.records import accounts, patients, preferences
from cadx.storage.store import Store
from cadx.storage.workspace.folder import default_workspace, open_store


@dataclass
class _Workspace:
    """Holds the store for all of a window's sessions, since a move to a server replaces it."""

    store: Store


class Session:
    def __init__(self, store: Store) -> None:
        self._workspace = _Workspace(store)
        self._login: str | None = None

    @classmethod
    def open(cls, workspace: Path | str | None = None, *, create: bool = True, needs_images: bool = True) -> Self:
        store = open_store(Path(workspace or default_workspace()), create=create, needs_images=needs_images)
        # A workspace that is damaged or cannot be written must still open, for a check or a backup.
        with suppress(WorkspaceError):
            if preferences.fact(store, patients.NAMES_TO_LEARN):
                from cadx.app.studies.own_identity import learn_after_upgrade

                learn_after_upgrade(store)
        return cls(store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @property
    def store(self) -> Store:
        return self._workspace.store

    @store.setter
    def store(self, store: Store) -> None:
        self._workspace.store = store

    @property
    def has_accounts(self) -> bool:
        return bool(accounts.list_users(self.store))

    @property
    def lacks_signer(self) -> bool:
        """Whether there are no accounts, and nobody has given a name to sign with."""
        return not (self.has_accounts or self.settings.signer)

    def log_in(self, login: str, password: str) -> None:
        from argon2 import PasswordHasher, exceptions

        login = login.strip().casefold()
        hasher, known = PasswordHasher(), accounts.password_hash(self.store, login)
        try:
            # An unknown login costs the same time as a known one.
            hasher.verify(known or hasher.hash(f"not {password}"), password)
        except exceptions.VerificationError:
            # What was typed as an unknown login may be a password.
            accounts.log(self.store, login if known else "", "login refused", None, "")
            raise RefusedError("The login or password is wrong.") from None
        self._login = login
        try:
            self.log("logged in")
        except UnwritableError:
            # On a full or read-only disk, an admin must still be able to back up and to free room.
            if not self.user.may(Right.ADMINISTER):
                self._login = None
                raise

    def for_user(self, login: str, password: str) -> Self:
        """Log in to a new session on the same store. This one, and any job that holds it, keeps its own user."""
        other = copy.copy(self)
        other.log_in(login, password)
        return other

    @property
    def user(self) -> User:
        """Read afresh, so that a changed role or a closed account takes effect at once."""
        users = accounts.list_users(self.store)
        if not users:
            login = getpass.getuser()
            return User(login, self.settings.signer or login, None)
        for user in users:
            if user.login == self._login and user.active:
                return user
        raise RefusedError("This workspace has accounts. Log in; scripts set CADX_USER and CADX_PASSWORD.")

    def require(self, *any_of: Right) -> User:
        user = self.user
        if not any(map(user.may, any_of)):
            raise RefusedError(f"The {user.role} role may not {any_of[0]}.")
        return user

    def log(self, action: str, study: int | None = None, detail: str = "") -> None:
        """The log outlives an erased patient, so the detail must not name her."""
        accounts.log(self.store, self._login or getpass.getuser(), action, study, detail)

    @property
    def settings(self) -> Settings:
        return Settings.model_validate_json(preferences.fact(self.store, "settings") or "{}")

    def change_settings(self, **changes: object) -> None:
        self.require(Right.ADMINISTER)
        if changes.get("models"):
            changes["models"] = str(Path(str(changes["models"])).expanduser().resolve())
        with self.store.transaction():
            preferences.put_fact(self.store, "settings", self.settings.but(**changes).model_dump_json())
            self.log("changed settings", detail=", ".join(changes))
