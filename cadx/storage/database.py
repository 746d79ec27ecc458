"""Connections and transactions, on SQLCipher or PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlcipher3
from sqlalchemy import Connection, Engine, QueuePool, create_engine, exc

from cadx.domain.errors import WorkspaceError

# Any constant will do: it names the one lock that PostgreSQL writers queue on.
_WRITE_LOCK = 0x63616478


class Database:
    """Writers run one at a time, so a check made inside `write` still holds at its commit."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.shared = engine.dialect.name == "postgresql"
        self._open = threading.local()

    @classmethod
    def local(cls, path: Path, key: bytes) -> "Database":
        def connect() -> Any:
            connection = sqlcipher3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            # A raw key skips the passphrase derivation, which would cost a quarter of a second a connection.
            connection.execute(f"PRAGMA key = \"x'{key.hex()}'\"")
            for pragma in (
                "cipher_log_level = NONE",
                "journal_mode = WAL",
                "synchronous = FULL",
                "foreign_keys = ON",
                "secure_delete = ON",
                "temp_store = MEMORY",
                "cache_size = -65536",
            ):
                connection.execute(f"PRAGMA {pragma}")
            return connection

        pool = QueuePool(connect, pool_size=4, max_overflow=-1, use_lifo=True)
        return cls(create_engine("sqlite://", module=sqlcipher3.dbapi2, pool=pool, hide_parameters=True))

    @classmethod
    def server(cls, url: str) -> "Database":
        """From a URL that `server_url` has checked."""
        options = {"connect_timeout": 10, "client_encoding": "utf8"}
        try:
            return cls(
                create_engine(url, pool_pre_ping=True, max_overflow=-1, hide_parameters=True, connect_args=options)
            )
        except ImportError:
            raise WorkspaceError('A shared workspace needs psycopg. Run: pip install "psycopg[binary]"') from None

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view. Inside another transaction of this thread, it is that transaction."""
        return self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ" if self.shared else "BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """Commits when the outermost one ends. Do not open it inside `read`."""
        return self._transaction(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})" if self.shared else "BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        if current := getattr(self._open, "connection", None):
            yield current
            return
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(opening)
                self._open.connection = connection
                try:
                    yield connection
                finally:
                    self._open.connection = None
        except exc.DBAPIError as error:
            # Only the first line: a server's later lines quote the row.
            cause = str(error.orig).partition("\n")[0]
            raise WorkspaceError(f"The database cannot be used: {cause}.") from error

    def purge(self) -> None:
        """Drops what deleted rows left in the write-ahead log."""
        if not self.shared:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()
