"""Settings, archives and other single facts about a workspace."""

from sqlalchemy import delete, insert, select

from cadx.domain.archive import Archive
from cadx.storage.store import Store
from cadx.storage.tables import archives, facts


def fact(store: Store, name: str) -> str | None:
    with store.database.read() as db:
        value: str | None = db.scalar(select(facts.c.value).filter_by(name=name))
    return value


def put_fact(store: Store, name: str, value: str) -> None:
    with store.database.write() as db:
        db.execute(delete(facts).filter_by(name=name))
        db.execute(insert(facts).values(name=name, value=value))


def list_archives(store: Store) -> list[Archive]:
    with store.database.read() as db:
        contents = db.scalars(select(archives.c.content).filter_by(station=store.station).order_by(archives.c.name))
        return [Archive.model_validate_json(content) for content in contents]


def put_archive(store: Store, archive: Archive) -> None:
    with store.database.write() as db:
        remove_archive(store, archive.name)
        db.execute(insert(archives).values(station=store.station, name=archive.name, content=archive.model_dump_json()))


def remove_archive(store: Store, name: str) -> None:
    with store.database.write() as db:
        db.execute(delete(archives).filter_by(station=store.station, name=name))
