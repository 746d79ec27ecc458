"""Keep what Alembic's batch mode loses when it rebuilds a SQLite table: AUTOINCREMENT, the last id and the triggers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from alembic.ddl.base import RenameTable
from sqlalchemy import Connection, event, text
from sqlalchemy.schema import CreateTable

_COPY_PREFIX = "_alembic_tmp_"


@contextmanager
def whole_rebuilds(db: Connection) -> Iterator[None]:
    """Watch for Alembic to create a table's copy, and to rename it, so that a migration has nothing to remember."""
    after_rename: list[str] = []

    def before(_: Connection, statement: Any, *__: Any) -> None:
        if isinstance(statement, CreateTable) and statement.element.name.startswith(_COPY_PREFIX):
            table = {"name": statement.element.name.removeprefix(_COPY_PREFIX)}
            definitions = text("SELECT sql FROM sqlite_master WHERE tbl_name = :name AND type = :type")
            after_rename[:] = db.scalars(definitions, {**table, "type": "trigger"})
            if "AUTOINCREMENT" in db.execute(definitions, {**table, "type": "table"}).scalar_one():
                statement.element.dialect_options["sqlite"]["autoincrement"] = True
                # The copy counts on from here, and takes its count along when it is renamed.
                carry = "INSERT INTO sqlite_sequence SELECT :copy, seq FROM sqlite_sequence WHERE name = :name"
                db.execute(text(carry), {**table, "copy": statement.element.name})

    def after(_: Connection, statement: Any, *__: Any) -> None:
        if isinstance(statement, RenameTable) and statement.table_name.startswith(_COPY_PREFIX):
            for trigger in after_rename:
                db.exec_driver_sql(trigger)

    listeners = {"before_execute": before, "after_execute": after} if db.dialect.name == "sqlite" else {}
    for name, listener in listeners.items():
        event.listen(db, name, listener)
    try:
        yield
    finally:
        for name, listener in listeners.items():
            event.remove(db, name, listener)
