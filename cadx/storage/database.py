"""Connections and transactions, on SQLCipher or PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, create_engine, exc

from cadx.domain.errors import WorkspaceError
from cadx.storage.errors import DiskFullError, UnwritableError
from cadx.storage.sqlcipher import sqlcipher_engine

# How long a transaction waits for another to end.
WAIT_SECONDS = 30.0
# The server ends a write that is silent for this long. It is less than the wait, so those in the queue go on.
STALL_SECONDS = 20.0
# Any constant will do: it names the one lock that PostgreSQL writers queue on.
_WRITE_LOCK = 0x63616478


class Database:
    """A database whose writers run one at a time, so a check made inside `write` still holds at its commit."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.shared = engine.dialect.name == "postgresql"
        self._open = threading.local()

    @classmethod
    def local(cls, path: Path, key: bytes) -> "Database":
        return cls(sqlcipher_engine(path, key, WAIT_SECONDS))

    @classmethod
    def server(cls, url: str) -> "Database":
        """Reach PostgreSQL by a URL that `server_url` has checked."""
        options = {"connect_timeout": 10, "client_encoding": "utf8"}
        # By the system's defaults, a server that drops off the network is waited for during two hours.
        options |= {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 4, "tcp_user_timeout": 30_000}
        try:
            return cls(
                create_engine(url, pool_pre_ping=True, max_overflow=-1, hide_parameters=True, connect_args=options)
            )
        except ImportError:
            raise WorkspaceError('A shared workspace needs psycopg. Run: pip install "psycopg[binary]"') from None

    def read(self) -> AbstractContextManager[Connection]:
        """Open one consistent view. Inside another transaction of this thread, it is that transaction."""
        if not self.shared:
            return self._transaction("BEGIN")
        return self._transaction(
            f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = '{WAIT_SECONDS}s'"
        )

    def write(self) -> AbstractContextManager[Connection]:
        """Open a transaction that commits when the outermost one ends. Do not open it inside `read`."""
        if not self.shared:
            return self._transaction("BEGIN IMMEDIATE")
        return self._transaction(
            f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s';"
            f"SET LOCAL idle_in_transaction_session_timeout = '{STALL_SECONDS}s';"
            # For a workstation that stalls while an answer is on its way to it.
            f"SET LOCAL tcp_user_timeout = '{STALL_SECONDS}s';"
            f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
        )

    @contextmanager
    def alter(self) -> Iterator[Connection]:
        """Open a write that changes the schema.

        SQLite alters a table by copying it and dropping the old one. With foreign keys on, that drop would delete every
        row that refers to it, so they are off, and are checked before the commit.
        """
        if self.shared:
            with self.write() as db:
                yield db
            return
        try:
            with self._transaction("PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE") as db:
                orphans = len(db.exec_driver_sql("PRAGMA foreign_key_check").all())
                yield db
                if len(db.exec_driver_sql("PRAGMA foreign_key_check").all()) > orphans:
                    raise WorkspaceError("The upgrade would leave rows without their owner, so nothing was changed.")
        finally:
            # That connection must serve no other transaction.
            self.engine.dispose()

    @contextmanager
    def _transaction(self, *opening: str) -> Iterator[Connection]:
        if current := getattr(self._open, "connection", None):
            yield current
            return
        try:
            with self.engine.begin() as connection:
                for statement in opening:
                    connection.exec_driver_sql(statement)
                self._open.connection = connection
                try:
                    yield connection
                finally:
                    self._open.connection = None
        except exc.DBAPIError as error:
            raise _explained(error) from error

    def purge(self) -> None:
        """Drop what deleted rows left in the write-ahead log."""
        if not self.shared:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()


def _explained(error: exc.DBAPIError) -> WorkspaceError:
    """Name the cause, from SQLite's result code or PostgreSQL's SQLSTATE."""
    code = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None) or ""
    if code in ("SQLITE_FULL", "53100"):
        return DiskFullError("The database's disk is full. Free some room, as with `cadx disk drop`.")
    if code.startswith(("SQLITE_READONLY", "25006")):
        return UnwritableError("The database is read-only, so nothing can be saved. `cadx backup` still works.")
    if code.startswith(("SQLITE_BUSY", "55P03")):
        return WorkspaceError(
            f"Another workstation or copy of cadx has held the database for over {WAIT_SECONDS:g} seconds, so this "
            "change was not saved. Try again, and close that copy if this goes on."
        )
    if code == "SQLITE_NOTADB":
        return WorkspaceError(
            "The database does not open with the data key in workspace.json. Either that file is another workspace's, "
            "or the database is damaged. Put back the right workspace.json, or restore a backup."
        )
    if code == "25P03":
        return WorkspaceError(
            f"This workstation stalled for over {STALL_SECONDS:g} seconds while it was saving, so the server undid "
            "the change. Try again."
        )
    # Only the first line: a server's later lines quote the row.
    cause = str(error.orig).partition("\n")[0]
    # A failing disk, or a spent quota, gives this code.
    kind = UnwritableError if code.startswith("SQLITE_IOERR") else WorkspaceError
    return kind(f"The database cannot be used: {cause}.")
