"""Mend who is who: merge two records, undo that, correct an identity, or move a study to another patient.

The log names records by their numbers, and fields by their names.
"""

import unicodedata
from dataclasses import dataclass, field, replace
from datetime import date

from cadx.app.reporting import fixed
from cadx.app.session import Session
from cadx.app.studies import filing
from cadx.app.studies.filed import filed_as
from cadx.app.studies.own_identity import learn_names
from cadx.app.studies.patients import Who, kept_record_of, log_on_studies, record_of
from cadx.domain import names
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, ConflictError
from cadx.domain.report import Status
from cadx.domain.study import DEMO_ISSUER, Patient, PatientRecord, Study, StudyFilter
from cadx.storage.records import merges, moves, opt_outs, past_reports, patient_lists, patients, studies, tracks
from cadx.storage.store import Store

# What DICOM allows an ID, an issuer, and a name in one script.
_LONGEST = 64


@dataclass(frozen=True)
class Mended:
    # The record that was kept, given back, corrected or moved to.
    record: PatientRecord
    done: str
    # What a person must still see to.
    to_do: list[str] = field(default_factory=list)


def merge(session: Session, keep: Who, other: Who) -> Mended:
    """File all of one record's studies and results under another, which is the same woman's."""
    user, store = session.require(Right.ADMINISTER), session.store
    with store.transaction():
        kept, merged = kept_record_of(store, keep), kept_record_of(store, other)
        if len({patients.get(store, record).issuer == DEMO_ISSUER for record in (kept, merged)}) > 1:
            raise ConflictError("A simulated patient cannot be merged with a real one.")
        _prepare(store, kept, merged)
        log_on_studies(session, merged, "merged patients", f"P{merged} into P{kept}")
        taken = merges.merge(store, kept, merged, user.login)
        to_do, record = _count_once(store, kept), _record(store, kept)
    return Mended(record, f"Merged P{merged} into {record.label}. Studies that came with it: {len(taken)}.", to_do)


def undo_merge(session: Session, who: Who) -> Mended:
    """Give a merged record back its own. Name that record, or the kept one to undo its last merge."""
    user, store = session.require(Right.ADMINISTER), session.store
    with store.transaction():
        merged, kept = record_of(store, who), kept_record_of(store, who)
        if merged == kept:
            if not (made := merges.into(store, kept)):
                raise ConflictError(f"Record P{kept} has no merge to undo.")
            merged = made[-1].merged
        theirs = _prepare(store, kept)
        back, unclear = merges.undo(store, merged)
        misdated = [study for study in theirs if _has_the_others_birth_date(store, study)]
        for study in misdated:
            filing.refiled(store, study, user.login, other_person=False)
        log_on_studies(session, merged, "undid a merge", f"P{merged} from P{kept}")
        record = _record(store, merged)
        to_do = _blocked(store, misdated) + _shared_lesions(store, kept, merged)
    if unclear:
        to_do.append(f"Check whose these pathology results are, which came after the merge: {_listed(unclear)}.")
    if record.opted_out:
        to_do.append("The research opt-out now covers both. Lift it for the one who did not ask for it.")
    return Mended(record, f"{record.label} is a record of its own again. Studies given back: {len(back)}.", to_do)


def mark_distinct(session: Session, one: Who, other: Who) -> None:
    """Record that two records are different people, so that they are not listed as likely duplicates again."""
    session.require(Right.ADMINISTER)
    store = session.store
    with store.transaction():
        first, second = kept_record_of(store, one), kept_record_of(store, other)
        if first == second:
            raise ConflictError("These are one record. Undo their merge, or move a study.")
        merges.mark_distinct(store, first, second)
        session.log("marked patients as different people", detail=f"P{first}, P{second}")


def correct(session: Session, who: Who, **changes: str | date | None) -> Mended:
    """Correct fields of a patient's identity, which are those of `Patient`.

    A name replaces the one that the named study goes by, or else the record's, in each of her studies that has it.
    """
    user, store = session.require(Right.ADMINISTER), session.store
    with store.transaction():
        record = kept_record_of(store, who)
        hers, was = _prepare(store, record), patients.get(store, record)
        old = next((study.patient for study in hers if str(study.id) == str(who).strip()), was)
        new = _checked(old, changes)
        _check_correction(store, record, old, new)
        # Her old ID stays in the register, since her files still carry it.
        if is_out := opt_outs.is_barred(store, record):
            opt_outs.add(store, record)
        patients.change(store, record, **vars(new.named(new.name if old.name == was.name else was.name)))
        for study in hers:
            if study.patient.name == old.name:
                studies.change(store, study.id, patient_name=new.name)
        patients.refile(store, [study.id for study in hers], record, no_longer=old)
        opt_outs.add(store, record) if is_out else opt_outs.flag_if_registered(store, record, new)
        for study in hers:
            if _is_misnamed(study.patient, studies.get(store, study.id).patient):
                filing.refiled(store, study, user.login, other_person=False)
        fields = [name.replace("_", " ") for name, value in vars(new).items() if value != getattr(old, name)]
        log_on_studies(session, record, "corrected an identity", f"P{record}: {', '.join(fields)}")
        corrected = _record(store, record)
        return Mended(corrected, f"Corrected {corrected.label}.", _blocked(store, hers))


