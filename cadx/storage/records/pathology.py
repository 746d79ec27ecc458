"""Tissue diagnoses."""

from collections.abc import Collection

from sqlalchemy import delete, insert, select

from cadx.domain.clinic.lab_matching import Chart, Reported, loose_id
from cadx.domain.clinic.outcomes import LesionRow, Pathology
from cadx.domain.errors import NotFoundError
from cadx.domain.study import Patient
from cadx.storage.records.outcomes import batches, rows
from cadx.storage.store import Store
from cadx.storage.tables import exams, lesions, pathology, patients, studies


def add(store: Store, entry: Pathology) -> bool:
    """Add a result, and say whether it is new. One that gains its lesion replaces its copy that had none."""
    fields = {name: getattr(entry, name) for name in ("patient", "date", "result", "track", "side")}
    with store.database.write() as db:
        if db.scalar(select(patients.c.id).filter_by(id=entry.patient)) is None:
            raise NotFoundError("The patient was erased meanwhile.")
        if db.execute(select(pathology.c.id).filter_by(**fields)).first():
            return False
        db.execute(delete(pathology).filter_by(**{**fields, "track": None}, diagnosis=entry.diagnosis))
        db.execute(insert(pathology), {**fields, "diagnosis": entry.diagnosis})
    return True


def remove(store: Store, entry: int) -> None:
    with store.database.write() as db:
        if not (0 < entry < 2**31 and db.execute(delete(pathology).filter_by(id=entry)).rowcount):
            raise NotFoundError(f"There is no pathology result {entry}.")


def newest(store: Store) -> list[tuple[Pathology, Patient]]:
    query = select(*pathology.c[Pathology._fields], *patients.c["patient_id", "name"]).join_from(pathology, patients)
    with store.database.read() as db:
        found = db.execute(query.order_by(pathology.c.date.desc(), pathology.c.id.desc()))
        return [(Pathology(*row[:-2]), Patient(*row[-2:])) for row in found]


def charts(store: Store, loose_ids: Collection[str]) -> list[Chart]:
    """Load the chart of every patient whose ID is like one of these."""
    reported = (
        select(exams.c.patient, exams.c.date, studies.c.accession, *lesions.c[LesionRow._fields])
        .join_from(exams, studies, exams.c.study == studies.c.id)
        .join(lesions, lesions.c.study == exams.c.study)
        .order_by(exams.c.date, exams.c.study, lesions.c.number)
    )
    with store.database.read() as db:
        people = db.execute(select(*patients.c["id", "patient_id", "name", "issuer", "born"]))
        found = {row[0]: Chart(row[0], Patient(*row[1:])) for row in people if loose_id(row[1]) in loose_ids}
        for row_ids in batches(found):
            for patient, day, accession, *lesion in db.execute(reported.where(exams.c.patient.in_(row_ids))):
                found[patient].lesions.append(Reported(day, accession, LesionRow(*lesion)))
            for result in rows(db, Pathology, pathology, pathology.c.patient.in_(row_ids)):
                found[result.patient].results.append(result)
    return list(found.values())
