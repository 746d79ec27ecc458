"""Drafts and signed versions, with the rows that statistics read."""

import json
from datetime import date, datetime, time

from sqlalchemy import Connection, delete, insert, select, update

from cadx.domain.categories import Management
from cadx.domain.dates import age_on, now
from cadx.domain.errors import ConflictError
from cadx.domain.report import Report, ReportState, Status, Version
from cadx.domain.study import Study
from cadx.storage.records import studies
from cadx.storage.store import Store
from cadx.storage.tables import exams, lesions, reports, versions
from cadx.storage.tables import studies as study_rows


def state(store: Store, study: int) -> ReportState:
    with store.database.read() as db:
        row = db.execute(select(reports).where(reports.c.study == study)).first()
        signed = db.scalars(select(versions.c.content).where(versions.c.study == study).order_by(versions.c.number))
        return ReportState(
            study=study,
            revision=row.revision if row else 0,
            author=row.author if row else "",
            draft=Report.model_validate_json(row.draft) if row and row.draft else None,
            versions=tuple(map(Version.model_validate_json, signed)),
        )


def put_draft(store: Store, study: int, revision: int, draft: Report | None, author: str) -> ReportState:
    """Save the draft, or delete it if it is None."""
    with store.database.write() as db:
        _advance(db, study, revision, draft, author)
        saved = state(store, study)
        studies.change(store, study, status=saved.status)
    return saved


def add_version(store: Store, study: Study, revision: int, version: Version) -> ReportState:
    report, withdrawn = version.report, version.kind == "withdrawal"
    words = [term for lesion in report.lesions for terms in lesion.descriptors.values() for term in terms]
    words += [report.history, report.remarks, version.signer, *(lesion.note for lesion in report.lesions)]
    with store.database.write() as db:
        _advance(db, study.id, revision, None, version.signer)
        db.execute(insert(versions).values(study=study.id, number=version.number, content=version.model_dump_json()))
        saved = state(store, study.id)
        studies.change(
            store,
            study.id,
            status=Status.WITHDRAWN if withdrawn else Status.SIGNED,
            category=None if withdrawn else report.overall,
            reader=version.signer,
            late_images=0,
            search=studies.search_words(study.patient, study.accession, study.description, *words),
        )
        for table in (exams, lesions):
            db.execute(delete(table).where(table.c.study == study.id))
        if not withdrawn:
            _add_outcome_rows(db, study, saved.versions[0], version)
    return saved


def _advance(db: Connection, study: int, revision: int, draft: Report | None, author: str) -> None:
    current = db.execute(select(reports.c.revision, reports.c.author).where(reports.c.study == study)).first()
    if (current.revision if current else 0) != revision:
        who = current.author if current else "Someone"
        raise ConflictError(f"{who} changed this report in another window since it was opened here.")
    fields = {
        "revision": revision + 1,
        "draft": draft and draft.model_dump_json(),
        "drafted_at": draft and now(),
        "author": author,
    }
    db.execute(
        update(reports).where(reports.c.study == study) if current else insert(reports).values(study=study), fields
    )


def _add_outcome_rows(db: Connection, study: Study, first: Version, last: Version) -> None:
    report = last.report
    clock = db.scalar(select(study_rows.c.time).where(study_rows.c.id == study.id)) or ""
    exam = {
        "study": study.id,
        "patient": study.patient_row_id,
        "date": study.date or first.signed_at.date(),
        "category": report.overall,
        "indication": report.indication,
        "biopsy_advised": report.advice is Management.BIOPSY,
        "reader": last.signer,
        "examined": report.examined,
        "age": age_on(study.date, study.patient.born),
        "turnaround_hours": _hours_until(first.signed_at, study.date, clock),
        "scanner": study.scanner,
        "first_category": last.first_category,
        "ai_category": last.ai_category,
        "ai_model": last.ai_model,
    }
    db.execute(insert(exams), exam)
    for number, lesion in enumerate(report.lesions, 1):
        row = {
            "study": study.id,
            "number": number,
            "track": lesion.track,
            "category": lesion.category,
            "biopsy_advised": lesion.advice is Management.BIOPSY,
            "side": lesion.side,
            "place": lesion.area or lesion.quadrant,
            "diameter_mm": lesion.diameter_mm,
            "terms": json.dumps(lesion.descriptors, sort_keys=True),
            "missing": ",".join(lesion.missing(report.lexicon)),
        }
        db.execute(insert(lesions), row)


def _hours_until(signed: datetime, day: date | None, clock: str) -> float | None:
    """Count the hours from the exam to its signing. Scanners write local time."""
    try:
        examined = datetime.combine(day, time.fromisoformat(clock[:4])) if day else None
    except ValueError:
        return None
    return max(0.0, (signed.astimezone().replace(tzinfo=None) - examined).total_seconds() / 3600) if examined else None
