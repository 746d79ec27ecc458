"""Enter pathology for a lesion, or import a laboratory's table."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from cadx.app.session import Session
from cadx.app.tables import read_table
from cadx.domain.access import Right
from cadx.domain.categories import Category
from cadx.domain.clinic.lab_matching import Fit, Match, Matcher, loose_id
from cadx.domain.clinic.lab_words import DateOrder
from cadx.domain.clinic.outcomes import LesionRow, Pathology, Result, grouped
from cadx.domain.errors import BadInputError, NotFoundError
from cadx.domain.lesion import Side
from cadx.domain.progress import Progress
from cadx.domain.study import Patient, Study, StudyFilter
from cadx.storage.records import outcomes, pathology, studies

LONGEST_DIAGNOSIS = 100_000
COLUMNS = {
    "patient id": ("MRN", "hospital number", "medical record number", "patient number", "patient no", "pat id", "PID"),
    "biopsy date": (
        *("collection date", "date of biopsy", "date collected", "collected", "specimen date", "sample date"),
        *("procedure date", "date", "pathology date", "result date", "report date"),
    ),
    "result": ("outcome", "pathology result", "classification", "b code", "b category"),
    "diagnosis": ("histology", "final diagnosis", "pathology", "histopathology", "conclusion"),
    "side": ("laterality", "breast", "breast side", "L/R", "R/L"),
    "lesion": ("lesion number", "lesion no"),
    "accession": ("imaging accession", "accession number", "accession no"),
    "name": ("patient name", "full name", "patient"),
    "last name": ("surname", "family name"),
    "first name": ("given name", "forename"),
    "birth date": ("date of birth", "DOB", "born", "patient birth date"),
    "issuer": ("issuer of patient id",),
}


class Subject(NamedTuple):
    """What a result is entered for, and the results that it already has."""

    study: Study
    lesion: LesionRow | None
    results: list[Pathology]


def subject(session: Session, study_id: int, track: str) -> Subject:
    """Load what a result is entered for.

    An empty track means the patient's results that belong to no reported lesion.
    """
    session.require(Right.FOLLOW_UP)
    study = studies.get(session.store, study_id)
    records = outcomes.of_patient(session.store, study.patient_row_id)
    lesion = next((row for row in records.lesions if (row.study, row.track) == (study_id, track)), None)
    if track and lesion is None:
        raise NotFoundError(f"The signed report of study {study_id} has no such lesion. Sign it first.")
    results = [result for result in records.pathology if result.track == (track or None)]
    return Subject(study, lesion, sorted(results, key=lambda result: (result.date, result.id)))


def track_of(session: Session, study_id: int, number: int) -> str:
    session.require(Right.FOLLOW_UP)
    for lesion in outcomes.of_patient(session.store, studies.get(session.store, study_id).patient_row_id).lesions:
        if (lesion.study, lesion.number) == (study_id, number):
            return lesion.track
    raise NotFoundError(f"The signed report of study {study_id} has no lesion {number}.")


def study_of(session: Session, number: str) -> int:
    """A study of the one patient who has this ID or accession number."""
    session.require(Right.FOLLOW_UP)
    found = studies.matching(session.store, StudyFilter(text=number, limit=None))
    hers = {study.patient_row_id: study.id for study in found if number in (study.patient.patient_id, study.accession)}
    if len(hers) != 1:
        raise NotFoundError(f"{len(hers) or 'No'} patients have the ID or accession number {number}. Try the other.")
    return hers.popitem()[1]


def enter(
    session: Session,
    study_id: int,
    track: str,
    day: date,
    result: Result,
    diagnosis: str = "",
    side: Side | None = None,
) -> bool:
    """Store one result, and return False if it was there already. `day` is when the tissue was taken."""
    with session.store.transaction():
        study, lesion, _ = subject(session, study_id, track)
        if day > date.today():
            raise BadInputError(f"The date {day} is in the future.")
        if lesion and lesion.category != Category.PROVEN:
            records = outcomes.of_patient(session.store, study.patient_row_id)
            seen_in = {row.study for row in records.lesions if row.track == track}
            if day < (first := min(exam.date for exam in records.exams if exam.study in seen_in)):
                raise BadInputError(f"The date {day} is before the lesion was first reported, on {first}.")
        if lesion and lesion.side and side not in (None, lesion.side):
            raise BadInputError(f"The lesion is on the {lesion.side}, not the {side}.")
        if len(diagnosis) > LONGEST_DIAGNOSIS:
            raise BadInputError(f"The diagnosis is over {LONGEST_DIAGNOSIS:,} characters.")
        where = side or (lesion.side if lesion else None)
        entry = Pathology(study.patient_row_id, day, result, track or None, where, diagnosis.strip())
        if added := pathology.add(session.store, entry):
            session.log("entered pathology", study_id)
    return added


def remove(session: Session, entry: int) -> None:
    """Remove a result. Any follow-up that the result had closed opens again."""
    session.require(Right.FOLLOW_UP)
    with session.store.transaction():
        pathology.remove(session.store, entry)
        session.log("removed pathology", detail=f"result {entry}")


def list_results(session: Session) -> list[tuple[Pathology, Patient]]:
    session.require(Right.FOLLOW_UP)
    return pathology.newest(session.store)


def preview(session: Session, path: Path, order: DateOrder | None, progress: Progress) -> list[Match]:
    """What an import would do with each row. Nothing is stored."""
    session.require(Right.FOLLOW_UP)
    rows = read_table(path, COLUMNS, required=("patient id", "biopsy date"))
    if not any(row.cells["result"] or row.cells["diagnosis"] for row in rows):
        raise BadInputError(f'{path.name} has no rows with a "result" or "diagnosis".')
    charts = pathology.charts(session.store, {loose_id(row.cells["patient id"]) for row in rows})
    matcher = Matcher(grouped(charts, lambda chart: loose_id(chart.patient.patient_id)), order, date.today())
    return [matcher.match(row.label, row.cells) for row in progress.track("Matching pathology", rows)]


def import_matches(session: Session, matches: Sequence[Match]) -> int:
    """Stores the matched rows of a preview, all or none, and counts those that were new."""
    session.require(Right.FOLLOW_UP)
    with session.store.transaction():
        added = sum(pathology.add(session.store, m.result) for m in matches if m.fit is Fit.MATCHED and m.result)
        if added:
            session.log("imported pathology", detail=f"{added} results")
    return added