def move_study(session: Session, study_id: int, to: Who | Patient | None) -> Mended:
    """Move a study to another record, to a person who may have none yet, or with None to whom its own files name."""
    user, store = session.require(Right.ADMINISTER), session.store
    with store.transaction():
        source = studies.get(store, study_id).patient_row_id
        _prepare(store, source)
        study = studies.get(store, study_id)
        if to is None:
            target: Patient | int = filed_as(store, study).in_files.patient
        elif isinstance(to, Patient):
            target = _checked(Patient("", ""), vars(to))
            if not (target.has_id and names.spellings(target.name)):
                raise BadInputError("Give the other patient's ID and name.")
        else:
            learn_names(store, target := kept_record_of(store, to))
        moved = moves.move_study(store, study_id, target)
        filing.refiled(store, study, user.login, other_person=True)
        session.log("moved a study", study_id, f"P{source} to P{moved.record}, with {len(moved.results)} results")
        to_do = _blocked(store, [study]) + _shared_lesions(store, source, moved.record)
        to_do += _count_once(store, moved.record)
        record = _record(store, moved.record)
    if moved.results:
        to_do.append(
            f"These pathology results went with its lesions. Check that they are hers: {_listed(moved.results)}."
        )
    if moved.results_left:
        to_do.append(f"These pathology results have no lesion, and stay with P{source}: {_listed(moved.results_left)}.")
    if moved.notes:
        to_do.append(
            f"Its follow-ups start afresh: their letters, bookings and closings were for {study.patient.display_name}. "
            "If she was told of these findings, tell her that they are not hers."
        )
    if moved.opted_out:
        to_do.append("The research opt-out now covers both. Lift it for the one who did not ask for it.")
    return Mended(record, f"Study {study_id} is now under {record.label}.", to_do)


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))


def _record(store: Store, record: int) -> PatientRecord:
    return patient_lists.records(store, [record])[record]


def _prepare(store: Store, *records: int) -> list[Study]:
    """Fix what these records' signed reports rest on, and their studies' own names. Give the studies."""
    found = []
    for record in records:
        learn_names(store, record)
        found += studies.matching(store, StudyFilter(patient_row_id=record, limit=None))
    for study in found:
        filing.keep_as_signed(store, study)
    return found


def _checked(old: Patient, changes: dict[str, str | date | None]) -> Patient:
    typed = {name: " ".join(value.split()) if isinstance(value, str) else value for name, value in changes.items()}
    new = replace(old, **typed)  # type: ignore[arg-type]
    if new.name != old.name and "^" not in new.name:
        new = new.named("^".join(part.strip() for part in new.name.split(",", 1)))
    new = replace(new, sex=new.sex if new.sex == old.sex else new.sex.upper())
    for text in {new.patient_id, new.issuer, *new.name.split("=")} - {old.patient_id, old.issuer, old.name}:
        if len(text) > _LONGEST or "\\" in text or any(unicodedata.category(c) in ("Cc", "Cs") for c in text):
            raise BadInputError(f"An ID, an issuer or a name has at most {_LONGEST} characters, and no backslash.")
    if new.name != old.name and not names.folded(new.name):
        raise BadInputError("Give the name, as Family, Given.")
    if new.patient_id != old.patient_id and not new.has_id:
        raise BadInputError("That ID is empty or a placeholder, which identifies nobody.")
    if new.born and new.born != old.born and not (new.real_birth_date and new.born <= date.today()):
        raise BadInputError("That birth date is a placeholder, or lies in the future.")
    if new.sex not in (old.sex, "F", "M", "O", ""):
        raise BadInputError("The sex is F, M, O or empty.")
    return new


def _check_correction(store: Store, record: int, old: Patient, new: Patient) -> None:
    if new == old:
        raise BadInputError("Say what to correct: the name, ID, issuer, birth date or sex. Nothing differs.")
    is_known = old.has_id and names.spellings(old.name)
    if is_known and new.patient_id != old.patient_id and not names.share_a_word(old.name, new.name):
        raise ConflictError("Another ID with another name is another person. Move the study to her instead.")
    with store.database.read() as db:
        other = patients.named_record(db, new, but=record)
        if other and patients.kept(db, other) != record:
            raise ConflictError(f"That is the identity of record P{patients.kept(db, other)}. Merge the two instead.")


def _is_misnamed(before: Patient, after: Patient) -> bool:
    """Tell whether a report that named her as before is wrong. One that only lacks a detail is not."""
    return bool(after.differs_from(before)) or not after.is_spelt_like(before)


def _has_the_others_birth_date(store: Store, merged: Study) -> bool:
    """Tell whether a study was signed with the birth date that it had while merged, and has no longer."""
    if merged.status is not Status.SIGNED or not (signed := fixed.signed_for(store, merged.id)):
        return False
    born = signed[max(signed)].real_birth_date
    return born is not None and born == merged.patient.born != studies.get(store, merged.id).patient.born


def _blocked(store: Store, changed: list[Study]) -> list[str]:
    now = (studies.get(store, study.id) for study in changed)
    return [f"Study {study.id}: {study.blocked}" for study in now if study.blocked]


def _count_once(store: Store, record: int) -> list[str]:
    """Drop the past reports from a table whose exams the record now has signed, and name them."""
    with store.database.write() as db:
        before = set(past_reports.reported(db, record))
        past_reports.yield_to_signed(db, record)
        days = sorted(str(old.date) for old in before - set(past_reports.reported(db, record)))
    said = "gave way to the one signed here. If you undo this, import its table again."
    return [f"The past report of {day} {said}" for day in days]


def _shared_lesions(store: Store, one: int, other: int) -> list[str]:
    """Name the signed reports that follow one lesion across what are now two patients."""
    mine, theirs = tracks.studies_with(store, one), tracks.studies_with(store, other)
    later = sorted({max(mine[track] | theirs[track])[1] for track in mine.keys() & theirs.keys()})
    return [f"The report of study {study} compares with an exam that is now another patient's." for study in later]
