"""Image rows, and the sealed originals beside them."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Row, bindparam, case, delete, insert, select, update

from cadx.domain.errors import NotFoundError
from cadx.domain.lesion import Side
from cadx.domain.report import Status
from cadx.domain.study import Image
from cadx.storage.crypto.sealing import seal, unseal
from cadx.storage.store import Store
from cadx.storage.tables import images, originals, studies, suggestions

_COLUMNS = select(*(images.c[name] for name in Image.__dataclass_fields__))
_WITH_UID = _COLUMNS.where(
    images.c.study == bindparam("study"), images.c.uid == bindparam("uid"), images.c.id > bindparam("after")
)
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
    file: str | None
    problem: str | None
    digest: str
    # What its text is read in, where its own word is not believed.
    character_set: str | None


def _image(row: Row[Any]) -> Image:
    return Image(**{**row._asdict(), "side": Side(row.side) if row.side else None})


def add(store: Store, study: int, image: NewImage, removed: bytes) -> Image:
    fields = {"study": study, **vars(image)}
    with store.database.write() as db:
        added = db.execute(insert(images).returning(images.c.id), fields).scalar_one()
        db.execute(insert(originals), {"image": added, "removed": seal(store.key("originals"), removed)})
        db.execute(_COUNT, {"study": study, "pictures": int(image.frames > 0)})
    del fields["series_number"], fields["character_set"]
    return Image(id=added, **fields)


def refill(store: Store, held: Image, image: NewImage, removed: bytes) -> Image:
    """Give an image a new file with the same picture. Its marks and key images stay."""
    with store.database.write() as db:
        db.execute(update(images).where(images.c.id == held.id).values(vars(image)))
        sealed = seal(store.key("originals"), removed)
        db.execute(update(originals).where(originals.c.image == held.id).values(removed=sealed))
        return get(store, held.id)


def keep_header(store: Store, held: Image, why: str) -> Image:
    """Keep an image's original header as a retired image with no file, before a corrected one takes its place."""
    with store.database.write() as db:
        row = db.execute(select(images).filter_by(id=held.id)).one()
        fields = {name: value for name, value in row._asdict().items() if name not in ("id", "alias_seed")}
        copy = db.execute(insert(images).returning(images.c.id), fields | {"file": None, "retired": why}).scalar_one()
        sealed = db.scalar(select(originals.c.removed).filter_by(image=held.id))
        db.execute(insert(originals), {"image": copy, "removed": sealed})
    return replace(held, id=copy, file=None, retired=why)


def forget_readings(store: Store, image: int) -> None:
    """Delete what the AI and the reading of labels said of an image."""
    with store.database.write() as db:
        db.execute(delete(suggestions).filter_by(image=image))


def put_digest(store: Store, image: int, digest: str | None) -> None:
    with store.database.write() as db:
        db.execute(update(images).filter_by(id=image).values(digest=digest))


def move(store: Store, image: Image, study: int) -> None:
    """Put an image that has only just arrived into another study."""
    with store.database.write() as db:
        db.execute(update(images).filter_by(id=image.id).values(study=study))
        db.execute(update(studies).filter_by(id=image.study).values(instances=studies.c.instances - 1))
        db.execute(_COUNT, {"study": study, "pictures": int(image.frames > 0)})


def retire(store: Store, image: Image, why: str) -> bool:
    """Take an image out of its study. Say False if it already was."""
    return _count(store, image, images.c.retired.is_(None), why, -1)


def bring_back(store: Store, image: Image) -> bool:
    """Put a retired image back into its study. Say False if it already was."""
    return _count(store, image, images.c.retired.is_not(None), None, 1)


def _count(store: Store, image: Image, condition: Any, retired: str | None, step: int) -> bool:
    with store.database.write() as db:
        changed = db.execute(update(images).where(images.c.id == image.id, condition).values(retired=retired)).rowcount
        db.execute(update(studies).filter_by(id=image.study).values(instances=studies.c.instances + step * changed))
    return bool(changed)


def get(store: Store, image: int) -> Image:
    with store.database.read() as db:
        row = db.execute(_COLUMNS.where(images.c.id == image)).first() if 0 < image < 2**31 else None
    if row is None:
        raise NotFoundError(f"There is no image {image}.")
    return _image(row)


def of_study(store: Store, study: int, *, retired: bool = False) -> list[Image]:
    """List a study's images in order. With `retired`, those that were replaced or rejected are among them."""
    query = _COLUMNS.where(images.c.study == study).order_by(images.c.series_number, images.c.number, images.c.id)
    with store.database.read() as db:
        return [_image(row) for row in db.execute(query if retired else query.where(images.c.retired.is_(None)))]


def with_uid(store: Store, study: int, uid: str, after: int = 0) -> list[Image]:
    """List a study's images under a UID, retired ones too, whose ids come `after` one."""
    with store.database.read() as db:
        return [_image(row) for row in db.execute(_WITH_UID, {"study": study, "uid": uid, "after": after})]


def character_set(store: Store, image: int) -> str | None:
    with store.database.read() as db:
        found: str | None = db.scalar(select(images.c.character_set).filter_by(id=image))
    return found


def set_character_set(store: Store, study: int, chosen: str) -> bool:
    """Have all of a study's headers read in a character set. Say whether any was not."""
    others = update(images).where(images.c.study == study, images.c.character_set.is_distinct_from(chosen))
    with store.database.write() as db:
        return bool(db.execute(others.values(character_set=chosen)).rowcount)


def removed(store: Store, image: int) -> bytes:
    """Unseal what the confidentiality profile took out of the image's header."""
    with store.database.read() as db:
        sealed = db.scalar(select(originals.c.removed).where(originals.c.image == image))
    if sealed is None:
        raise NotFoundError(f"There is no image {image}.")
    return unseal(store.key("originals"), sealed, "The image's original header is damaged. Restore a backup.")
