"""Send signed reports to archives. A version always has the same UIDs and bytes, so a retry stores no second copy."""

from cadx import dicom_services
from cadx.app.reporting import documents
from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.domain.access import Right
from cadx.domain.dates import now
from cadx.domain.errors import ArchiveError, NotFoundError, describe
from cadx.domain.progress import Progress
from cadx.domain.study import Study
from cadx.storage.records import deliveries, reports, studies
from cadx.storage.records.deliveries import Delivery


def waiting(session: Session) -> list[tuple[Delivery, Study]]:
    session.require(Right.VIEW)
    return [(queued, studies.get(session.store, queued.study)) for queued in deliveries.waiting(session.store)]


def send(session: Session, study: int, archive: str) -> None:
    """Sends the latest version now. If that fails, it waits in the queue."""
    session.require(Right.VIEW)
    archives.get_archive(session, archive)
    latest = reports.state(session.store, studies.get(session.store, study).id).latest
    if latest is None:
        raise NotFoundError(f"Study {study} has no signed report.")
    if error := _attempt(session, deliveries.enqueue(session.store, study, latest.number, archive)):
        raise ArchiveError(f"{error} The report waits in the queue.")


def send_waiting(
    session: Session, progress: Progress, *, only_due: bool = False, study: int | None = None
) -> list[str]:
    """Send the queued reports, oldest first, to the archives that this workstation knows. Give the failures.

    It follows every signing, so it first fixes the new documents, whether or not an archive waits for them.
    """
    session.require(Right.VIEW)
    documents.fix(session, progress, study)
    known = {archive.name for archive in archives.list_archives(session)}
    failures = []
    for queued in deliveries.waiting(session.store):
        progress.check()
        if study not in (None, queued.study) or (only_due and queued.next_try > now()):
            continue
        if queued.archive not in known:
            failures.append(f"Study {queued.study}: there is no archive called '{queued.archive}' on this workstation.")
        elif error := _attempt(session, queued):
            failures.append(f"Study {queued.study}: {error}")
    return failures


def _attempt(session: Session, queued: Delivery) -> str | None:
    error = None
    try:
        objects = documents.dicom_objects(session, queued.study, queued.version)
        dicom_services.store(archives.get_archive(session, queued.archive), objects)
    except Exception as failure:
        # Whatever stops one report must show in the queue, and must not hold up the rest.
        error = describe(failure)
    with session.store.transaction():
        deliveries.record_attempt(session.store, queued, error)
        if error is None:
            session.log("sent a report", queued.study, queued.archive)
    return error
