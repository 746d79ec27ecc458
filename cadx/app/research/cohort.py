"""Choose the studies of a research export."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.app.tables import read_table
from cadx.domain.archive import Query
from cadx.domain.categories import Category
from cadx.domain.clinic.outcomes import MALIGNANT, Pathology, Result, grouped
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Lesion
from cadx.domain.progress import Progress
from cadx.domain.report import Status
from cadx.domain.study import Patient, Study, StudyFilter
from cadx.storage.records import patients, reports, studies
from cadx.storage.store import Store

OUTCOMES = ("benign", "malignant", "any")
_SPELLINGS = ("accession number", "accession no", "accession numbers", "accessions", "accession id", "acc", "acc no")
_YEAR = timedelta(365)


@dataclass(frozen=True)
class Cohort:
    """The conditions that choose studies. Every one that is given must hold."""

    since: date | None = None
    until: date | None = None
    # "4" stands for 4A, 4B and 4C too.
    categories: tuple[str, ...] = ()
    pathology: str | None = None
    accessions: Path | None = None
    # The archive to pull the listed studies from, if they are not here yet.
    archive: str | None = None

    def __post_init__(self) -> None:
        if unknown := set(self.categories) - set(Category):
            raise BadInputError(f"There is no category {min(unknown)}. Choose from: {', '.join(Category)}.")
        if self.pathology not in (None, *OUTCOMES):
            raise BadInputError(f"The pathology must be one of: {', '.join(OUTCOMES)}.")
        if self.archive and not self.accessions:
            raise BadInputError("An archive is searched only for a list of accession numbers. Give the list.")


def parse_categories(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").upper().split())


def listed_studies(session: Session, cohort: Cohort, progress: Progress) -> tuple[set[int] | None, list[str]]:
    """Give the ids of the listed studies, if there is a list, and its failures, which name rows and never patients."""
    if cohort.accessions is None:
        return None, []
    rows = {row.cells["accession"]: row.label for row in read_table(cohort.accessions, {"accession": _SPELLINGS})}
    if not rows:
        raise BadInputError(f"{cohort.accessions.name} lists no accession numbers.")
    failures = []
    if cohort.archive:
        held = _by_accession(session.store)
        for accession in progress.track("Pulling studies", list(rows)):
            here = held.get(accession.casefold(), [])
            if not (here and all(study.complete for study in here)):
                failures += [f"{rows[accession]}: {why}" for why in _pull(session, cohort.archive, accession, progress)]
    held, chosen = _by_accession(session.store), set()
    for accession, label in rows.items():
        here = held.get(accession.casefold(), [])
        if len({study.patient_row_id for study in here}) > 1:
            failures.append(f"{label}: several patients have this accession number, so none was taken.")
        elif here:
            chosen |= {study.id for study in here}
        elif not any(failure.startswith(f"{label}:") for failure in failures):
            failures.append(f"{label}: no study here has this accession number. Name an archive to pull it from.")
    return chosen, failures


def _by_accession(store: Store) -> dict[str, list[Study]]:
    return grouped(every_study(store), lambda study: study.accession.casefold())


def _pull(session: Session, archive: str, accession: str, progress: Progress) -> list[str]:
    if set(accession) & set("*?\\"):
        return ["an accession number cannot hold *, ? or a backslash."]
    answers = archives.search(session, archive, Query(accession=accession), progress).studies
    found = [header for header in answers if header.accession.casefold() == accession.casefold()]
    if not found:
        return [f"{archive} has no study with this accession number. Check for lost leading zeros."]
    if len({_number(header.patient) for header in found}) > 1:
        return ["several patients have this accession number, so none was taken."]
    if any(patients.was_erased(session.store, header.uid) for header in found):
        return ["this study was erased from the workspace, so it was not pulled again."]
    return archives.retrieve(session, archive, [header.uid for header in found], progress).failures


def every_study(store: Store) -> list[Study]:
    return studies.matching(store, StudyFilter(limit=None))


def opted_out(everyone: Sequence[Study]) -> set[int]:
    """Give the ids of opted-out patients' studies. A second record with her ID may be hers, so it stays out too."""
    numbers = {_number(study.patient) for study in everyone if study.opted_out and study.patient.patient_id}
    return {study.id for study in everyone if study.opted_out or _number(study.patient) in numbers}


def _number(patient: Patient) -> tuple[str, str]:
    return patient.issuer, patient.patient_id


def fits(store: Store, cohort: Cohort, study: Study, results: Sequence[Pathology]) -> bool:
    if (cohort.since or cohort.until) and not (
        study.date and (cohort.since or date.min) <= study.date <= (cohort.until or date.max)
    ):
        return False
    if cohort.categories and not (study.category or "").startswith(cohort.categories):
        return False
    if cohort.pathology is None:
        return True
    latest = reports.state(store, study.id).latest if results and study.status is Status.SIGNED else None
    found = [result for lesion in (latest.report.lesions if latest else ()) for result in of(lesion, study, results)]
    found += [result for result in results if result.track is None and _follows(result, study)]
    return bool(found) and cohort.pathology in ("any", outcome(found))


def of(lesion: Lesion, study: Study, results: Sequence[Pathology]) -> list[Pathology]:
    """Give a lesion's results of the year after the exam, or else earlier ones that its category agrees with."""
    own = [result for result in results if result.track == lesion.track]
    earlier = [result for result in own if study.date and result.date < study.date]
    settled = {Category.PROVEN: "malignant", Category.BENIGN: "benign", Category.PROBABLY_BENIGN: "benign"}
    agrees = lesion.category is not None and settled.get(lesion.category) == outcome(earlier)
    return [result for result in own if _follows(result, study)] or (earlier if agrees else [])


def _follows(result: Pathology, study: Study) -> bool:
    return study.date is not None and timedelta(0) <= result.date - study.date <= _YEAR


def outcome(results: Sequence[Pathology]) -> str:
    """Sum results up as benign or malignant. It is empty without one, and for a high-risk one, which is neither."""
    kinds = {result.result for result in results}
    return "malignant" if kinds & MALIGNANT else "benign" if kinds == {Result.BENIGN} else ""
