"""Patients."""

from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from cadx.domain.study import Patient
from cadx.storage.crypto.sealing import subkey
from cadx.storage.store import Store
from cadx.storage.tables import erased, images, patients, studies


def as_patient(row: Row[Any]) -> Patient:
    return Patient(row.patient_id, row.name, row.issuer, row.born, row.sex)


def find_or_add_patient(db: Connection, patient: Patient) -> int:
    if patient.patient_id:
        rows = db.execute(select(patients).where(patients.c.patient_id == patient.patient_id)).all()
        same = [row for row in rows if as_patient(row) == patient] or [
            r for r in rows if as_patient(r).is_same_person(patient)
        ]
        # With no birth date, a name can fit two people who differ only in theirs.
        if len(same) == 1:
            if patient.born and not same[0].born:
                db.execute(update(patients).where(patients.c.id == same[0].id).values(born=patient.born))
            return int(same[0].id)
    return int(db.execute(insert(patients).returning(patients.c.id), vars(patient)).scalar_one())


def set_opted_out(store: Store, patient: int, opted_out: bool) -> None:
    with store.database.write() as db:
        db.execute(update(patients).where(patients.c.id == patient).values(opted_out=opted_out))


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


def _digest(store: Store, uid: str) -> str:
    return subkey(store.key("erased"), uid).hex()
