"""Act on a patient as a whole. She is named by any of her studies, since an ID can belong to several people."""

from contextlib import suppress

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.errors import ConflictError, WorkspaceError
from cadx.domain.report import Status
from cadx.domain.study import StudyFilter
from cadx.storage.records import deliveries, erasure, opt_outs, studies
from cadx.storage.store import Store


def set_opted_out(session: Session, study: int, opted_out: bool) -> None:
    session.require(Right.FOLLOW_UP)
    with session.store.transaction():
        (opt_outs.add if opted_out else opt_outs.lift)(session.store, studies.get(session.store, study).patient_row_id)
        session.log("recorded a research opt-out" if opted_out else "lifted a research opt-out", study)


def erase_patient(session: Session, study: int) -> int:
    """Removes her studies, images, reports and pathology for good. Returns the number of studies."""
    session.require(Right.ADMINISTER)
    store = session.store
    with store.transaction():
        patient = studies.get(store, study).patient_row_id
        hers = studies.matching(store, StudyFilter(patient_row_id=patient, limit=None))
        files = erasure.erase_patient(store, patient)
        for erased in hers:
            session.log("erased", erased.id)
    _remove_files(store, files)
    return len(hers)


def remove_study(session: Session, study_id: int) -> None:
    """Remove one study for good, with its images and its draft or withdrawn report."""
    session.require(Right.ADMINISTER)
    store = session.store
    with store.transaction():
        study = studies.get(store, study_id)
        if study.status is Status.SIGNED and not study.from_table:
            raise ConflictError(f"Study {study_id} has a signed report. A radiologist must withdraw it first.")
        if any(delivery.sent_at is None for delivery in deliveries.of_study(store, study_id)):
            raise ConflictError(
                f"The withdrawal of study {study_id}'s report has not reached its archive. Send it first, with "
                "`cadx report queue --retry`."
            )
        files = erasure.remove_study(store, study_id)
        session.log("removed a study", study_id)
    _remove_files(store, files)


def _remove_files(store: Store, files: list[str]) -> None:
    store.database.purge()
    for file in files:
        with suppress(OSError):
            store.vault.remove(file)
    if left := sum(store.vault.path(file).exists() for file in files):
        raise WorkspaceError(
            f"Her records are erased, but {left} encrypted files are in use. Run `cadx doctor --mend` later, and "
            "delete the files that it sets aside."
        )
