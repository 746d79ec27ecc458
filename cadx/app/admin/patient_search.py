"""Find patients' records, and those that need an admin's eye."""

from dataclasses import dataclass
from typing import NamedTuple

from cadx.app.session import Session
from cadx.app.studies.own_identity import learn_names
from cadx.app.studies.patients import Who, kept_record_of
from cadx.domain.access import Right
from cadx.domain.dates import local_minute
from cadx.domain.duplicates import Duplicate
from cadx.domain.progress import Progress
from cadx.domain.study import PatientRecord, Study, StudyFilter
from cadx.storage.records import merges, opt_outs, outcomes, patient_lists, studies
from cadx.storage.records.merges import Merge
from cadx.storage.store import Store

MOST_LISTED = 200
_MOST_NOTED = 3


class Pair(NamedTuple):
    """Two records that may be one woman's."""

    first: PatientRecord
    second: PatientRecord
    why: str


class Mixed(NamedTuple):
    """A record that may hold several women's studies, with those that do not fit it."""

    record: PatientRecord
    studies: list[int]


@dataclass(frozen=True)
class PatientFile:
    """All that the workspace has under one record."""

    record: PatientRecord
    studies: list[Study]
    results: int
    merges: list[Merge]
    # The other records that may be hers.
    alike: list[Pair]
    # The studies that may be someone else's.
    strangers: list[int]
    # Whether she stays out of research, by her own opt-out or by one that may be hers.
    barred: bool

    @property
    def notes(self) -> list[str]:
        """Say what there is to know of the record besides its studies."""
        notes = []
        if self.barred:
            notes.append(f"Out of research: {'she has' if self.record.opted_out else 'she may have'} opted out.")
        if self.results:
            notes.append(f"Pathology results: {self.results}.")
        for merge in self.merges:
            was = f"P{merge.merged} {merge.patient.display_name} (ID {merge.patient.patient_id or 'none'})"
            notes.append(f"{was} was merged into this record by {merge.login} on {local_minute(merge.at)}.")
        notes += [f"{pair.second.label} may be hers too: {pair.why}." for pair in self.alike[:_MOST_NOTED]]
        if len(self.alike) > _MOST_NOTED:
            notes.append(f"So may {len(self.alike) - _MOST_NOTED} more records.")
        if self.strangers:
            notes.append(f"These studies may be another woman's: {', '.join(map(str, self.strangers))}.")
        return notes


def search(
    session: Session, text: str, limit: int | None = MOST_LISTED, *, opted_out: bool = False
) -> list[PatientRecord]:
    """Find records by a birth date, or by parts of a name, ID or accession number."""
    session.require(Right.VIEW)
    return patient_lists.search(session.store, text, limit, out_of_research(session) if opted_out else None)


def out_of_research(session: Session) -> set[int]:
    """Give the records that no export takes, since their patient has opted out or may be someone who has."""
    session.require(Right.VIEW)
    return opt_outs.barred_records(session.store)


def patient_file(session: Session, who: Who) -> PatientFile:
    session.require(Right.VIEW)
    store = session.store
    with store.database.read():
        record = kept_record_of(store, who)
        return PatientFile(
            patient_lists.records(store, [record])[record],
            studies.matching(store, StudyFilter(patient_row_id=record, limit=None)),
            len(outcomes.of_patient(store, record).pathology),
            merges.into(store, record),
            _pairs(store, patient_lists.duplicates_of(store, record)),
            patient_lists.strangers_in(store, record),
            opt_outs.is_barred(store, record),
        )


def duplicates(session: Session) -> list[Pair]:
    """List the pairs of records that are likely to be one woman's, the surest first."""
    session.require(Right.ADMINISTER)
    with session.store.database.read():
        return _pairs(session.store, patient_lists.duplicates(session.store))


def mixed(session: Session, progress: Progress) -> list[Mixed]:
    """List the records that may hold several women's studies. Releases up to 0.3 joined some by a placeholder."""
    session.require(Right.ADMINISTER)
    store = session.store
    unnamed = list(patient_lists.with_unnamed_studies(store))
    for record in progress.track("Reading the names in older studies", unnamed):
        learn_names(store, record)
    with store.database.read():
        found = patient_lists.mixed(store)
        listed = patient_lists.records(store, found)
    return [Mixed(listed[record], found[record]) for record in sorted(listed)]


def _pairs(store: Store, found: list[Duplicate]) -> list[Pair]:
    listed = patient_lists.records(store, {record for pair in found for record in (pair.first, pair.second)})
    return [Pair(listed[first], listed[second], why) for first, second, why in found]
