"""A signed version's documents, compressed. Each is written once and never changed."""

import zlib

from sqlalchemy import exists, insert, select

from cadx.storage.store import Store
from cadx.storage.tables import documents, versions


def get(store: Store, study: int, version: int, form: str) -> bytes | None:
    with store.database.read() as db:
        content = db.scalar(select(documents.c.content).filter_by(study=study, version=version, form=form))
    return None if content is None else zlib.decompress(content)


def keep_first(store: Store, study: int, version: int, form: str, content: bytes) -> bytes:
    """Store a document unless another job or workstation already has, and give the one that is stored."""
    packed = zlib.compress(content)
    with store.database.write() as db:
        if (first := get(store, study, version, form)) is not None:
            return first
        db.execute(insert(documents).values(study=study, version=version, form=form, content=packed))
    return content


def lacking(store: Store, form: str, having: str, among_latest: int) -> list[tuple[int, int]]:
    """List the study and number of each lately signed version that has one form and lacks another."""
    latest = select(*versions.c["id", "study", "number"]).order_by(versions.c.id.desc()).limit(among_latest).subquery()
    held = exists().where(documents.c.study == latest.c.study, documents.c.version == latest.c.number)
    query = select(latest.c.study, latest.c.number).where(
        held.where(documents.c.form == having), ~held.where(documents.c.form == form)
    )
    with store.database.read() as db:
        return [(row.study, row.number) for row in db.execute(query.order_by(latest.c.id))]
