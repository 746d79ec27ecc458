"""Patients' records. One that was merged into another stays as its alias, so that files which name it find her."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, insert, select, update

from cadx.domain import names
from cadx.domain.dates import age_on
from cadx.domain.errors import NotFoundError
from cadx.domain.study import Patient, folded
from cadx.storage.crypto.sealing import subkey
from cadx.storage.store import Store
from cadx.storage.tables import erased, exams, merges, patients, studies

# The fact that an upgrade sets where studies were stored without their own names.
NAMES_TO_LEARN = "names to learn"
_WITH_ID = select(patients).where(patients.c.patient_id == bindparam("patient_id"))
_KEPT = select(merges.c.patient).where(merges.c.merged == bindparam("merged"))
_STUDY_NAMES = (
    select(studies.c.id, studies.c.patient_name)
    .where(studies.c.patient == bindparam("record"))
    .order_by(studies.c.date.desc().nulls_last(), studies.c.time.desc(), studies.c.id.desc())
)


def as_patient(row: Row[Any]) -> Patient:
    return Patient(row.patient_id, row.name, row.issuer, row.born, row.sex)


def get(store: Store, record: int) -> Patient:
    with store.database.read() as db:
        row = db.execute(select(patients).filter_by(id=record)).first() if 0 < record < 2**31 else None
    if row is None:
        raise NotFoundError(f"There is no patient record P{record}.")
    return as_patient(row)


def change(store: Store, record: int, **fields: object) -> None:
    with store.database.write() as db:
        db.execute(update(patients).filter_by(id=record).values(fields))


def named_record(db: Connection, patient: Patient, but: int | None = None) -> int | None:
    """Give the one record that names this person, which may be an alias. The record `but` does not count."""
    rows = db.execute(_WITH_ID, {"patient_id": patient.patient_id}).all() if patient.has_id else []
    known = {row.id: as_patient(row) for row in rows if row.id != but}
    same = [record for record, person in known.items() if person == patient] or [
        record for record, person in known.items() if _is_or_was(db, record, person, patient)
    ]
    # With no birth date, a name can fit two people who differ only in theirs.
    return same[0] if len({kept(db, record) for record in same}) == 1 else None


def _is_or_was(db: Connection, record: int, person: Patient, patient: Patient) -> bool:
    """Match by the record's name, or by an earlier one of hers, for a file that lacks the birth date."""
    if person.is_same_person(patient):
        return True
    earlier = (person.named(name) for name in study_names(db, record).values() if name)
    return any(one.is_same_person(person) and one.is_same_person(patient) for one in earlier)


def find_or_add_patient(db: Connection, patient: Patient, but: int | None = None) -> int:
    """Give the record that this person's studies are filed under. The record `but` does not count."""
    record = named_record(db, patient, but) or _take_over_from_table(db, patient, but)
    if record is None:
        fields = {**vars(patient), "born": patient.real_birth_date}
        return int(db.execute(insert(patients).returning(patients.c.id), fields).scalar_one())
    row = db.execute(select(patients).filter_by(id=record)).one()
    if patient.real_birth_date and not as_patient(row).real_birth_date:
        db.execute(update(patients).filter_by(id=record).values(born=patient.born))
    return kept(db, record)


def _take_over_from_table(db: Connection, patient: Patient, but: int | None) -> int | None:
    """Give her ID's issuer to the record that a table of past reports made for her. Tables seldom name one."""
    record = named_record(db, replace(patient, issuer=""), but) if patient.issuer else None
    if record and set(db.scalars(select(studies.c.from_table).filter_by(patient=record))) == {True}:
        db.execute(update(patients).filter_by(id=record).values(issuer=patient.issuer))
        return record
    return None


def kept(db: Connection, record: int) -> int:
    """Give the record that this one was merged into, or itself."""
    while into := db.scalar(_KEPT, {"merged": record}):
        record = into
    return record


def kept_records(store: Store) -> dict[int, int]:
    """Map every alias to the record that now holds its studies and results."""
    with store.database.read() as db:
        return {alias: kept(db, alias) for alias in db.scalars(select(merges.c.merged)).all()}


def with_aliases(store: Store, record: int) -> dict[int, Patient]:
    """Give a record, and after it all that were merged into it."""
    found = {record: get(store, record)}
    with store.database.read() as db:
        for alias in db.scalars(select(merges.c.merged).filter_by(patient=record).order_by(merges.c.id)).all():
            found |= with_aliases(store, alias)
    return found


def known_as(store: Store, *conditions: ColumnElement[bool]) -> list[tuple[int, Patient]]:
    """Give the records that fit, once for each name that they or their studies have. An alias is the kept record."""
    renamed = (studies.c.patient == patients.c.id) & (studies.c.patient_name != patients.c.name)
    query = select(*patients.c["id", "patient_id", "name", "issuer", "born", "sex"], studies.c.patient_name)
    with store.database.read() as db:
        into, found = kept_records(store), []
        for record, *fields, name in db.execute(query.outerjoin(studies, renamed).where(*conditions)):
            found.append((into.get(record, record), person := Patient(*fields)))
            if name:
                found.append((into.get(record, record), person.named(name)))
    return found


def identities(store: Store, record: int) -> list[Patient]:
    """Give every ID and name that she is known by."""
    return [person for _, person in known_as(store, patients.c.id.in_(with_aliases(store, record)))]


def study_names(db: Connection, record: int) -> dict[int, str | None]:
    """Give the name of each of her studies, the latest first. Releases up to 0.3 kept none."""
    return {row.id: row.patient_name for row in db.execute(_STUDY_NAMES, {"record": record})}


def follow_latest_name(store: Store, record: int) -> None:
    """Give a record the name of its latest study. A placeholder does not count."""
    with store.database.write() as db:
        person, own = get(store, record), study_names(db, record)
        latest = next((name for name in own.values() if name is None or names.spellings(name)), None)
        if latest and latest != person.name:
            change(store, record, name=latest)
            refile(store, own, record)


def refile(store: Store, chosen: Collection[int], record: int, *, no_longer: Patient | None = None) -> None:
    """File studies under a record, and bring up to date what they repeat of her: the words of a search, and her age."""
    with store.database.write() as db:
        person = get(store, record)
        stale = set(folded(f"{no_longer.name} {no_longer.patient_id}").split()) if no_longer else set()
        for row in db.execute(select(studies).where(studies.c.id.in_(chosen))).all():
            known = f"{person.name} {person.patient_id} {row.patient_name or ''} {row.accession} {row.description}"
            words = [*folded(known).split(), *(word for word in row.search.split() if word not in stale)]
            search = " ".join(dict.fromkeys(words))
            db.execute(update(studies).filter_by(id=row.id).values(patient=record, search=search))
            age = age_on(row.date, person.real_birth_date)
            db.execute(update(exams).filter_by(study=row.id).values(patient=record, age=age))


def mark_erased(store: Store, uid: str) -> None:
    """Remember a study's UID, by a keyed digest, so that the background fetch does not bring it back."""
    with store.database.write() as db:
        if not was_erased(store, uid):
            db.execute(insert(erased).values(digest=_digest(store, uid)))


def was_erased(store: Store, uid: str) -> bool:
    with store.database.read() as db:
        return db.execute(select(erased).where(erased.c.digest == _digest(store, uid))).first() is not None


def _digest(store: Store, uid: str) -> str:
    return subkey(store.key("erased"), uid).hex()
