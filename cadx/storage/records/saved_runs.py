"""Statistics as they stood on a day. A run holds figures and no cases, so it outlives an erased patient."""

import json
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from cadx.domain.clinic.figures import Statistics
from cadx.domain.dates import now
from cadx.domain.errors import NotFoundError
from cadx.storage.store import Store
from cadx.storage.tables import saved_runs


class SavedRun(NamedTuple):
    id: int
    name: str
    login: str
    saved_at: datetime


def add(store: Store, name: str, login: str, statistics: Statistics) -> int:
    fields = {"name": name, "login": login, "saved_at": now(), "content": json.dumps(statistics.as_dict())}
    with store.database.write() as db:
        return int(db.execute(insert(saved_runs).returning(saved_runs.c.id), fields).scalar_one())


def listed(store: Store) -> list[SavedRun]:
    query = select(*saved_runs.c[SavedRun._fields]).order_by(saved_runs.c.id.desc())
    with store.database.read() as db:
        return [SavedRun(*row) for row in db.execute(query)]


def get(store: Store, run: int) -> tuple[SavedRun, Statistics]:
    query = select(*saved_runs.c[SavedRun._fields], saved_runs.c.content).filter_by(id=run)
    with store.database.read() as db:
        row = db.execute(query).first() if 0 < run < 2**31 else None
    if row is None:
        raise NotFoundError(f"There is no saved run {run}.")
    return SavedRun(*row[:-1]), Statistics.from_dict(json.loads(row.content), row.saved_at.astimezone().date())


def remove(store: Store, run: int) -> None:
    with store.database.write() as db:
        db.execute(delete(saved_runs).filter_by(id=run))
