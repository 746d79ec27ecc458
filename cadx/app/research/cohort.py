"""Choose the studies of a research export."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from cadx.app.research.project import Project
from cadx.app.research.scope import Criteria
from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.app.tables import read_table
from cadx.domain.archive import Query, date_range
from cadx.domain.categories import Category
from cadx.domain.clinic.outcomes import MALIGNANT, Pathology, Result, grouped
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Lesion
from cadx.domain.progress import Progress
from cadx.domain.report import Status
from cadx.domain.study import Study, StudyFilter
from cadx.storage.records import patients, reports, research, studies
from cadx.storage.store import Store

OUTCOMES = ("benign", "malignant", "any")
_SPELLINGS = ("accession number", "accession no", "accession numbers", "accessions", "accession id", "acc", "acc no")
_YEAR = timedelta(365)


@dataclass(frozen=True)
class Cohort:
    """The conditions that a user asks for. Every one that is given must hold, so with none every study fits."""

    since: date | None = None
    until: date | None = None
    # "4" stands for 4A, 4B and 4C too.
    categories: tuple[str, ...] = ()
    pathology: str | None = None
    accessions: Path | str | None = None
    # The archive to pull the listed studies from, if they are not here yet.
    archive: str | None = None

    def __post_init__(self) -> None:
        if unknown := set(self.categories) - set(Category):
            raise BadInputError(f"There is no category {min(unknown)}. Choose from: {', '.join(Category)}.")
        if self.pathology not in (None, *OUTCOMES):
            raise BadInputError(f"The pathology must be one of: {', '.join(OUTCOMES)}.")
        if self.archive and not self.accessions:
            raise BadInputError("An archive is searched only for a list of accession numbers. Give the list.")

    def listed(self) -> dict[str, str]:
        """Read the accession numbers, each with its row, by which messages name it."""
        if self.accessions is None:
            return {}
        path = Path(self.accessions)
        rows = {row.cells["accession"]: row.label for row in read_table(path, {"accession": _SPELLINGS})}
        if not rows:
            raise BadInputError(f"{path.name} lists no accession numbers.")
        return rows

    def criteria(self, project: Project, listed: dict[str, str]) -> Criteria:
        return Criteria(
            since=self.since,
            until=self.until,
            categories=tuple(sorted(set(self.categories))),
            pathology=self.pathology,
            listed=tuple(sorted(set(map(project.accession_digest, listed)))) or None,
        )


def parse_dates(text: str) -> tuple[date | None, date | None]:
    days = date_range(text)
    if not any(days):
        raise BadInputError("No date is named. Give a day, or a range such as 20250101-20251231.")
    return days


def parse_categories(text: str) -> tuple[str, ...]:
    categories = tuple(text.replace(",", " ").upper().split())
    if not categories:
        raise BadInputError("No category is named. Give some, such as 3,4,5.")
    return categories


def pull_listed(session: Session, archive: str, listed: dict[str, str], progress: Progress) -> dict[str, list[str]]:
    """Retrieve the listed studies that are not whole here. Give what went wrong, by accession number."""
    held = grouped(with_images(session.store), lambda study: study.accession.casefold())
    failures = {}
    for accession in progress.track("Pulling studies", list(listed)):
        here = held.get(accession.casefold(), [])
        if not (here and all(study.complete for study in here)):
            failures[accession] = _pull(session, archive, accession, progress)
    return failures


def _pull(session: Session, archive: str, accession: str, progress: Progress) -> list[str]:
    if set(accession) & set("*?\\"):
        return ["an accession number cannot hold *, ? or a backslash."]
    answers = archives.search(session, archive, Query(accession=accession), progress).studies
    found = [header for header in answers if header.accession.casefold() == accession.casefold()]
    if not found:
        return [f"{archive} has no study with this accession number. Check for lost leading zeros."]
    if len({(header.patient.issuer, header.patient.patient_id) for header in found}) > 1:
        return ["several patients have this accession number, so none was taken."]
    if any(patients.was_erased(session.store, header.uid) for header in found):
        return ["this study was erased from the workspace, so it was not pulled again."]
    return archives.retrieve(session, archive, [header.uid for header in found], progress).failures


def every_study(store: Store) -> list[Study]:
    return studies.matching(store, StudyFilter(limit=None))


def with_images(store: Store) -> list[Study]:
    """List the studies that an export can take. Text on photographed paper cannot be erased reliably."""
    return [study for study in every_study(store) if not (study.photographed or study.from_table)]


def by_accession(project: Project, everyone: Sequence[Study]) -> dict[str, list[Study]]:
    return grouped(everyone, lambda study: project.accession_digest(study.accession))


def list_failures(
    project: Project, everyone: Sequence[Study], listed: dict[str, str], pulled: dict[str, list[str]]
) -> list[str]:
    """Say which rows of the list gave no study, or not all of one, and why. No patient is named."""
    held, failures = by_accession(project, everyone if listed else ()), []
    for accession, label in listed.items():
        here, reasons = held.get(project.accession_digest(accession), []), pulled.get(accession, [])
        if _are_several_patients(here):
            reasons = [*reasons, "several patients have this accession number, so none was taken."]
        elif not (here or reasons):
            reasons = ["no study here has this accession number. Name an archive to pull it from."]
        failures += [f"{label}: {reason}" for reason in reasons]
    return failures


def _are_several_patients(these: Sequence[Study]) -> bool:
    return len({study.patient_row_id for study in these}) > 1


def chosen(store: Store, project: Project, criteria: Criteria, everyone: Sequence[Study]) -> set[int]:
    """Give the ids of the studies that fit, whether or not they may leave."""
    if criteria.listed is not None:
        held = by_accession(project, everyone)
        found = (held.get(digest, []) for digest in criteria.listed)
        everyone = [study for here in found if not _are_several_patients(here) for study in here]
    results = research.results_by_patient(store) if criteria.pathology else {}
    return {study.id for study in everyone if _fits(store, criteria, study, results.get(study.patient_row_id, []))}


def _fits(store: Store, criteria: Criteria, study: Study, results: Sequence[Pathology]) -> bool:
    if (criteria.since or criteria.until) and not (
        study.date and (criteria.since or date.min) <= study.date <= (criteria.until or date.max)
    ):
        return False
    if criteria.categories and not (study.category or "").startswith(criteria.categories):
        return False
    if criteria.pathology is None:
        return True
    latest = reports.state(store, study.id).latest if results and study.status is Status.SIGNED else None
    found = [result for lesion in (latest.report.lesions if latest else ()) for result in of(lesion, study, results)]
    found += [result for result in results if result.track is None and _follows(result, study)]
    return bool(found) and criteria.pathology in ("any", outcome(found))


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
    """Sum results up as benign or malignant. It is empty where they are neither, as a high-risk one is.

    An inadequate sample says nothing, and nor does a benign one that the radiologist found discordant.
    """
    kinds = {one.result for one in results if not (one.result == Result.BENIGN and one.concordant is False)}
    return "malignant" if kinds & MALIGNANT else "benign" if kinds - {Result.INADEQUATE} == {Result.BENIGN} else ""
