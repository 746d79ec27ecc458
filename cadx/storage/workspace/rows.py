"""Copy every row from one database to another of either kind, by the schema that each reports."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, MetaData, Table, func, insert, select, text

from cadx.storage import migrations

_BATCH_ROWS = 500


@dataclass(frozen=True)
class Batch:
    table: str
    columns: list[str]
    rows: list[list[Any]]
    # The highest id ever given out. The log names erased studies by theirs, so none may be used again.
    last_id: int | None = None


def tables_of(db: Connection) -> list[Table]:
    """List the tables, each after those that it refers to."""
    schema = MetaData()
    schema.reflect(db)
    return [table for table in schema.sorted_tables if table.name != "alembic_version"]


def dump(db: Connection) -> Iterator[Batch]:
    for table in tables_of(db):
        columns = [str(column.name) for column in table.columns]
        with db.execute(select(table).execution_options(yield_per=_BATCH_ROWS)) as result:
            for rows in result.partitions():
                yield Batch(table.name, columns, [list(row) for row in rows])
        if "id" in table.columns:
            yield Batch(table.name, columns, [], _last_id(db, table))


def load(db: Connection, revision: str, batches: Iterable[Batch]) -> None:
    """Fill an empty database, and leave it at the revision that the rows were written under."""
    migrations.migrate(db, revision)
    tables = {table.name: table for table in tables_of(db)}
    for batch in batches:
        table = tables[batch.table]
        if batch.rows:
            db.execute(insert(table), [dict(zip(batch.columns, row, strict=True)) for row in batch.rows])
        if batch.last_id:
            _set_last_id(db, table, batch.last_id)


def _last_id(db: Connection, table: Table) -> int | None:
    if db.dialect.name == "postgresql":
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    else:
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    last: int | None = db.scalar(text(query), {"name": table.name})
    return last


def _set_last_id(db: Connection, table: Table, last: int) -> None:
    if db.dialect.name == "postgresql":
        db.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last)))
        return
    db.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
    db.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), {"name": table.name, "last": last})
