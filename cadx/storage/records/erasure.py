"""Delete a patient or a study for good. Each call gives the image files that are then to be removed."""

from sqlalchemy import ColumnElement, delete, select, update

from cadx.domain.placeholders import loose_id
from cadx.storage.records import moves, opt_outs, patients, tracks
from cadx.storage.store import Store
from cadx.storage.tables import images, pathology, pathology_inbox, studies
from cadx.storage.tables import patients as records


def erase_patient(store: Store, record: int) -> list[str]:
    """Delete every row of hers, with the records that were merged into hers. Her opt-out stays in the register."""
    with store.database.write() as db:
        hers = patients.with_aliases(store, record)
        if opt_outs.is_barred(store, record):
            opt_outs.add(store, record)
        files = _delete_studies(store, studies.c.patient == record)
        db.execute(delete(records).where(records.c.id.in_(hers)))
        # A laboratory's row that fitted no record has only her ID to be known by. If another woman has that ID too,
        # it may be her cancer, and stays for a person to settle.
        numbers = {loose_id(person.patient_id) for person in hers.values()} - {""}
        numbers -= set(map(loose_id, db.scalars(select(records.c.patient_id))))
        for row, number in db.execute(select(pathology_inbox.c.id, pathology_inbox.c.patient_id)).all():
            if loose_id(number) in numbers:
                db.execute(delete(pathology_inbox).filter_by(id=row, patient=None))
    return files


def remove_study(store: Store, study: int) -> list[str]:
    """Delete one study. Its lesions' pathology stays with the patient, since it is still true of her."""
    with store.database.write() as db:
        record = db.execute(select(studies.c.patient).filter_by(id=study)).scalar_one()
        before = set(tracks.studies_with(store, record))
        files = _delete_studies(store, studies.c.id == study)
        gone = pathology.c.track.in_(before - set(tracks.studies_with(store, record)))
        db.execute(update(pathology).where(pathology.c.patient == record, gone).values(track=None))
        patients.follow_latest_name(store, record)
        moves.drop_if_empty(store, record)
    return files


def _delete_studies(store: Store, chosen: ColumnElement[bool]) -> list[str]:
    store.vault.check_mounted()
    with store.database.write() as db:
        files = db.scalars(select(images.c.file).join(studies).where(chosen, images.c.file.is_not(None))).all()
        for uid in db.scalars(delete(studies).where(chosen).returning(studies.c.uid)).all():
            # A copy under another patient is still to be kept whole.
            if not db.execute(select(studies.c.id).filter_by(uid=uid)).first():
                patients.mark_erased(store, uid)
    return list(files)
