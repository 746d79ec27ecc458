"""The queue of signed reports on their way to an archive."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, insert, select, update

from cadx.domain.dates import now
from cadx.storage.store import Store
from cadx.storage.tables import deliveries

_LONGEST_WAIT = timedelta(minutes=30)
_WAITING = deliveries.c.sent_at.is_(None)


@dataclass(frozen=True)
class Delivery:
    id: int
    study: int
    version: int
    archive: str
    attempts: int
    error: str | None
    next_try: datetime
    # When nothing more was owed.
    sent_at: datetime | None
    # The forms that the archive has taken.
    taken: tuple[str, ...]

    @property
    def is_due(self) -> bool:
        # A time further off than the longest wait was written by a clock that was ahead.
        return not now() < self.next_try <= now() + _LONGEST_WAIT


def _delivery(row: Row[Any]) -> Delivery:
    return Delivery(**{**row._asdict(), "taken": tuple(filter(None, row.taken.split(",")))})


def _found(store: Store, *conditions: ColumnElement[bool]) -> list[Delivery]:
    with store.database.read() as db:
        return [_delivery(row) for row in db.execute(select(deliveries).where(*conditions).order_by(deliveries.c.id))]


def enqueue(store: Store, study: int, version: int, archive: str) -> Delivery:
    fields = {"study": study, "version": version, "archive": archive}
    with store.database.write() as db:
        row = db.execute(select(deliveries).filter_by(**fields)).first()
        return _delivery(
            row or db.execute(insert(deliveries).values(next_try=now(), **fields).returning(deliveries)).one()
        )


def waiting(store: Store) -> list[Delivery]:
    return _found(store, _WAITING)


def of_study(store: Store, study: int) -> list[Delivery]:
    return _found(store, deliveries.c.study == study)


def record_taken(store: Store, delivery: Delivery, form: str) -> None:
    """Record that the archive took one object, even if the delivery was cancelled while it was on its way."""
    with store.database.write() as db:
        for held in _found(store, deliveries.c.id == delivery.id):
            taken = ",".join(dict.fromkeys([*held.taken, form]))
            db.execute(update(deliveries).filter_by(id=held.id).values(taken=taken))


def record_attempt(store: Store, delivery: Delivery, error: str | None) -> None:
    wait = min(_LONGEST_WAIT, timedelta(minutes=2 ** min(delivery.attempts, 5)))
    outcome = {"next_try": now() + wait} if error else {"sent_at": now()}
    with store.database.write() as db:
        db.execute(
            update(deliveries).filter_by(id=delivery.id).values(attempts=delivery.attempts + 1, error=error, **outcome)
        )


def cancel_waiting(store: Store, study: int) -> None:
    """Send no more of a study's queued versions. The rows stay, to say which archives may hold a part of them."""
    with store.database.write() as db:
        db.execute(update(deliveries).where(deliveries.c.study == study, _WAITING).values(sent_at=now(), error=None))
