"""The queue of signed reports on their way to an archive."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, insert, select, update

from cadx.domain.dates import now
from cadx.storage.store import Store
from cadx.storage.tables import deliveries


@dataclass(frozen=True)
class Delivery:
    id: int
    study: int
    version: int
    archive: str
    attempts: int
    error: str | None
    next_try: datetime
    sent_at: datetime | None
    taken: str


def enqueue(store: Store, study: int, version: int, archive: str) -> Delivery:
    fields = {"study": study, "version": version, "archive": archive}
    with store.database.write() as db:
        row = db.execute(select(deliveries).filter_by(**fields)).first()
        return Delivery(
            *(row or db.execute(insert(deliveries).values(next_try=now(), **fields).returning(deliveries)).one())
        )


def waiting(store: Store) -> list[Delivery]:
    with store.database.read() as db:
        rows = db.execute(select(deliveries).where(deliveries.c.sent_at.is_(None)).order_by(deliveries.c.id))
        return [Delivery(*row) for row in rows]


def of_study(store: Store, study: int) -> list[Delivery]:
    with store.database.read() as db:
        return [
            Delivery(*row) for row in db.execute(select(deliveries).filter_by(study=study).order_by(deliveries.c.id))
        ]


def record_attempt(store: Store, delivery: Delivery, error: str | None) -> None:
    wait = timedelta(minutes=min(30, 2 ** min(delivery.attempts, 5)))
    outcome = {"next_try": now() + wait} if error else {"sent_at": now()}
    with store.database.write() as db:
        db.execute(
            update(deliveries).filter_by(id=delivery.id).values(attempts=delivery.attempts + 1, error=error, **outcome)
        )


def cancel_waiting(store: Store, study: int) -> None:
    with store.database.write() as db:
        db.execute(delete(deliveries).where(deliveries.c.study == study, deliveries.c.sent_at.is_(None)))
