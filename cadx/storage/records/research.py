"""What was found in an image, and what reviewers decided. Every project shares it: a name is a name in all."""

import json
from dataclasses import dataclass

from sqlalchemy import delete, insert, select

from cadx.domain.clinic.outcomes import Pathology, grouped
from cadx.domain.geometry import Box
from cadx.storage.records.outcomes import rows
from cadx.storage.store import Store
from cadx.storage.tables import images, pathology, studies, text_reviews

# In place of an image's id, for the study's signed report.
REPORT = 0


@dataclass(frozen=True)
class TextReview:
    # The release and the stored file that `found` holds for. Empty until the image has been searched.
    basis: str = ""
    found: tuple[Box, ...] = ()
    # Each with the login of who drew it.
    added: tuple[tuple[Box, str], ...] = ()
    held_by: str | None = None

    @property
    def boxes(self) -> tuple[Box, ...]:
        return (*self.found, *(box for box, _ in self.added))


def get(store: Store, study: int, image: int) -> TextReview:
    with store.database.read() as db:
        row = db.execute(select(text_reviews).filter_by(study=study, image=image)).first()
    if row is None:
        return TextReview()
    found = tuple(Box(*box) for box in json.loads(row.found))
    return TextReview(row.basis, found, tuple((Box(*box), login) for box, login in json.loads(row.added)), row.held_by)


def put(store: Store, study: int, image: int, text_review: TextReview) -> None:
    fields = {**vars(text_review), "found": json.dumps(text_review.found), "added": json.dumps(text_review.added)}
    with store.database.write() as db:
        db.execute(delete(text_reviews).filter_by(study=study, image=image))
        db.execute(insert(text_reviews).values(study=study, image=image, **fields))


def subjects(store: Store) -> list[tuple[int, int]]:
    """List everything that could leave, as (study, image): each image, and each study's report."""
    with store.database.read() as db:
        held = [(study, image) for study, image in db.execute(select(images.c.study, images.c.id))]
        return held + [(study, REPORT) for study in db.scalars(select(studies.c.id))]


def results_by_patient(store: Store) -> dict[int, list[Pathology]]:
    with store.database.read() as db:
        return grouped(rows(db, Pathology, pathology), lambda result: result.patient)
