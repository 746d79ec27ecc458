"""Signed exams, lesions and pathology in bulk, and the names behind study ids."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, Table, Text, literal, select

from cadx.domain.clinic.amendments import signers
from cadx.domain.clinic.figures import Selection
from cadx.domain.clinic.follow_up import ANOTHER_PATIENT
from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology, Records, StudySummary
from cadx.domain.clinic.readers import Readers
from cadx.domain.study import DEMO_ISSUER, Patient
from cadx.storage.store import Store
from cadx.storage.tables import accounts, exams, follow_up_notes, lesions, pathology, patients, studies

T = TypeVar("T", Exam, LesionRow, Pathology)
CASE_COLUMNS = (
    studies.c.id,
    patients.c.name,
    patients.c.patient_id,
    *studies.c["date", "accession", "category", "reader"],
)
# Below both databases' limit on a statement's parameters.
_BATCH = 10_000


def rows(
    db: Connection,
    shape: type[T],
    table: Table,
    *conditions: ColumnElement[bool],
    last: str = "",
    but: Sequence[str] = (),
) -> list[T]:
    """Read a table's rows as named tuples. The fields after `last`, and those in `but`, keep their defaults."""
    fields = shape._fields[: shape._fields.index(last) + 1] if last else shape._fields
    rest = tuple(shape._field_defaults[name] for name in shape._fields[len(fields) :])
    columns = [literal(shape._field_defaults[name], Text) if name in but else table.c[name] for name in fields]
    found = db.execute(select(*columns).where(*conditions))
    return [tuple.__new__(shape, row[:] + rest) for batch in found.partitions(200) for row in batch]


def batches(ids: Iterable[int]) -> Iterator[Sequence[int]]:
    ordered = sorted(set(ids))
    return (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH))


def as_summary(row: Sequence[Any]) -> StudySummary:
    """Make a summary from a row that starts with CASE_COLUMNS."""
    return StudySummary(row[0], Patient("", row[1]).display_name, *row[2:7])


def seen_in(store: Store, selection: Selection) -> Records:
    """Load the whole history of each patient who had an exam in the chosen period, since episodes cross its edges."""
    period = [exams.c.date >= selection.start] if selection.start else []
    period += [exams.c.date <= selection.end] if selection.end else []
    theirs = [exams.c.patient.in_(select(exams.c.patient).where(*period))] if period else []
    reported = [lesions.c.study.in_(select(exams.c.study).where(*theirs))] if period else []
    with store.database.read() as db:
        return Records(
            rows(db, Exam, exams, *theirs, but=["advice"]),
            rows(db, LesionRow, lesions, *reported, last="terms", but=["recheck_on"]),
            rows(db, Pathology, pathology, last="positive_nodes", but=["diagnosis", "specimen", "procedure"]),
            blocked_studies(db),
            _biopsy_closed(db),
        )


def demonstration_patients(store: Store) -> set[int]:
    with store.database.read() as db:
        return set(db.scalars(select(patients.c.id).where(patients.c.issuer == DEMO_ISSUER)))


def past_reports(store: Store) -> set[int]:
    """Give the studies that are past reports from a table."""
    with store.database.read() as db:
        return set(db.scalars(select(studies.c.id).where(studies.c.from_table)))


def of_patient(store: Store, patient: int) -> Records:
    hers: Select[Any] = select(exams.c.study).where(exams.c.patient == patient)
    with store.database.read() as db:
        return Records(
            rows(db, Exam, exams, exams.c.patient == patient),
            rows(db, LesionRow, lesions, lesions.c.study.in_(hers)),
            rows(db, Pathology, pathology, pathology.c.patient == patient),
            blocked_studies(db, studies.c.patient == patient),
            _biopsy_closed(db, follow_up_notes.c.study.in_(hers)),
        )


def blocked_studies(db: Connection, *conditions: ColumnElement[bool]) -> frozenset[int]:
    return frozenset(db.scalars(select(studies.c.id).where(studies.c.blocked.is_not(None), *conditions)))


def _biopsy_closed(db: Connection, *conditions: ColumnElement[bool]) -> frozenset[int]:
    notes = follow_up_notes.c
    query = select(notes.study, notes.track, notes.action).where(notes.category != ANOTHER_PATIENT).order_by(notes.id)
    acts = db.execute(query.where(notes.kind == "biopsy", notes.action.in_(["closed", "reopened"]), *conditions))
    latest = {(study, track): action for study, track, action in acts}
    return frozenset(study for (study, _), action in latest.items() if action == "closed")


def readers(store: Store) -> Readers:
    with store.database.read() as db:
        signatures = {(login, name) for login, name in db.execute(select(exams.c.login, exams.c.reader).distinct())}
        signatures.update(*map(signers, db.scalars(select(exams.c.history).where(exams.c.history.is_not(None)))))
        names = {row.login: row.name for row in db.execute(select(accounts.c.login, accounts.c.name))}
    return Readers(signatures, names)


def cases(store: Store, study_ids: Iterable[int]) -> dict[int, StudySummary]:
    query = select(*CASE_COLUMNS).join_from(studies, patients)
    with store.database.read() as db:
        found = (db.execute(query.where(studies.c.id.in_(ids))).all() for ids in batches(study_ids))
        return {row[0]: as_summary(row) for batch in found for row in batch}
