"""Tissue diagnoses."""

import json
from collections.abc import Collection
from dataclasses import fields
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from cadx.domain.clinic.lab_patients import Chart, Reported
from cadx.domain.clinic.lab_results import LabResult, Superseded
from cadx.domain.clinic.outcomes import LesionRow, Pathology
from cadx.domain.errors import NotFoundError
from cadx.domain.placeholders import loose_id
from cadx.domain.report import Status
from cadx.domain.study import Patient
from cadx.storage.records.outcomes import batches
from cadx.storage.records.patients import kept_records
from cadx.storage.records.studies import UNASKED
from cadx.storage.store import Store
from cadx.storage.tables import exams, lesions, pathology, patients, studies

_COLUMNS = pathology.c[tuple(field.name for field in fields(LabResult))]
_PERSON = patients.c["patient_id", "name", "issuer", "born"]


def _as_result(row: Any) -> LabResult:
    *values, history = row[: len(_COLUMNS)]
    return LabResult(*values, history=tuple(Superseded(**one) for one in json.loads(history or "[]")))  # type: ignore[misc]


def _results(db: Connection, *conditions: ColumnElement[bool]) -> list[LabResult]:
    return list(map(_as_result, db.execute(select(*_COLUMNS).where(*conditions).order_by(*pathology.c["date", "id"]))))


def add(store: Store, entry: Pathology) -> bool:
    """Add a result that needs no checks, such as a simulated one. Say whether it is new."""
    same = {name: getattr(entry, name) for name in ("patient", "date", "result", "track", "side", "specimen")}
    with store.database.write() as db:
        if db.execute(select(pathology.c.id).filter_by(**same)).first():
            return False
        put(store, LabResult(**entry._replace(id=0)._asdict()))
    return True


def put(store: Store, result: LabResult) -> int:
    """Store a result, in place of the one with its id if it has one. Give its id."""
    values = {name: value for name, value in vars(result).items() if name != "id"}
    values["history"] = json.dumps([one._asdict() for one in result.history]) if result.history else None
    with store.database.write() as db:
        if result.id:
            db.execute(update(pathology).filter_by(id=result.id), values)
            return result.id
        if db.scalar(select(patients.c.id).filter_by(id=result.patient)) is None:
            raise NotFoundError("The patient was erased meanwhile.")
        return int(db.execute(insert(pathology).returning(pathology.c.id), values).scalar_one())


def get(store: Store, entry: int) -> LabResult:
    with store.database.read() as db:
        found = _results(db, pathology.c.id == entry) if 0 < entry < 2**31 else []
    if not found:
        raise NotFoundError(f"There is no pathology result {entry}.")
    return found[0]


def remove(store: Store, entry: int) -> None:
    with store.database.write() as db:
        db.execute(delete(pathology).filter_by(id=entry))


def newest(store: Store) -> list[tuple[LabResult, Patient]]:
    query = select(*_COLUMNS, *patients.c["patient_id", "name"]).join_from(pathology, patients)
    with store.database.read() as db:
        found = db.execute(query.order_by(pathology.c.date.desc(), pathology.c.id.desc()))
        return [(_as_result(row), Patient(*row[-2:])) for row in found]


def numbered(store: Store) -> list[LabResult]:
    """List the results that bear a specimen number."""
    with store.database.read() as db:
        return _results(db, pathology.c.specimen != "")


def unjudged(store: Store, kinds: Collection[str]) -> list[LabResult]:
    """List the lesions' results of these kinds on whose concordance no radiologist has given her word."""
    with store.database.read() as db:
        waiting = pathology.c.concordant.is_(None), pathology.c.track.is_not(None), pathology.c.result.in_(kinds)
        return _results(db, *waiting)


def patients_like(store: Store, loose_ids: Collection[str], born: Collection[date] = ()) -> set[int]:
    """Find the patients who have, or had before a merge, an ID like one of these, or one of these birth dates."""
    with store.database.read() as db:
        people = db.execute(select(*patients.c["id", "patient_id", "born"]))
        found = {row_id for row_id, number, day in people if day in born or loose_id(number) in loose_ids}
    kept = kept_records(store)
    return {kept.get(row_id, row_id) for row_id in found}


def charts(store: Store, row_ids: Collection[int]) -> dict[int, Chart]:
    """Load the charts of these patients. One who was erased, or merged into another, has none."""
    kept, found = kept_records(store), {}
    with store.database.read() as db:
        for batch in batches(set(row_ids) - kept.keys()):
            for row_id, *person in db.execute(select(patients.c.id, *_PERSON).where(patients.c.id.in_(batch))):
                found[row_id] = Chart(row_id, Patient(*person))
            _fill(db, found, batch)
        for batch in batches(alias for alias, into in kept.items() if into in found):
            for alias, *person in db.execute(select(patients.c.id, *_PERSON).where(patients.c.id.in_(batch))):
                found[kept[alias]].aliases.append((alias, Patient(*person)))
    return found


def _fill(db: Connection, found: dict[int, Chart], row_ids: Collection[int]) -> None:
    reported = (
        select(exams.c.patient, exams.c.date, studies.c.accession, *lesions.c[LesionRow._fields])
        .join_from(exams, studies, exams.c.study == studies.c.id)
        .join(lesions, lesions.c.study == exams.c.study)
        .order_by(exams.c.date, exams.c.study, lesions.c.number)
    )
    for patient, day, accession, *lesion in db.execute(reported.where(exams.c.patient.in_(row_ids))):
        found[patient].lesions.append(Reported(day, accession, LesionRow(*lesion)))
    for result in _results(db, pathology.c.patient.in_(row_ids)):
        found[result.patient].results.append(result)
    is_unsigned = ((studies.c.status != Status.SIGNED) & ~UNASKED).label("is_unsigned")
    query = select(*studies.c["patient", "patient_name", "date", "accession", "blocked"], is_unsigned)
    for study in db.execute(query.where(studies.c.patient.in_(row_ids))):
        chart = found[study.patient]
        chart.accessions.add(study.accession)
        chart.has_blocked_study |= study.blocked is not None
        if study.is_unsigned and study.date:
            chart.unsigned.append(study.date)
        if study.patient_name not in (None, chart.patient.name):
            chart.aliases.append((chart.row_id, chart.patient.named(study.patient_name)))
