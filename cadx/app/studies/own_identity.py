"""Whom a study's own files name, which need not be what its patient's record says. These check no right."""

from dataclasses import replace

from cadx.app.studies.filed import filed_as
from cadx.domain.study import Patient, Study
from cadx.storage.records import patient_lists, patients, preferences, studies
from cadx.storage.store import Store


def on_documents(store: Store, study: Study) -> Patient:
    """Give the patient as a report on this study names her, in every format.

    The name is the study's own. After a merge, so is the ID, since the archive files the report by it.
    """
    filed, patient = filed_as(store, study), study.patient
    if studies.field(store, study.id, "patient_name") is None:
        patient = patient.named(filed.in_files.patient.name or patient.name)
    own = filed.at_source.patient
    if own.patient_id != patient.patient_id:
        _, *aliases = patients.with_aliases(store, studies.get(store, study.id).patient_row_id).values()
        for alias in aliases:
            if alias.has_id and alias.patient_id == own.patient_id:
                return replace(patient, patient_id=alias.patient_id, issuer=alias.issuer)
    return patient


def learn_names(store: Store, record: int) -> None:
    """Give a record's studies their own names, where a release up to 0.3 kept only the first that it had seen."""
    with store.database.write() as db:
        unnamed = [study for study, name in patients.study_names(db, record).items() if name is None]
        for study in unnamed:
            studies.change(store, study, patient_name=filed_as(store, studies.get(store, study)).in_files.patient.name)
        if unnamed:
            patients.follow_latest_name(store, record)


def learn_after_upgrade(store: Store) -> None:
    """Name the studies of the records that a placeholder holds together, so that none shows as another woman's."""
    for record, person in patient_lists.with_unnamed_studies(store).items():
        if not person.has_id or person.born != person.real_birth_date:
            learn_names(store, record)
    preferences.put_fact(store, patients.NAMES_TO_LEARN, "")
