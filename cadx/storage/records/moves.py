"""File a study under its patient when it arrives, and under another when it is moved."""

from dataclasses import dataclass

from sqlalchemy import delete, select, update

from cadx.domain import names
from cadx.domain.errors import ConflictError
from cadx.domain.study import Patient
from cadx.storage.records import merges, misdirected_notes, opt_outs, patients, tracks
from cadx.storage.store import Store
from cadx.storage.tables import contact_details, pathology, pathology_inbox, studies
from cadx.storage.tables import merges as merge_rows
from cadx.storage.tables import patients as records


@dataclass(frozen=True)
class Moved:
    # The record that the study is now under.
    record: int
    # The pathology results that went with it, and those with no lesion that stayed with the first patient.
    results: list[int]
    results_left: list[int]
    # Whether the first patient's opt-out now covers the second too.
    opted_out: bool
    # How many notes on its follow-ups were about the first patient, and no longer count.
    notes: int


def take_name(store: Store, study: int, filed: Patient) -> None:
    """Record whom a study's files name, when it is added or its name is corrected. Her record follows her latest."""
    with store.database.write() as db:
        query = update(studies).filter_by(id=study).values(patient_name=filed.name).returning(studies.c.patient)
        record = db.execute(query).scalar_one()
        opt_outs.flag_if_registered(store, record, filed)
        named = patients.named_record(db, filed) or record
        if named != record and patients.kept(db, named) == record:
            merges.came_through(store, named, "studies", study)
        elif next(iter(patients.study_names(db, record))) == study:
            patients.follow_latest_name(store, record)
        if patients.get(store, record) != filed:
            patients.refile(store, [study], record)


def move_study(store: Store, study: int, to: Patient | int) -> Moved:
    """Move a study with its report, follow-ups and lesions' pathology, to a record or to the person that is named.

    A person with no record is given one. The caller sees to it that a signed report is withdrawn or reissued.
    """
    with store.database.write() as db:
        row = db.execute(select(studies).filter_by(id=study)).one()
        source, was = row.patient, patients.get(store, row.patient)
        target = patients.kept(db, to) if isinstance(to, int) else patients.find_or_add_patient(db, to, but=source)
        if target == source or (isinstance(to, Patient) and was.is_same_person(to)):
            raise ConflictError(f"Study {study} is already filed under this patient.")
        person = patients.get(store, target) if isinstance(to, int) else to
        merges.check_no_second_copy(db, [study], target)
        # An opt-out is entered on a study, so it may have been meant for either woman.
        is_out = opt_outs.is_barred(store, source)
        results = [result for result, owner in tracks.studies_of_results(store, source).items() if owner == study]
        db.execute(update(pathology).where(pathology.c.id.in_(results)).values(patient=target))
        # Women who share a first name and a birth date are the likeliest to be mixed up.
        is_one_woman = was.may_be(person) and bool(names.spellings(was.name)) and names.are_equal(was.name, person.name)
        notes = 0 if is_one_woman else misdirected_notes.set_aside(store, [study], results)
        db.execute(update(studies).filter_by(id=study).values(patient_name=person.name))
        patients.refile(store, [study], target, no_longer=was.named(f"{was.name} {row.patient_name or ''}"))
        take_name(store, study, person)
        patients.follow_latest_name(store, source)
        if is_out:
            opt_outs.add(store, target)
        left = db.scalars(select(pathology.c.id).filter_by(patient=source, track=None)).all()
        # Another woman's record stays even if empty: the study's files name her, and she may ask to be erased.
        if is_one_woman or not was.has_id:
            drop_if_empty(store, source)
    return Moved(target, results, list(left), is_out, notes)


def drop_if_empty(store: Store, record: int) -> None:
    """Delete a record that nothing hangs on any more. Its opt-out stays in the register."""
    with store.database.write() as db:
        for table in (studies, pathology, pathology_inbox, contact_details, merge_rows):
            if db.execute(select(table.c.patient).filter_by(patient=record).limit(1)).first():
                return
        if opt_outs.is_flagged(store, record):
            opt_outs.keep_after_record(store, record)
        db.execute(delete(records).filter_by(id=record))
