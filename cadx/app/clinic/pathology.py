"""Enter, amend, list and remove single results."""

from datetime import date
from typing import NamedTuple

from cadx.app.clinic import follow_ups
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.categories import Category
from cadx.domain.clinic.lab_patients import Chart
from cadx.domain.clinic.lab_results import LabResult
from cadx.domain.clinic.outcomes import LesionRow, Result
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError
from cadx.domain.lesion import Side
from cadx.domain.study import Patient, Study, StudyFilter
from cadx.storage.records import pathology, pathology_inbox, studies, tracks
from cadx.storage.store import Store


class Subject(NamedTuple):
    """What a result is entered for, and the results that it already has."""

    study: Study
    lesion: LesionRow | None
    results: list[LabResult]


def subject(session: Session, study_id: int, track: str) -> Subject:
    """Load what a result is entered for.

    An empty track means the patient's results that belong to no reported lesion.
    """
    session.require(Right.FOLLOW_UP)
    study = studies.get(session.store, study_id)
    chart = _chart(session.store, study.patient_row_id)
    lesion = next(
        (one.lesion for one in chart.lesions if (one.lesion.study, one.lesion.track) == (study_id, track)), None
    )
    if track and lesion is None:
        raise NotFoundError(f"The signed report of study {study_id} has no such lesion. Sign it first.")
    return Subject(study, lesion, [result for result in chart.results if result.track == (track or None)])


def track_of(session: Session, study_id: int, number: int) -> str:
    session.require(Right.FOLLOW_UP)
    for reported in _chart(session.store, studies.get(session.store, study_id).patient_row_id).lesions:
        if (reported.lesion.study, reported.lesion.number) == (study_id, number):
            return reported.lesion.track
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
    *,
    specimen: str = "",
    procedure: str = "",
    size_mm: float | None = None,
    positive_nodes: int | None = None,
    amends: int | None = None,
) -> bool:
    """Store one result, and return False if it was there already. `day` is when the tissue was taken."""
    with session.store.transaction():
        study, lesion, _ = subject(session, study_id, track)
        if lesion and lesion.side and side not in (None, lesion.side):
            raise BadInputError(f"The lesion is on the {lesion.side}, not the {side}.")
        entry = LabResult(
            *(study.patient_row_id, day, result, track or None, side or (lesion.side if lesion else None)),
            diagnosis=diagnosis.strip(),
            specimen=specimen.strip(),
            procedure=procedure,
            size_mm=size_mm,
            positive_nodes=positive_nodes,
        )
        return record(session, entry, amends, study_id)[1]


def record(session: Session, entry: LabResult, amends: int | None, study: int | None = None) -> tuple[int, bool]:
    """Store a result that a person has placed. Give its id, and whether anything was new.

    One biopsy that is recorded twice stays one result, which gains what the second record adds.
    """
    session.require(Right.FOLLOW_UP)
    store, today = session.store, date.today()
    with store.transaction():
        chart = _chart(store, entry.patient)
        entry.check(today)
        seen = chart.seen_for(entry)
        if entry.track:
            _check_lesion(store, chart, entry)
        if amends is None:
            old = next((old for old in chart.results if entry.is_copy_of(old)), None)
            stored = old.completed_by(entry) if old else entry
            if old and entry.has_other_measures_than(old):
                raise ConflictError(f"Result {old.id} is this biopsy, with another size or nodes. Amend that result.")
        elif old := next((old for old in chart.results if old.id == amends), None):
            stored = old.amended_by(entry, today)
        else:
            raise NotFoundError(f"She has no pathology result {amends} to amend.")
        if stored == old:
            return stored.id, False
        result = pathology.put(store, stored)
        action = "entered pathology" if amends is None else "amended pathology"
        session.log(action, study or (seen.lesion.study if seen else _study_near(store, entry)), f"result {result}")
    return result, True


def _check_lesion(store: Store, chart: Chart, entry: LabResult) -> None:
    sightings = [one for one in chart.lesions if one.lesion.track == entry.track]
    if not sightings:
        raise NotFoundError("No signed report of hers has that lesion any more.")
    if entry.date < sightings[0].date and all(one.lesion.category != Category.PROVEN for one in sightings):
        raise BadInputError(f"The date {entry.date} is before the lesion was first reported, on {sightings[0].date}.")
    if any(studies.get(store, one.lesion.study).blocked for one in sightings):
        raise ConflictError("The lesion's study is blocked, since its patient is in doubt. Settle that first.")


def remove(session: Session, entry: int) -> None:
    """Remove a result. A follow-up that it closed opens again, and the laboratory's row goes back to the inbox."""
    session.require(Right.FOLLOW_UP)
    store = session.store
    with store.transaction():
        result = pathology.get(store, entry)
        study = tracks.studies_of_results(store, result.patient).get(entry) or _study_near(store, result)
        follow_ups.keep_for_removal(session, result.patient, entry, study)
        pathology.remove(store, entry)
        pathology_inbox.reopen_result(store, entry)
        session.log("removed pathology", study, f"result {entry}")


def list_results(session: Session) -> list[tuple[LabResult, Patient]]:
    session.require(Right.FOLLOW_UP)
    return pathology.newest(session.store)


def _chart(store: Store, patient: int) -> Chart:
    return pathology.charts(store, [patient])[patient]


def _study_near(store: Store, result: LabResult) -> int | None:
    """Choose the study by which the log names a result with no lesion: her last before it, or else her first."""
    hers = studies.matching(store, StudyFilter(patient_row_id=result.patient, limit=None))
    before = [study for study in hers if study.date and study.date <= result.date]
    return next((study.id for study in (*before, *reversed(hers))), None)
