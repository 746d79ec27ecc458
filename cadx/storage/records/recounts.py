"""Mend the row of an image whose frames an earlier release took from its header alone."""

from sqlalchemy import delete, update

from cadx.storage.store import Store
from cadx.storage.tables import images, viewings


def record(store: Store, image: int, frames: int, problem: str | None) -> None:
    """Whoever viewed the image saw less than it holds, so it counts as not viewed again."""
    with store.database.write() as db:
        db.execute(update(images).where(images.c.id == image).values(frames=frames, problem=problem))
        db.execute(delete(viewings).where(viewings.c.image == image))
