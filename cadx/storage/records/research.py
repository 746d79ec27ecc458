"""What could leave for research, and the review of its burned-in text, which every project shares."""

import json
import secrets
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import Row, delete, insert, select, update

from cadx.domain.clinic.outcomes import Pathology, grouped
from cadx.domain.geometry import Box
from cadx.storage.records.outcomes import rows
from cadx.storage.store import Store
from cadx.storage.tables import images, pathology, patients, studies, text_reviews

# In place of an image's id, for the study's signed report.
REPORT = 0


class Restored(NamedTuple):
    """A part of what was found that is no text in a reviewer's eyes."""

    box: Box
    login: str
    # How many boxes had been added by then, which puts the two kinds of step in order.
    after: int


@dataclass(frozen=True)
class TextReview:
    # The release and the stored file that `found` holds for. Empty until the image has been searched.
    basis: str = ""
    found: tuple[Box, ...] = ()
    # Each with the login of who drew it.
    added: tuple[tuple[Box, str], ...] = ()
    held_by: str | None = None
    restored: tuple[Restored, ...] = ()

    @property
    def found_still(self) -> tuple[Box, ...]:
        """What was found, less what was restored."""
        boxes = self.found
        for restored in self.restored:
            boxes = tuple(part for box in boxes for part in _around(box, restored.box))
        return boxes

    @property
    def boxes(self) -> tuple[Box, ...]:
        """All that is erased."""
        return (*self.found_still, *(box for box, _ in self.added))

    def hiding_too(self, other: "TextReview") -> "TextReview":
        """Return a copy that also has another review's hold and added boxes."""
        added = tuple(dict.fromkeys((*self.added, *other.added)))
        return replace(self, added=added, held_by=self.held_by or other.held_by)


def _around(box: Box, hole: Box) -> list[Box]:
    cut = box.overlap(hole)
    if not cut.area:
        return [box]
    parts = (
        Box.between(box.x, box.y, box.right, cut.y),
        Box.between(box.x, cut.bottom, box.right, box.bottom),
        Box.between(box.x, cut.y, cut.x, cut.bottom),
        Box.between(cut.right, cut.y, box.right, cut.bottom),
    )
    return [part for part in parts if part.area]


def _text_review(row: Row[Any]) -> TextReview:
    return TextReview(
        row.basis,
        tuple(Box(*box) for box in json.loads(row.found)),
        tuple((Box(*box), login) for box, login in json.loads(row.added)),
        row.held_by,
        tuple(Restored(Box(*box), login, after) for box, login, after in json.loads(row.restored)),
    )


def get(store: Store, study: int, image: int) -> TextReview:
    with store.database.read() as db:
        row = db.execute(select(text_reviews).filter_by(study=study, image=image)).first()
    return _text_review(row) if row else TextReview()


def of_replaced(store: Store, study: int, uid: str) -> TextReview:
    """Give the review of the image that was last retired under a UID."""
    retired = select(images.c.id).filter_by(study=study, uid=uid).where(images.c.retired.is_not(None))
    query = select(text_reviews).filter_by(study=study).where(text_reviews.c.image.in_(retired))
    with store.database.read() as db:
        row = db.execute(query.order_by(text_reviews.c.image.desc())).first()
    return _text_review(row) if row else TextReview()


def put(store: Store, study: int, image: int, text_review: TextReview) -> None:
    lists = {name: json.dumps(getattr(text_review, name)) for name in ("found", "added", "restored")}
    with store.database.write() as db:
        db.execute(delete(text_reviews).filter_by(study=study, image=image))
        db.execute(insert(text_reviews).values(study=study, image=image, **vars(text_review) | lists))


class Seeds(NamedTuple):
    """What the pseudonyms of a study and its patient are made from."""

    patient: str
    study: str


def seeds(store: Store) -> dict[int, Seeds]:
    _fill_seeds(store)
    query = select(studies.c.id, patients.c.alias_seed, studies.c.alias_seed).join_from(studies, patients)
    with store.database.read() as db:
        return {study: Seeds(*both) for study, *both in db.execute(query) if all(both)}


def subjects(store: Store) -> list[tuple[int, int, str]]:
    """List everything that could leave, as (study, image, its seed): each current image, and each study's report."""
    _fill_seeds(store)
    query = select(*images.c["study", "id", "alias_seed"]).where(images.c.retired.is_(None), images.c.alias_seed != "")
    with store.database.read() as db:
        held = [(study, image, seed) for study, image, seed in db.execute(query)]
        return held + [(study, REPORT, str(REPORT)) for study in db.scalars(select(studies.c.id))]


def _fill_seeds(store: Store) -> None:
    """Give a seed to each row that an older program on a shared server stored without one."""
    for table in (patients, studies, images):
        with store.database.read() as db:
            lacking = db.scalars(select(table.c.id).filter_by(alias_seed="")).all()
        for row in lacking:
            with store.database.write() as db:
                db.execute(update(table).filter_by(id=row, alias_seed="").values(alias_seed=secrets.token_hex(16)))


def results_by_patient(store: Store) -> dict[int, list[Pathology]]:
    with store.database.read() as db:
        return grouped(rows(db, Pathology, pathology), lambda result: result.patient)
