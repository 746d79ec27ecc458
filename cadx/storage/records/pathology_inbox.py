"""Every row that a laboratory has sent: those that wait for a person, and how the others were settled."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, insert, select, update

from cadx.domain.clinic.lab_results import LabResult
from cadx.domain.clinic.lab_rows import LabRow, Specimen
from cadx.domain.clinic.lab_words import BUILT_IN
from cadx.domain.clinic.outcomes import Result
from cadx.domain.dates import now
from cadx.domain.errors import NotFoundError
from cadx.domain.written_dates import DateOrder
from cadx.storage.crypto.sealing import subkey
from cadx.storage.store import Store
from cadx.storage.tables import pathology
from cadx.storage.tables import pathology_inbox as inbox

_RESULT, _DISMISSED = "result ", "dismissed: "


class Received(NamedTuple):
    id: int
    digest: str
    row: LabRow
    may_be_cancer: bool
    received_at: datetime
    settled_at: datetime | None
    settled_by: str | None
    # While the row waits again, this says why.
    settled_as: str | None

    @property
    def result(self) -> int | None:
        """The id of the result that it was stored as."""
        how = self.settled_as or ""
        return int(how.removeprefix(_RESULT)) if how.startswith(_RESULT) else None

    @property
    def dismissal(self) -> str:
        how = self.settled_as or ""
        return how.removeprefix(_DISMISSED) if how.startswith(_DISMISSED) else ""

    @property
    def reopened(self) -> str:
        """Why a row that was settled waits again. Only a person settles such a row."""
        return "" if self.settled_at else self.settled_as or ""


def digests(store: Store, rows: Iterable[LabRow]) -> list[str]:
    """Name each row of a file by what it says. Two that say the same may be of two lesions, so they are counted."""
    key, seen, found = store.key("pathology inbox"), Counter[str](), []
    for row in rows:
        seen[gist := json.dumps(row.gist)] += 1
        found.append(subkey(key, f"{gist}{seen[gist]}").hex())
    return found


def _found(store: Store, *conditions: ColumnElement[bool]) -> list[Received]:
    with store.database.read() as db:
        rows = db.execute(select(inbox).where(*conditions).order_by(inbox.c.id))
        return [Received(row.id, row.digest, _as_row(row.content), *row[-5:]) for row in rows]


def _as_row(content: str) -> LabRow:
    fields = json.loads(content)
    return LabRow(**fields | {"orders": {column: DateOrder(order) for column, order in fields["orders"].items()}})


def get(store: Store, row_id: int) -> Received:
    if not (found := _found(store, inbox.c.id == row_id) if 0 < row_id < 2**31 else []):
        raise NotFoundError(f"The pathology inbox has no row {row_id}.")
    return found[0]


def with_digests(store: Store, wanted: list[str]) -> dict[str, Received]:
    batches = (wanted[start : start + 10_000] for start in range(0, len(wanted), 10_000))
    return {one.digest: one for batch in batches for one in _found(store, inbox.c.digest.in_(batch))}


def waiting(store: Store) -> list[Received]:
    """List the rows that wait: possible cancers first, then the oldest."""
    return sorted(_found(store, inbox.c.settled_at.is_(None)), key=lambda one: not one.may_be_cancer)


def questioned(store: Store, patient: int | None = None) -> dict[int, int]:
    """Find the benign results that a waiting row may overturn, of one patient or of all. Give each one's row."""
    query = (
        select(inbox.c.id.label("row"), inbox.c.content, *pathology.c["id", "patient", "date", "side", "specimen"])
        .join_from(inbox, pathology, inbox.c.patient == pathology.c.patient)
        .where(inbox.c.settled_at.is_(None), pathology.c.result == Result.BENIGN.value)
    )
    with store.database.read() as db:
        pairs = db.execute(query.where(inbox.c.patient == patient) if patient else query).all()
    return {
        pair.id: pair.row
        for pair in pairs
        if Specimen(_as_row(pair.content), BUILT_IN, date.today()).may_overturn(
            LabResult(pair.patient, pair.date, Result.BENIGN, side=pair.side, specimen=pair.specimen)
        )
    }


def dismissed(store: Store) -> list[Received]:
    return _found(store, inbox.c.settled_as.startswith(_DISMISSED))[::-1]


def receive(store: Store, digest: str, row: LabRow, patient: int | None, *, may_be_cancer: bool) -> int:
    """Keep a row, or bring the one with its digest up to date. Give its id."""
    values = {"patient_id": row["patient id"], "patient": patient, "may_be_cancer": may_be_cancer}
    values["content"] = json.dumps(vars(row))
    with store.database.write() as db:
        known = db.scalar(update(inbox).filter_by(digest=digest).returning(inbox.c.id), values)
        new = {**values, "digest": digest, "received_at": now()}
        return int(known or db.execute(insert(inbox).returning(inbox.c.id), new).scalar_one())


def _change(store: Store, condition: ColumnElement[bool], values: Mapping[str, Any]) -> None:
    with store.database.write() as db:
        db.execute(update(inbox).where(condition), dict(values))


def settle(store: Store, row_id: int, login: str, patient: int, result: int) -> None:
    values = {"settled_at": now(), "settled_by": login, "settled_as": f"{_RESULT}{result}", "patient": patient}
    _change(store, inbox.c.id == row_id, values)


def dismiss(store: Store, row_id: int, login: str, reason: str) -> None:
    _change(store, inbox.c.id == row_id, {"settled_at": now(), "settled_by": login, "settled_as": _DISMISSED + reason})


def reopen(store: Store, row_id: int) -> None:
    _change(store, inbox.c.id == row_id, _waiting_again("It was dismissed, and then reopened."))


def reopen_result(store: Store, result: int) -> None:
    """Let the rows that were stored as a result wait again."""
    _change(store, inbox.c.settled_as == f"{_RESULT}{result}", _waiting_again("Its result was removed."))


def _waiting_again(why: str) -> dict[str, Any]:
    return {"settled_at": None, "settled_by": None, "settled_as": why}
