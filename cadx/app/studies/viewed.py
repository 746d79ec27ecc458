"""Remember which images a reader has viewed, so that she can go on after an interruption."""

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.storage.records import images, viewings


def viewed_images(session: Session, study: int) -> frozenset[int]:
    """Give the study's images that this user has viewed. What a colleague saw does not count."""
    return viewings.of_study(session.store, study, session.require(Right.VIEW).login)


def record_viewing(session: Session, image: int) -> None:
    login = session.require(Right.VIEW).login
    with session.store.transaction():
        viewings.add(session.store, images.get(session.store, image).id, login)
