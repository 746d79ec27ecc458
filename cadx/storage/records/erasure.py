"""Delete a patient or a study for good, and know her rows when an old table brings them again."""

from collections.abc import Collection
from datetime import date

from sqlalchemy import ColumnElement, delete, insert, select, update

from cadx.domain import names
from cadx.domain.clinic.lab_patients import written_id
from cadx.domain.placeholders import loose_id
from cadx.domain.report import Version
from cadx.domain.study import Patient
from cadx.domain.written_dates import could_mean
from cadx.storage.crypto.sealing import subkey
from cadx.storage.records import moves, opt_outs, patients, tracks
from cadx.storage.records import pathology_inbox as inbox
from cadx.storage.store import Store
from cadx.storage.tables import (
    documents,
    erased,
    images,
    pathology,
    pathology_inbox,
    studies,
    versions,
)
from cadx.storage.tables import patients as records


class Erased:
    """What is remembered of erased patients: keyed digests of their laboratory rows, and of their IDs with the day."""

    def __init__(self, store: Store) -> None:
        self._key = store.key("erased")
        with store.database.read() as db:
            entries = sorted(db.scalars(select(erased.c.digest)))
        self._days = {digest: day for digest, _, day in (entry.partition(" ") for entry in entries)}

    def had_row(self, digest: str) -> bool:
        return digest in self._days

    def had_id(self, patient_id: str, on: date) -> bool:
        """Tell whether a patient with this ID was erased on a day or since. What is dated later is a new visit."""
        day = self._days.get(_digest_of_id(self._key, patient_id))
        return bool(day and on <= date.fromisoformat(day))


def _digest_of_id(key: bytes, patient_id: str) -> str:
    return subkey(key, f"ID {loose_id(patient_id)}").hex()


def laboratory_rows(store: Store, hers: Collection[int], known_as: Collection[Patient]) -> tuple[list[int], list[int]]:
    """Give the rows of the inbox that are hers though not filed under her records, and those that only may be.

    A row with her ID may be the cancer of another woman who has that ID, or whose ID she once had by mistake.
    """
    with store.database.read() as db:
        everyone = db.execute(select(records.c.id, records.c.patient_id)).all()
        filed = set(db.scalars(select(pathology_inbox.c.id).where(pathology_inbox.c.patient.in_(hers))))
    numbers = {loose_id(person.patient_id) for person in known_as} - {""}
    shared = {loose_id(number) for record, number in everyone if record not in hers}
    hers_alone = ({loose_id(number) for record, number in everyone if record in hers} & numbers) - shared
    sure, doubtful = [], []
    for one in (one for one in inbox.waiting(store) + inbox.dismissed(store) if one.id not in filed):
        row, number = one.row, loose_id(written_id(one.row))
        is_named = bool(names.spellings(row.name))
        namesakes = [person for person in known_as if is_named and names.are_equal(person.name, row.name)]
        born = row["birth date"]
        is_born_then = any(could_mean(born, day) for person in namesakes if born and (day := person.real_birth_date))
        if number in numbers and (is_born_then or (namesakes and not born) or (number in hers_alone and not is_named)):
            sure.append(one.id)
        elif number in numbers or is_born_then:
            doubtful.append(one.id)
    return sure, doubtful


def erase_patient(store: Store, hers: Collection[int], known_as: Collection[Patient]) -> list[str]:
    """Delete every row of her records, and give the image files to remove. Her opt-out stays in the register."""
    with store.database.write() as db:
        for record in {patients.kept(db, record) for record in hers}:
            opt_outs.keep_after_record(store, record)
        sure, _ = laboratory_rows(store, hers, known_as)
        rows = delete(pathology_inbox).where(pathology_inbox.c.id.in_(sure) | pathology_inbox.c.patient.in_(hers))
        entries = set(db.scalars(rows.returning(pathology_inbox.c.digest)))
        # Not an ID that was corrected, which may be another woman's.
        numbers = filter(loose_id, db.scalars(select(records.c.patient_id).where(records.c.id.in_(hers))).all())
        entries |= {f"{_digest_of_id(store.key('erased'), number)} {date.today()}" for number in numbers}
        for entry in entries - set(db.scalars(select(erased.c.digest).where(erased.c.digest.in_(entries)))):
            db.execute(insert(erased).values(digest=entry))
        files = _delete_studies(store, studies.c.patient.in_(hers))
        db.execute(delete(records).where(records.c.id.in_(hers)))
    return files


def replace_version(store: Store, study: int, version: Version) -> None:
    """Overwrite a version that was signed for an erased patient, and delete all its documents."""
    with store.database.write() as db:
        content = version.model_dump_json()
        db.execute(update(versions).filter_by(study=study, number=version.number).values(content=content))
        db.execute(delete(documents).filter_by(study=study, version=version.number))


def delete_headers(store: Store, retired: Collection[int]) -> None:
    """Delete retired images that have no file."""
    with store.database.write() as db:
        db.execute(delete(images).where(images.c.id.in_(retired)))


def remove_study(store: Store, study: int) -> list[str]:
    """Delete one study, and give its image files. Its lesions' pathology stays, since it is still true of her."""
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
