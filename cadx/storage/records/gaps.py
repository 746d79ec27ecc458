"""The queries of the missing-data check."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, func, or_, select, update

from cadx.domain.clinic.outcomes import StudySummary
from cadx.domain.report import Status
from cadx.storage.records.outcomes import CASE_COLUMNS, as_summary
from cadx.storage.records.studies import UNASKED
from cadx.storage.store import Store
from cadx.storage.tables import deliveries, exams, lesions, patients, reports, studies, versions

KINDS = ("no report", "partial study", "late images", "old draft", "missing field", "not delivered")


class Gap(NamedTuple):
    kind: str
    case: StudySummary
    detail: str
    fields: tuple[str, ...] = ()


def find(store: Store, drafted_before: datetime) -> list[Gap]:
    with store.database.read() as db:
        return [*_of_studies(db), *_of_drafts(db, drafted_before), *_of_fields(db), *_of_deliveries(db)]


def _cases(*more: Any) -> Any:
    return select(*CASE_COLUMNS, *more).join_from(studies, patients)


def _of_studies(db: Connection) -> Iterator[Gap]:
    unreported = {Status.UNREAD.value: "not read yet", Status.WITHDRAWN.value: "the report was withdrawn"}
    query = _cases(*studies.c["status", "complete", "instances", "expected", "late_images", "photographed", "is_prior"])
    lacking = or_(studies.c.status.in_(unreported) & ~UNASKED, ~studies.c.complete, studies.c.late_images > 0)
    for row in db.execute(query.where(lacking)):
        case = as_summary(row)
        if row.status in unreported and not (row.photographed or (row.is_prior and row.status == Status.UNREAD)):
            yield Gap("no report", case, unreported[row.status])
        if not row.complete:
            yield Gap("partial study", case, f"{row.instances} of {row.expected or 'an unknown number of'} images")
        if row.late_images:
            yield Gap("late images", case, f"{row.late_images} arrived after the report was signed")


def _of_drafts(db: Connection, before: datetime) -> Iterator[Gap]:
    query = _cases(studies.c.status, reports.c.author, reports.c.drafted_at).join(reports)
    for row in db.execute(query.where(reports.c.drafted_at < before)):
        what = "an addendum, " if row.status == Status.SIGNED else ""
        detail = f"{what}last changed on {row.drafted_at.astimezone().date()}"
        yield Gap("old draft", as_summary(row)._replace(reader=row.author), detail)


def _of_fields(db: Connection) -> Iterator[Gap]:
    for row in db.execute(_cases(lesions.c.number, lesions.c.missing).join(lesions).where(lesions.c.missing != "")):
        fields = tuple(row[-1].replace("_", " ").split(","))
        yield Gap("missing field", as_summary(row), f"lesion {row[-2]}: {', '.join(fields)} not assessed", fields)
    for row in db.execute(_cases().where(studies.c.id.in_(select(exams.c.study).where(exams.c.indication.is_(None))))):
        yield Gap("missing field", as_summary(row), "indication not stated", ("indication",))


def _of_deliveries(db: Connection) -> Iterator[Gap]:
    """Find what waits in the queue, and signed reports that never went back to their study's archive."""
    waiting = _cases(*deliveries.c["version", "archive", "error"]).join(deliveries)
    for row in db.execute(waiting.where(deliveries.c.sent_at.is_(None))):
        yield Gap(
            "not delivered", as_summary(row), f"version {row.version} waits for {row.archive}: {row.error or 'queued'}"
        )
    latest = select(func.max(versions.c.number)).where(versions.c.study == studies.c.id).correlate(studies)
    queued = exists().where(deliveries.c.study == studies.c.id, deliveries.c.version == latest.scalar_subquery())
    never = _cases(studies.c.archive).where(studies.c.archive.is_not(None), studies.c.status == Status.SIGNED, ~queued)
    for row in db.execute(never):
        yield Gap("not delivered", as_summary(row), f"never sent to {row.archive}")


def backdate_draft(store: Store, study: int, moment: datetime) -> None:
    """Change when a draft was last typed in. It is for the simulated history, which has no days to wait."""
    with store.database.write() as db:
        db.execute(update(reports).filter_by(study=study).values(drafted_at=moment))
