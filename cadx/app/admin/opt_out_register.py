"""Load opt-outs from a table, and confirm them after a restore."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cadx.app.session import Session
from cadx.app.tables import read_table
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError
from cadx.domain.names import folded
from cadx.domain.placeholders import loose_id
from cadx.storage.records import opt_outs

_COLUMNS = {
    "patient id": (
        *("MRN", "medical record number", "patient number", "patient no", "patient ids", "hospital number"),
        *("hospital no", "record number", "pat id", "pid", "nhs number", "id"),
    ),
    "opted out": ("opt out", "opt out status"),
}
_NO = ("no", "n", "false", "0")


@dataclass(frozen=True)
class Register:
    ids: int
    # The date of the backup that the workspace was restored from, until an admin has confirmed.
    restored_from: datetime | None


@dataclass(frozen=True)
class Loaded:
    ids: int
    new: int
    patients: int
    # The rows whose "opted out" column says no.
    declined: int
    failures: list[str]

    def __str__(self) -> str:
        declined = f" Rows that say no, and change nothing: {self.declined}." * bool(self.declined)
        return f"IDs opted out: {self.ids} ({self.new} new). Patients here who have one: {self.patients}.{declined}"


def register(session: Session) -> Register:
    session.require(Right.FOLLOW_UP)
    return Register(opt_outs.count(session.store), opt_outs.unconfirmed_restore(session.store))


def restore_warning(session: Session) -> str:
    """Say why nothing can be exported, while a restore waits for an admin's word."""
    session.require(Right.EXPORT)
    return opt_outs.restore_warning(session.store)


def load_table(session: Session, path: Path) -> Loaded:
    """Opt out every ID in a table, whether or not the workspace has seen it yet. A table never lifts an opt-out."""
    session.require(Right.FOLLOW_UP)
    rows = read_table(path, _COLUMNS, ["patient id"])
    if not rows:
        raise BadInputError(f"{path.name} lists no patient IDs.")
    wanted = [row for row in rows if folded(row.cells["opted out"]) not in _NO]
    ids, failures = set(), []
    for row in wanted:
        try:
            ids |= _ids_in(row.cells["patient id"])
        except BadInputError as error:
            failures.append(f"{row.label.capitalize()}: {error}")
    return Loaded(len(ids), *_add(session, ids), len(rows) - len(wanted), failures)


def add_id(session: Session, patient_id: str) -> Loaded:
    """Opt out one ID, whether or not the workspace has seen it yet."""
    session.require(Right.FOLLOW_UP)
    ids = _ids_in(patient_id)
    return Loaded(len(ids), *_add(session, ids), 0, [])


def _ids_in(cell: str) -> set[str]:
    if re.fullmatch(r"\d([.,]\d+)?[Ee]\+\d+", cell):
        raise BadInputError("A spreadsheet has rounded this ID. Format the column as text, and enter it again.")
    # A spreadsheet may give a whole number decimals, and a cell may hold several IDs of one woman.
    written = (re.sub(r"^(\d+)[.,]00?$", r"\1", part.strip()) for part in re.split(r"[;\n]|, ", cell))
    if ids := set(map(loose_id, written)) - {""}:
        return ids
    raise BadInputError("An empty or placeholder ID identifies nobody. Find her, and opt her out by her record.")


def _add(session: Session, ids: set[str]) -> tuple[int, int]:
    with session.store.transaction():
        new, matched = opt_outs.add_ids(session.store, ids)
        session.log("loaded research opt-outs", detail=f"{len(ids)} IDs, {new} new")
    return new, matched


def confirm(session: Session) -> datetime | None:
    """Record an admin's word that the opt-outs and erasures since a restored backup are entered. Give its date."""
    session.require(Right.ADMINISTER)
    with session.store.transaction():
        if made := opt_outs.unconfirmed_restore(session.store):
            opt_outs.confirm(session.store)
            session.log("confirmed the opt-outs and erasures", detail=f"since the backup of {made.isoformat()}")
    return made
