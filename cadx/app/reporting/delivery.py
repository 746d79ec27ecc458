"""Send signed reports to archives, in order. A version keeps its UIDs and bytes, so a retry stores no copy."""

from operator import attrgetter

from cadx import dicom_services
from cadx.app.reporting import documents, rejections
from cadx.app.session import Session
from cadx.app.studies import archives, corrections
from cadx.domain.access import Right
from cadx.domain.archive import Archive
from cadx.domain.clinic.outcomes import grouped
from cadx.domain.errors import ArchiveError, CancelledError, NotFoundError, NotOfferedError, describe
from cadx.domain.filing import about_study
from cadx.domain.progress import Progress
from cadx.domain.study import Study
from cadx.storage.records import deliveries, reports, studies
from cadx.storage.records.deliveries import Delivery

_NAMES = {"sr": "SR", "pdf": "PDF", rejections.FORM: "rejection note"}


def waiting(session: Session) -> list[tuple[Delivery, Study]]:
    session.require(Right.VIEW)
    return [(queued, studies.get(session.store, queued.study)) for queued in deliveries.waiting(session.store)]


def send(session: Session, study: int, archive: str) -> None:
    """Send the latest version now, after any earlier one that still waits. What fails waits in the queue."""
    session.require(Right.VIEW)
    destination = archives.get_archive(session, archive)
    latest = reports.state(session.store, studies.get(session.store, study).id).latest
    if latest is None:
        raise NotFoundError(f"Study {study} has no signed report.")
    wanted = deliveries.enqueue(session.store, study, latest.number, archive)
    for earlier in _in_order(deliveries.of_study(session.store, study)):
        if earlier.archive == archive and earlier.version < wanted.version and not earlier.sent_at:
            _attempt(session, destination, earlier, Progress())
    if error := _attempt(session, destination, wanted, Progress(), again=wanted.sent_at is not None):
        raise ArchiveError(error if wanted.sent_at else f"{error} The report waits in the queue.")


def send_waiting(
    session: Session, progress: Progress, *, only_due: bool = False, study: int | None = None
) -> list[str]:
    """Send the queued reports, oldest first, to the archives that this workstation knows. Give the failures.

    It follows every signing, so it first fixes the new documents, whether or not an archive waits for them.
    """
    session.require(Right.VIEW)
    documents.fix(session, progress, study)
    known = {archive.name: archive for archive in archives.list_archives(session)}
    failures = []
    for (study_id, name), queue in grouped(deliveries.waiting(session.store), attrgetter("study", "archive")).items():
        if study not in (None, study_id) or (only_due and not any(queued.is_due for queued in queue)):
            continue
        if name not in known:
            failures.append(f"Study {study_id}: there is no archive called '{name}' on this workstation.")
            continue
        errors = [_attempt(session, known[name], queued, progress) for queued in _in_order(queue)]
        failures += [about_study(study_id, error) for error in dict.fromkeys(errors) if error]
    return failures


def _in_order(queue: list[Delivery]) -> list[Delivery]:
    return sorted(queue, key=attrgetter("version"))


def _attempt(
    session: Session, archive: Archive, queued: Delivery, progress: Progress, *, again: bool = False
) -> str | None:
    """Send what the archive still lacks of a version, or with `again` all of it. Give what went wrong."""
    progress.check()
    try:
        errors = _send_objects(session, archive, queued, progress, again)
    except CancelledError:
        raise
    except Exception as failure:
        # Whatever stops one report must show in the queue, and must not hold up the rest.
        errors = [describe(failure)]
    error = " ".join(errors) or None
    if not (again and error):
        deliveries.record_attempt(session.store, queued, error)
    return error


def _send_objects(session: Session, archive: Archive, queued: Delivery, progress: Progress, again: bool) -> list[str]:
    """Send each object on its own, so that one which is refused holds up no other."""
    forms = [*archive.report_forms, *[rejections.FORM] * rejections.is_owed(session.store, queued)]
    if not any(_is_owed(session, queued, form, again) for form in forms):
        return []
    corrections.confirm_with_archive(session, queued.study, queued.version, archive.name, progress)
    sr, pdf = documents.dicom_objects(session, queued.study, queued.version)
    objects, errors = {"sr": sr, "pdf": pdf}, []
    for form in forms:
        dataset = rejections.note(session.store, queued, sr) if form == rejections.FORM else objects[form]
        # Asked at the last moment, since another workstation may be sending too.
        if not _is_owed(session, queued, form, again):
            continue
        try:
            dicom_services.store(archive, [dataset])
        except ArchiveError as error:
            if not isinstance(error, NotOfferedError):
                errors.append(f"The {_NAMES[form]} was not stored. {error}")
            # An archive that knows no rejection notes still has the withdrawal itself.
            elif form != rejections.FORM:
                errors.append(f"The {_NAMES[form]} was not stored. {error} Or set which objects this archive takes.")
            continue
        with session.store.transaction():
            deliveries.record_taken(session.store, queued, form)
            session.log("sent a report", queued.study, f"{archive.name}, {_NAMES[form]}")
    return errors


def _is_owed(session: Session, queued: Delivery, form: str, again: bool) -> bool:
    """An object is never sent after a later version's, which an archive would then show as the older of the two."""
    for held in deliveries.of_study(session.store, queued.study):
        if held.id == queued.id and not again and (held.sent_at or form in held.taken):
            return False
        if held.archive == queued.archive and held.version > queued.version and held.taken:
            return False
    return True
