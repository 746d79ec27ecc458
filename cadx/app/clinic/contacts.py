"""Enter and import the addresses that letters go to."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cadx.app.session import Session
from cadx.app.tables import Row, read_table
from cadx.domain.access import Right
from cadx.domain.clinic.contact_details import COLUMNS, ContactDetails, details_in, whose
from cadx.domain.clinic.outcomes import grouped
from cadx.domain.errors import BadInputError
from cadx.domain.placeholders import loose_id
from cadx.storage.records import contact_details, patients


class Imported(NamedTuple):
    changed: int
    unchanged: int
    # Each row that was not taken, with the cause.
    skipped: list[str]


def get_details(session: Session, patient: int) -> ContactDetails:
    session.require(Right.FOLLOW_UP)
    return contact_details.of_patients(session.store, [patient]).get(patient, ContactDetails())


def set_details(session: Session, patient: int, fields: Mapping[str, str]) -> None:
    """Change the named fields of a patient's details. An empty text clears one."""
    session.require(Right.FOLLOW_UP)
    with session.store.transaction():
        patients.get(session.store, patient)
        contact_details.put(session.store, {patient: get_details(session, patient).but(**fields)})
        session.log("changed contact details", detail=f"P{patient}")


def import_details(session: Session, path: Path) -> Imported:
    """Take details from a table, for each row whose ID, name and birth date agree with a patient's.

    An empty cell leaves what is stored.
    """
    session.require(Right.FOLLOW_UP)
    store = session.store
    rows = read_table(path, COLUMNS, required=["patient id", "birth date"])
    _check_columns(path, rows)
    by_id = grouped(contact_details.every_patient(store).items(), lambda pair: loose_id(pair[1].patient_id))
    kept, skipped = patients.kept_records(store), []
    found: dict[int, list[tuple[Row, dict[str, str]]]] = {}
    for row in rows:
        try:
            records = whose(row.cells, dict(by_id.get(loose_id(row.cells["patient id"]), ())))
            if len(hers := {kept.get(record, record) for record in records}) > 1:
                raise BadInputError("Several records have this ID, name and birth date. Merge them first.")
            fields = details_in(row.cells)
            found.setdefault(hers.pop(), []).append((row, fields))
        except BadInputError as error:
            skipped.append(f"{row.label.capitalize()} (ID {row.cells['patient id'][:64]}): {error}")
    with store.transaction():
        stored, changed, unchanged = contact_details.of_patients(store, found), {}, 0
        for patient, ((row, fields), *others) in found.items():
            if any(other != fields for _, other in others):
                labels = ", ".join(other.label for other, _ in others)
                skipped.append(f"{row.label.capitalize()} and {labels} give different details for one patient.")
            elif (new := stored.get(patient, ContactDetails()).but(**fields)) != stored.get(patient):
                changed[patient] = new
            else:
                unchanged += 1
        contact_details.put(store, changed)
        session.log("imported contact details", detail=f"{len(changed)} patients")
    return Imported(len(changed), unchanged, skipped)


def _check_columns(path: Path, rows: Sequence[Row]) -> None:
    for names in (("name", "last name"), ("address", "phone", "mobile", "email")):
        if not any(row.cells[name] for row in rows for name in names):
            raise BadInputError(f"{path.name} has nothing in a column called {' or '.join(names)}.")
