"""Act on a patient as a whole. She is named by any of her studies, since an ID can belong to several people."""

from contextlib import suppress

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.errors import WorkspaceError
from cadx.domain.study import StudyFilter
from cadx.storage.records import patients, studies


def set_opted_out(session: Session, study: int, opted_out: bool) -> None:
    session.require(Right.FOLLOW_UP)
    with session.store.transaction():
        patients.set_opted_out(session.store, studies.get(session.store, study).patient_row_id, opted_out)
        session.log("recorded a research opt-out" if opted_out else "lifted a research opt-out", study)


def erase_patient(session: Session, study: int) -> int:
    """Removes her studies, images, reports and pathology for good. Returns the number of studies."""
    session.require(Right.ADMINISTER)
    store = session.store
    with store.transaction():
        patient = studies.get(store, study).patient_row_id
        hers = studies.matching(store, StudyFilter(patient_row_id=patient, limit=None))
        files = patients.erase_patient(store, patient)
        for erased in hers:
            session.log("erased", erased.id)
    store.database.purge()
    for file in files:
        with suppress(OSError):
            store.vault.remove(file)
    if left := sum(store.vault.path(file).exists() for file in files):
        raise WorkspaceError(
            f"Her records are erased, but {left} encrypted files are in use. Run `cadx doctor --mend` later, and "
            "delete the files that it sets aside."
        )
    return len(hers)
