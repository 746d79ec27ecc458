"""Signed reports in a real workspace, in a line each."""

from datetime import UTC, date, datetime, time

from pydicom.uid import generate_uid

from cadx.domain.clinic.outcomes import Pathology
from cadx.domain.lesion import Lesion, new_uuid
from cadx.domain.report import Report, Version
from cadx.domain.study import Patient, StudyHeader
from cadx.domain.templates import fibroadenoma
from cadx.storage.records import pathology, reports, studies


def a_lesion(category, side="left", track=None, **fields):
    lesion = Lesion(track=track or new_uuid(), side=side, clock=2, size_mm=(12, 6, None))
    return fibroadenoma(lesion).but(category=category, **fields)


class Clinic:
    def __init__(self, session):
        self.store = session.store

    def study(self, who, day, accession="", archive=None, scanner=""):
        patient = who if isinstance(who, Patient) else Patient(who, f"Test^{who}", born=date(1970, 5, 17))
        header = StudyHeader(generate_uid(), patient, date.fromisoformat(day), "0900", accession)
        study = studies.find_or_add(self.store, header, archive=archive, scanner=scanner)
        studies.change(self.store, study, complete=True)
        return study

    def exam(self, who, day, *findings, accession="", archive=None, scanner="", **options):
        """A finding is a lesion, or a category: 0 and 1 are the study's own, and any other makes a left lesion."""
        return self.sign(self.study(who, day, accession, archive, scanner), *findings, **options)

    def sign(self, study_id, *findings, kind=None, reader="Reader A", ai=None, model="m1", first=None, **fields):
        own = findings[0] if findings[0] in ("0", "1") else None
        lesions = [] if own else [a_lesion(found) if isinstance(found, str) else found for found in findings]
        study, state = studies.get(self.store, study_id), reports.state(self.store, study_id)
        version = Version(
            number=len(state.versions) + 1,
            kind=kind or ("addendum" if state.versions else "original"),
            report=Report(**{"indication": "diagnostic", **fields}, lesions=lesions, category=own),
            sections=(),
            signer=reader,
            signed_at=datetime.combine(study.date, time(12)).astimezone(UTC),
            first_category=first,
            ai_category=ai,
            ai_model=ai and model,
            document_key=new_uuid(),
        )
        reports.add_version(self.store, study, state.revision, version)
        return study_id

    def track(self, study, number=1):
        return reports.state(self.store, study).latest.report.lesions[number - 1].track

    def result(self, study, day, result, lesion=1, side=None):
        """With `lesion=None`, it belongs to no reported lesion."""
        found = lesion and reports.state(self.store, study).latest.report.lesions[lesion - 1]
        patient = studies.get(self.store, study).patient_row_id
        where = (found.track, found.side) if found else (None, side)
        pathology.add(self.store, Pathology(patient, date.fromisoformat(day), result, *where))
