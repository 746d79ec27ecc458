"""Keep a study's rows in `exams` and `lesions` in step with its signed report."""

from collections.abc import Sequence
from datetime import date, datetime, time

from sqlalchemy import Connection, delete, func, insert, select

from cadx.domain.clinic.amendments import history_of
from cadx.domain.clinic.outcomes import exam_row, lesion_rows
from cadx.domain.report import Version
from cadx.domain.study import Study
from cadx.storage.records.past_reports import yield_to_signed
from cadx.storage.tables import exams, lesions, pathology, studies


def write(db: Connection, study: Study, versions: Sequence[Version]) -> None:
    """Write the rows anew, after a signature or a change to the study. A withdrawn report has none."""
    if not versions:
        return
    held = db.execute(select(*exams.c["history", "reader", "login"]).filter_by(study=study.id)).first()
    before, reader, login = held or (None, "", "")
    # The versions that releases up to 0.3 signed name no account. The upgrade found it in the log.
    versions = [one.but(login=login) if login and not one.login and one.signer == reader else one for one in versions]
    for table in (exams, lesions):
        db.execute(delete(table).filter_by(study=study.id))
    first, last = versions[0], versions[-1]
    if last.kind == "withdrawal":
        return
    clock = db.scalar(select(studies.c.time).filter_by(id=study.id)) or ""
    exam = exam_row(study, last.report, first.signed_at.date(), last.signer)._replace(
        turnaround_hours=_hours_until(first.signed_at, study.date, clock),
        time=clock,
        login=last.login,
        first_category=last.first_category,
        ai_category=last.ai_category,
        ai_model=last.ai_model,
        history=history_of(versions, before, db.scalar(select(func.max(pathology.c.id))) or 0),
    )
    db.execute(insert(exams), exam._asdict())
    for row in lesion_rows(study, last.report):
        db.execute(insert(lesions), row._asdict())
    yield_to_signed(db, study.patient_row_id)


def _hours_until(signed: datetime, day: date | None, clock: str) -> float | None:
    """Count the hours from the exam to its signing. Scanners write local time."""
    try:
        examined = datetime.combine(day, time.fromisoformat(clock[:4])) if day else None
    except ValueError:
        return None
    return max(0.0, (signed.astimezone().replace(tzinfo=None) - examined).total_seconds() / 3600) if examined else None
