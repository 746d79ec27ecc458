"""Drafts and signed versions, with the rows that statistics read."""

from sqlalchemy import Connection, func, insert, select, update

from cadx.domain.dates import now
from cadx.domain.errors import ConflictError
from cadx.domain.report import Report, ReportState, Status, Version
from cadx.domain.study import Study
from cadx.storage.records import accounts, exam_rows, patients, studies
from cadx.storage.store import Store
from cadx.storage.tables import follow_up_notes, images, pathology, reports, versions


def state(store: Store, study: int) -> ReportState:
    with store.database.read() as db:
        row = db.execute(select(reports).where(reports.c.study == study)).first()
        signed = db.scalars(select(versions.c.content).where(versions.c.study == study).order_by(versions.c.number))
        return ReportState(
            study=study,
            revision=row.revision if row else 0,
            author=accounts.reader_name(store, row.login, row.author) if row else "",
            login=row.login if row else "",
            draft=Report.model_validate_json(row.draft) if row and row.draft else None,
            versions=tuple(map(Version.model_validate_json, signed)),
        )


def last_image(store: Store, study: int) -> int | None:
    """Give the id of the study's newest image when its draft was last saved, or 0 if it had none."""
    with store.database.read() as db:
        newest: int | None = db.scalar(select(reports.c.last_image).where(reports.c.study == study))
    return newest


def put_draft(
    store: Store, study: int, revision: int, draft: Report | None, author: str, login: str = ""
) -> ReportState:
    """Save the draft, or delete it if it is None."""
    with store.database.write() as db:
        _advance(store, db, study, revision, draft, author, login)
        saved = state(store, study)
        studies.change(store, study, status=saved.status)
    return saved


def add_version(store: Store, study: Study, revision: int, version: Version) -> ReportState:
    report, withdrawn = version.report, version.kind == "withdrawal"
    words = [term for lesion in report.lesions for terms in lesion.descriptors.values() for term in terms]
    words += [
        report.history,
        report.remarks,
        report.benign_findings,
        version.signer,
        *(lesion.note for lesion in report.lesions),
    ]
    words += [rewording.text for rewording in report.rewordings.values()]
    with store.database.write() as db:
        _advance(store, db, study.id, revision, None, version.signer, version.login)
        db.execute(insert(versions).values(study=study.id, number=version.number, content=version.model_dump_json()))
        saved, record = state(store, study.id), patients.get(store, study.patient_row_id)
        words += [record.name]
        studies.change(
            store,
            study.id,
            status=Status.WITHDRAWN if withdrawn else Status.SIGNED,
            category=None if withdrawn else report.overall,
            reader=accounts.reader_name(store, version.login, version.signer),
            late_images=0,
            search=studies.search_words(study.patient, study.accession, study.description, *words),
        )
        exam_rows.write(db, study, saved.versions)
    return saved


def move_track(store: Store, study: Study, old: str, new: str) -> None:
    """File a lesion's pathology and follow-up notes under another track."""
    with store.database.write() as db:
        db.execute(update(pathology).filter_by(patient=study.patient_row_id, track=old).values(track=new))
        db.execute(update(follow_up_notes).filter_by(study=study.id, track=old).values(track=new))


def _advance(
    store: Store, db: Connection, study: int, revision: int, draft: Report | None, author: str, login: str
) -> None:
    current = db.execute(select(*reports.c["revision", "author", "login"]).where(reports.c.study == study)).first()
    if (current.revision if current else 0) != revision:
        who = accounts.reader_name(store, current.login, current.author) if current else "Someone"
        raise ConflictError(f"{who} changed this report in another window since it was opened here.")
    fields = {
        "revision": revision + 1,
        "draft": draft and draft.model_dump_json(),
        "drafted_at": draft and now(),
        "author": author,
        "login": login,
        "last_image": db.scalar(select(func.max(images.c.id)).where(images.c.study == study)) or 0,
    }
    db.execute(
        update(reports).where(reports.c.study == study) if current else insert(reports).values(study=study), fields
    )
