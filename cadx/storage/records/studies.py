"""Patients and their studies."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from cadx.domain.dates import now
from cadx.domain.errors import NotFoundError
from cadx.domain.report import Status
from cadx.domain.study import Patient, Study, StudyFilter, StudyHeader, folded
from cadx.storage.crypto.sealing import subkey
from cadx.storage.store import Store
from cadx.storage.tables import erased, facts, images, patients, studies

_PERSON = (patients.c.patient_id, patients.c.name, patients.c.issuer, patients.c.born, patients.c.sex)
STUDY_ROWS = select(studies, *_PERSON, patients.c.opted_out).join_from(studies, patients)
_BY_UID = STUDY_ROWS.where(studies.c.uid == bindparam("uid"))
# A prior waits for no report. This is `Study.for_comparison`.
UNASKED = (studies.c.is_prior | studies.c.photographed) & (studies.c.status == Status.UNREAD)
# With a study's id, the name of the fact that `lost_images` keeps.
WAS_WHOLE = "was whole "

ORDERS = {
    "date": (studies.c.date, studies.c.time),
    "name": (patients.c.name,),
    "patient_id": (patients.c.patient_id,),
    "accession": (studies.c.accession,),
    "status": (studies.c.status, studies.c.date, studies.c.time),
    "category": (studies.c.category,),
}


def _patient(row: Row[Any]) -> Patient:
    return Patient(row.patient_id, row.name, row.issuer, row.born, row.sex)


def as_study(row: Row[Any]) -> Study:
    """Make a study from a row of STUDY_ROWS."""
    same = {name: getattr(row, name) for name in Study.__dataclass_fields__ if name != "patient_row_id"}
    return Study(**{**same, "patient_row_id": row.patient, "patient": _patient(row), "status": Status(row.status)})


def search_words(patient: Patient, *others: str) -> str:
    words = folded(" ".join([patient.name, patient.patient_id, *others])).split()
    return " ".join(dict.fromkeys(words))


def find_or_add(
    store: Store, header: StudyHeader, *, scanner: str = "", archive: str | None = None, patient: int | None = None
) -> int:
    """Give the study's id. One UID under two people makes two studies, so neither's images show under the other.

    A new study goes to `patient`, where the caller knows her row.
    """
    with store.database.write() as db:
        for row in db.execute(_BY_UID, {"uid": header.uid}).all():
            if _patient(row).is_same_in_one_study(header.patient):
                return int(row.id)
        patient = patient or _find_or_add_patient(db, header.patient)
        return _add(db, header, patient=patient, scanner=scanner, archive=archive)


def find_or_add_photographed(store: Store, patient: int, header: StudyHeader) -> int:
    """Give the id of a photographed prior under that very patient, even if she has no ID to be found by."""
    with store.database.write() as db:
        held = db.scalar(select(studies.c.id).filter_by(uid=header.uid, patient=patient))
        return held or _add(db, header, patient=patient, photographed=True)


def _add(db: Connection, header: StudyHeader, **fields: object) -> int:
    fields |= {name: getattr(header, name) for name in ("uid", "date", "time", "accession", "description")}
    fields |= {"search": search_words(header.patient, header.accession, header.description), "received_at": now()}
    return int(db.execute(insert(studies).returning(studies.c.id), fields).scalar_one())


def _find_or_add_patient(db: Connection, patient: Patient) -> int:
    if patient.patient_id:
        rows = db.execute(select(patients).where(patients.c.patient_id == patient.patient_id)).all()
        same = [row for row in rows if _patient(row) == patient] or [
            r for r in rows if _patient(r).is_same_person(patient)
        ]
        # With no birth date, a name can fit two people who differ only in theirs.
        if len(same) == 1:
            if patient.born and not same[0].born:
                db.execute(update(patients).where(patients.c.id == same[0].id).values(born=patient.born))
            return int(same[0].id)
    return int(db.execute(insert(patients).returning(patients.c.id), vars(patient)).scalar_one())


def get(store: Store, study: int) -> Study:
    with store.database.read() as db:
        row = db.execute(STUDY_ROWS.where(studies.c.id == study)).first() if 0 < study < 2**31 else None
    if row is None:
        raise NotFoundError(f"There is no study {study}.")
    return as_study(row)


def with_uid(store: Store, uid: str) -> list[Study]:
    with store.database.read() as db:
        return [as_study(row) for row in db.execute(_BY_UID, {"uid": uid})]


def matching(store: Store, wanted: StudyFilter) -> list[Study]:
    query = STUDY_ROWS
    for word in folded(wanted.text).split():
        query = query.where(studies.c.search.contains(word, autoescape=True))
    if wanted.statuses:
        listed = studies.c.status.in_(wanted.statuses) & ~UNASKED
        query = query.where(listed | (studies.c.late_images > 0) if wanted.or_late else listed)
    if wanted.only_priors:
        query = query.where(UNASKED)
    if wanted.patient_row_id is not None:
        query = query.where(studies.c.patient == wanted.patient_row_id)
    order = [
        column.desc().nulls_last() if wanted.descending else column.asc().nulls_first()
        for column in (*ORDERS[wanted.order], studies.c.id)
    ]
    with store.database.read() as db:
        return [as_study(row) for row in db.execute(query.order_by(*order).limit(wanted.limit))]


def change(store: Store, study: int, **fields: object) -> None:
    with store.database.write() as db:
        db.execute(update(studies).where(studies.c.id == study).values(fields))
        if "complete" in fields:
            db.execute(delete(facts).filter_by(name=f"{WAS_WHOLE}{study}"))


def set_opted_out(store: Store, patient: int, opted_out: bool) -> None:
    with store.database.write() as db:
        db.execute(update(patients).where(patients.c.id == patient).values(opted_out=opted_out))


def remove(store: Store, study: int) -> list[str]:
    """Delete the study's rows, and give the files that are now to be removed."""
    store.vault.check_mounted()
    with store.database.write() as db:
        files = db.scalars(select(images.c.file).where(images.c.study == study, images.c.file.is_not(None))).all()
        db.execute(delete(studies).where(studies.c.id == study))
    return list(files)


def erase_patient(store: Store, patient: int) -> list[str]:
    """Delete every row of hers, and give the files that are now to be removed."""
    store.vault.check_mounted()
    with store.database.write() as db:
        hers = studies.c.patient == patient
        files = db.scalars(select(images.c.file).join(studies).where(hers, images.c.file.is_not(None))).all()
        for uid in db.scalars(select(studies.c.uid).where(hers)).all():
            if not was_erased(store, uid):
                db.execute(insert(erased).values(digest=_digest(store, uid)))
        db.execute(delete(patients).where(patients.c.id == patient))
    return list(files)


def was_erased(store: Store, uid: str) -> bool:
    with store.database.read() as db:
        return db.execute(select(erased).where(erased.c.digest == _digest(store, uid))).first() is not None


def is_wanted(store: Store, header: StudyHeader) -> bool:
    """Tell whether an archive's study is new or not whole here. One that was erased is never wanted."""
    held = with_uid(store, header.uid)
    if not held:
        return not was_erased(store, header.uid)
    return not all(study.complete for study in held) or sum(study.instances for study in held) < (header.expected or 0)


def _digest(store: Store, uid: str) -> str:
    return subkey(store.key("erased"), uid).hex()
