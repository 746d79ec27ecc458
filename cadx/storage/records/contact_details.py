"""Patients' addresses and telephone numbers."""

from collections.abc import Iterable, Mapping

from sqlalchemy import delete, insert, select

from cadx.domain.clinic.contact_details import ContactDetails
from cadx.domain.study import Patient
from cadx.storage.records.outcomes import batches
from cadx.storage.records.patients import as_patient
from cadx.storage.store import Store
from cadx.storage.tables import contact_details, patients


def of_patients(store: Store, chosen: Iterable[int]) -> dict[int, ContactDetails]:
    """Give the details of those who have any."""
    with store.database.read() as db:
        return {
            patient: ContactDetails.model_validate_json(content)
            for ids in batches(chosen)
            for patient, content in db.execute(select(contact_details).where(contact_details.c.patient.in_(ids)))
        }


def put(store: Store, details: Mapping[int, ContactDetails]) -> None:
    with store.database.write() as db:
        for ids in batches(details):
            db.execute(delete(contact_details).where(contact_details.c.patient.in_(ids)))
            db.execute(insert(contact_details), [{"patient": i, "content": details[i].model_dump_json()} for i in ids])


def every_patient(store: Store) -> dict[int, Patient]:
    """Give every record by its row id, those that were merged into another included."""
    with store.database.read() as db:
        return {row.id: as_patient(row) for row in db.execute(select(patients))}
