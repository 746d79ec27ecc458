"""Image rows, and the sealed originals beside them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, bindparam, case, insert, select, update

from cadx.domain.errors import NotFoundError
from cadx.domain.lesion import Side
from cadx.domain.report import Status
from cadx.domain.study import Image
from cadx.storage.crypto.sealing import seal, unseal
from cadx.storage.store import Store
from cadx.storage.tables import images, originals, studies

_COLUMNS = select(*(images.c[name] for name in Image.__dataclass_fields__))
_WITH_UID = _COLUMNS.where(images.c.study == bindparam("study"), images.c.uid == bindparam("uid"))
_COUNT = (
    update(studies)
    .where(studies.c.id == bindparam("study"))
    .values(
        instances=studies.c.instances + 1,
        late_images=studies.c.late_images + case((studies.c.status == Status.SIGNED, bindparam("pictures")), else_=0),
    )
)


@dataclass(frozen=True)
class NewImage:
    uid: str
    series_uid: str
    sop_class: str
    series_number: int
    number: int
    frames: int
    side: Side | None
    size: int
    file: str
    problem: str | None


def _image(row: Row[Any]) -> Image:
    return Image(**{**row._asdict(), "side": Side(row.side) if row.side else None})


def add(store: Store, study: int, image: NewImage, removed: bytes) -> int:
    with store.database.write() as db:
        added = db.execute(insert(images).returning(images.c.id), {"study": study, **vars(image)}).scalar_one()
        db.execute(insert(originals), {"image": added, "removed": seal(store.key("originals"), removed)})
        db.execute(_COUNT, {"study": study, "pictures": int(image.frames > 0)})
    return int(added)


def refill(store: Store, image_id: int, image: NewImage, removed: bytes) -> None:
    """Gives a new file to an image whose own was dropped or lost. Its marks and key images stay."""
    with store.database.write() as db:
        db.execute(update(images).where(images.c.id == image_id).values(vars(image)))
        sealed = seal(store.key("originals"), removed)
        db.execute(update(originals).where(originals.c.image == image_id).values(removed=sealed))


def get(store: Store, image: int) -> Image:
    with store.database.read() as db:
        row = db.execute(_COLUMNS.where(images.c.id == image)).first() if 0 < image < 2**31 else None
    if row is None:
        raise NotFoundError(f"There is no image {image}.")
    return _image(row)


def of_study(store: Store, study: int) -> list[Image]:
    query = _COLUMNS.where(images.c.study == study).order_by(images.c.series_number, images.c.number, images.c.id)
    with store.database.read() as db:
        return [_image(row) for row in db.execute(query)]


def with_uid(store: Store, study: int, uid: str) -> list[Image]:
    with store.database.read() as db:
        return [_image(row) for row in db.execute(_WITH_UID, {"study": study, "uid": uid})]


def removed(store: Store, image: int) -> bytes:
    """Unseal what the confidentiality profile took out of the image's header."""
    with store.database.read() as db:
        sealed = db.scalar(select(originals.c.removed).where(originals.c.image == image))
    if sealed is None:
        raise NotFoundError(f"There is no image {image}.")
    return unseal(store.key("originals"), sealed, "The image's original header is damaged. Restore a backup.")
