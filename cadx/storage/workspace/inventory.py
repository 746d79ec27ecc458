"""Which image files the database expects, and how much disk they take."""

import shutil
from dataclasses import dataclass
from datetime import date, datetime, time

from sqlalchemy import func, select, text, update

from cadx.domain.report import Status
from cadx.domain.study import Study
from cadx.storage.records.studies import STUDY_ROWS, UNASKED, as_study
from cadx.storage.store import Store
from cadx.storage.tables import images, reports, studies
from cadx.storage.workspace.folder import DATABASE


@dataclass(frozen=True)
class DiskUse:
    """What a workspace takes of its disk. Sizes are in bytes."""

    images: int
    image_bytes: int
    dropped_images: int
    database_bytes: int
    free_bytes: int


def files(store: Store) -> dict[str, int]:
    """List each image file's name, with its study."""
    with store.database.read() as db:
        rows = db.execute(select(images.c.file, images.c.study).where(images.c.file.is_not(None)).order_by(images.c.id))
        return {row.file: row.study for row in rows}


def retired_files(store: Store) -> set[str]:
    """Name the files of images that were replaced or rejected. No archive has those any more."""
    with store.database.read() as db:
        return set(db.scalars(select(images.c.file).where(images.c.file.is_not(None), images.c.retired.is_not(None))))


def is_expected(store: Store, name: str, study: int) -> bool:
    with store.database.read() as db:
        return db.execute(select(images.c.id).filter_by(study=study, file=name)).first() is not None


def forget_files(store: Store, names: list[str], study: int) -> None:
    """Record that the files are dropped. The rows stay, with their marks, and the next retrieve fills them again."""
    with store.database.write() as db:
        db.execute(update(images).where(images.c.study == study, images.c.file.in_(names)).values(file=None))


def disk_use(store: Store) -> DiskUse:
    held = images.c.file.is_not(None)
    with store.database.read() as db:
        counts = func.count().filter(~held, images.c.retired.is_(None)), func.count().filter(held)
        dropped, kept, size = db.execute(select(*counts, func.sum(images.c.size).filter(held))).one()
        if store.database.shared:
            database = db.scalar(text("SELECT pg_database_size(current_database())"))
        else:
            database = sum(path.stat().st_size for path in store.folder.glob(f"{DATABASE}*"))
    folder = store.vault.folder if store.vault.folder.exists() else store.folder
    return DiskUse(kept, int(size or 0), dropped, database, shutil.disk_usage(folder).free)


def images_share_the_database_disk(store: Store) -> bool:
    return not store.database.shared and store.vault.folder.stat().st_dev == store.folder.stat().st_dev


def finished_before(store: Store, day: date) -> list[Study]:
    """List signed studies and priors from an archive that still have files, and that nobody has a reason to open."""
    has_files = select(images.c.id).where(images.c.study == studies.c.id, images.c.file.is_not(None)).exists()
    amended = select(reports.c.study).where(reports.c.study == studies.c.id, reports.c.draft.is_not(None)).exists()
    old = (studies.c.date < day) | (
        studies.c.date.is_(None) & (studies.c.received_at < datetime.combine(day, time.min))
    )
    # A prior is old when it comes, so it counts from then.
    compared = UNASKED & (studies.c.received_at < datetime.combine(day, time.min))
    finished = (studies.c.status == Status.SIGNED) | compared
    query = STUDY_ROWS.where(
        old, has_files, ~amended, finished, studies.c.late_images == 0, studies.c.archive.is_not(None)
    )
    with store.database.read() as db:
        return [as_study(row) for row in db.execute(query.order_by(studies.c.id))]


def database_faults(store: Store) -> list[str]:
    with store.database.read() as db:
        counted = (
            select(func.count()).where(images.c.study == studies.c.id, images.c.retired.is_(None)).scalar_subquery()
        )
        miscounted = db.scalars(select(studies.c.id).where(studies.c.instances != counted))
        faults = [f"study {study} has another number of images than it states" for study in miscounted]
        if not store.database.shared:
            faults += [line for line in db.scalars(text("PRAGMA integrity_check(5)")) if line != "ok"]
            faults += [f"a row of {table} has lost its owner" for table in db.scalars(text("PRAGMA foreign_key_check"))]
    return faults
