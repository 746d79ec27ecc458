"""Which image files the database expects, and how much disk they take."""

import re
import shutil
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path

from sqlalchemy import func, select, text, update

from cadx.domain.dates import now
from cadx.domain.report import Status
from cadx.domain.study import Study
from cadx.durable import PARTIAL
from cadx.storage.records.studies import STUDY_ROWS, as_study
from cadx.storage.store import Store
from cadx.storage.tables import images, reports, studies
from cadx.storage.workspace.folder import DATABASE, IMAGES


@dataclass(frozen=True)
class DiskUse:
    """Sizes are in bytes."""

    images: int
    image_bytes: int
    dropped_images: int
    database_bytes: int
    free_bytes: int


def files(store: Store) -> dict[str, int]:
    """Each file's name, with its study."""
    with store.database.read() as db:
        rows = db.execute(select(images.c.file, images.c.study).where(images.c.file.is_not(None)).order_by(images.c.id))
        return {row.file: row.study for row in rows}


def is_expected(store: Store, name: str, study: int) -> bool:
    with store.database.read() as db:
        return db.execute(select(images.c.id).filter_by(study=study, file=name)).first() is not None


def forget_files(store: Store, names: list[str], study: int) -> None:
    """The rows stay, with their marks, and are filled again when the study is next retrieved."""
    with store.database.write() as db:
        db.execute(update(images).where(images.c.study == study, images.c.file.in_(names)).values(file=None))


def disk_use(store: Store) -> DiskUse:
    held = images.c.file.is_not(None)
    with store.database.read() as db:
        rows, kept, size = db.execute(
            select(func.count(), func.count().filter(held), func.sum(images.c.size).filter(held))
        ).one()
        if store.database.shared:
            database = db.scalar(text("SELECT pg_database_size(current_database())"))
        else:
            database = sum(path.stat().st_size for path in store.folder.glob(f"{DATABASE}*"))
    folder = store.vault.folder if store.vault.folder.exists() else store.folder
    return DiskUse(kept, int(size or 0), rows - kept, database, shutil.disk_usage(folder).free)


def finished_before(store: Store, day: date) -> list[Study]:
    """Signed studies from an archive that still have files here, and that nobody has a reason to open."""
    has_files = select(images.c.id).where(images.c.study == studies.c.id, images.c.file.is_not(None)).exists()
    amended = select(reports.c.study).where(reports.c.study == studies.c.id, reports.c.draft.is_not(None)).exists()
    old = (studies.c.date < day) | (
        studies.c.date.is_(None) & (studies.c.received_at < datetime.combine(day, time.min))
    )
    query = STUDY_ROWS.where(
        old, has_files, ~amended, studies.c.status == Status.SIGNED, studies.c.late_images == 0
    ).where(studies.c.archive.is_not(None))
    with store.database.read() as db:
        return [as_study(row) for row in db.execute(query.order_by(studies.c.id))]


def database_faults(store: Store) -> list[str]:
    with store.database.read() as db:
        counted = select(func.count()).where(images.c.study == studies.c.id).scalar_subquery()
        miscounted = db.scalars(select(studies.c.id).where(studies.c.instances != counted))
        faults = [f"study {study} has another number of images than it states" for study in miscounted]
        if not store.database.shared:
            faults += [line for line in db.scalars(text("PRAGMA integrity_check(5)")) if line != "ok"]
            faults += [f"a row of {table} has lost its owner" for table in db.scalars(text("PRAGMA foreign_key_check"))]
    return faults


def strays(store: Store, expected: Container[str]) -> list[Path]:
    """Files that a crash left behind. One written in the last hour may be about to get its row."""
    found = [
        path
        for path in store.vault.folder.glob("??/*")
        if path.suffix == PARTIAL or (re.fullmatch(r"[0-9a-f]{32}", path.name) and path.name not in expected)
    ]
    if store.database.shared:
        found += [*store.folder.glob(f"{DATABASE}*"), *store.folder.glob(f"{IMAGES}/??/*")]
    settled = []
    for path in found:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < now().timestamp() - 3600:
                settled.append(path)
    return settled
