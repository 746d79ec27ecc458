"""Which images each login has had on screen."""

from sqlalchemy import insert, select

from cadx.storage.store import Store
from cadx.storage.tables import images, viewings


def of_study(store: Store, study: int, login: str) -> frozenset[int]:
    query = select(viewings.c.image).join(images).where(images.c.study == study, viewings.c.login == login)
    with store.database.read() as db:
        return frozenset(db.scalars(query))


def add(store: Store, image: int, login: str) -> None:
    with store.database.write() as db:
        if db.execute(select(viewings).filter_by(image=image, login=login)).first() is None:
            db.execute(insert(viewings).values(image=image, login=login))
