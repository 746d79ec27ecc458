"""Notes on follow-ups that were made while their study was under another woman."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, delete, update

from cadx.domain.clinic.follow_up import ANOTHER_PATIENT, Action
from cadx.storage.records import tracks
from cadx.storage.store import Store
from cadx.storage.tables import follow_up_notes

_NOTES = follow_up_notes.c


def _on(studies: Collection[int], results: Collection[int]) -> ColumnElement[bool]:
    return _NOTES.study.in_(studies) | _NOTES.result.in_(results)


def set_aside(store: Store, studies: Collection[int], results: Collection[int], since: datetime | None = None) -> int:
    """Keep what was done for one woman from closing, booking or sparing a letter for another. Count the notes."""
    chosen = update(follow_up_notes).where(
        _on(studies, results),
        _NOTES.action.not_in([Action.OPENED, Action.LAPSED]),
        _NOTES.category != ANOTHER_PATIENT,
        *([_NOTES.at >= since] if since else []),
    )
    with store.database.write() as db:
        return db.execute(
            chosen.values(category=ANOTHER_PATIENT, text="Under another patient: " + _NOTES.text)
        ).rowcount


def erase(store: Store, study: int, record: int) -> None:
    """Delete those of a study and of its lesions' results. `record` is the patient whom it is now under."""
    results = [result for result, owner in tracks.studies_of_results(store, record).items() if owner == study]
    with store.database.write() as db:
        db.execute(delete(follow_up_notes).where(_on([study], results), _NOTES.category == ANOTHER_PATIENT))
