"""Patients' records in bulk, for an admin to search and compare. An alias is never listed by itself."""

import re
from collections.abc import Collection

from sqlalchemy import ColumnElement, func, or_, select

from cadx.domain.dates import dicom_date
from cadx.domain.duplicates import Duplicate, likely_duplicates, likeness, strangers, surest
from cadx.domain.placeholders import loose_id
from cadx.domain.study import Patient, PatientRecord, folded
from cadx.storage.records import merges
from cadx.storage.records.outcomes import batches
from cadx.storage.records.patients import as_patient, identities, kept, known_as, study_names, with_aliases
from cadx.storage.store import Store
from cadx.storage.tables import patients, studies

_PEOPLE = select(*patients.c["id", "patient_id", "name", "issuer", "born", "sex"])


def records(store: Store, chosen: Collection[int]) -> dict[int, PatientRecord]:
    counts = func.count(studies.c.id).label("studies"), func.max(studies.c.date).label("last_exam")
    query = select(patients, *counts).outerjoin(studies).group_by(patients.c.id)
    with store.database.read() as db:
        return {
            row.id: PatientRecord(row.id, as_patient(row), row.opted_out, row.studies, row.last_exam)
            for ids in batches(chosen)
            for row in db.execute(query.where(patients.c.id.in_(ids)))
        }


def search(store: Store, text: str, limit: int | None, among: Collection[int] | None = None) -> list[PatientRecord]:
    """Find records by their number, a birth date, or parts of a name, ID or accession number. The newest come first."""
    born = dicom_date(text)
    words = folded(text).split()
    query = _PEOPLE.add_columns(studies.c.patient_name, studies.c.accession).outerjoin(studies)
    if born:
        query = query.where((patients.c.born == born) | studies.c.search.contains(folded(text)))
    else:
        # An alias has no studies, and so no words to narrow the search by.
        query = query.where(*(studies.c.search.contains(word) | studies.c.id.is_(None) for word in words))
    with store.database.read() as db:
        number = re.fullmatch(r"[Pp]([0-9]{1,9})", text.strip())
        found = {kept(db, int(number[1])): None} if number and among is None else {}
        for row in db.execute(query.order_by(patients.c.id.desc())):
            if among is not None and row.id not in among:
                continue
            known = folded(f"{row.name} {row.patient_id} {row.patient_name or ''} {row.accession or ''}")
            if (born and row.born == born) or all(word in known for word in words):
                found[kept(db, row.id)] = None
            if len(found) == limit:
                break
        listed = records(store, found)
    return [listed[record] for record in found if record in listed]


def duplicates(store: Store) -> list[Duplicate]:
    """List the likely duplicates, but for the pairs that an admin found to be different people."""
    distinct = merges.distinct_pairs(store)
    return [pair for pair in likely_duplicates(known_as(store)) if frozenset(pair[:2]) not in distinct]


def duplicates_of(store: Store, record: int) -> list[Duplicate]:
    """List the records that may be the same woman's as this one, which is the first of each pair."""
    own = identities(store, record)
    alike: list[ColumnElement[bool]] = [patients.c.born.in_([person.born for person in own if person.real_birth_date])]
    for person in own:
        alike.append(func.lower(patients.c.name) == func.lower(person.name))
        if person.has_id:
            alike.append(func.lower(patients.c.patient_id).endswith(loose_id(person.patient_id)))
            alike.append(patients.c.patient_id == person.patient_id)
    distinct = merges.distinct_pairs(store)
    return surest(
        Duplicate(record, other, why)
        for other, person in known_as(store, or_(*alike))
        if other != record and frozenset((record, other)) not in distinct
        for mine in own
        if (why := likeness(mine, person))
    )


def with_unnamed_studies(store: Store) -> dict[int, Patient]:
    """Give the records with several studies, of which a release up to 0.3 stored some without their own name."""
    count = func.count()
    chosen = select(studies.c.patient).group_by(studies.c.patient)
    chosen = chosen.having(count > 1, count > func.count(studies.c.patient_name))
    with store.database.read() as db:
        return {row[0]: Patient(*row[1:]) for row in db.execute(_PEOPLE.where(patients.c.id.in_(chosen)))}


def strangers_in(store: Store, record: int) -> list[int]:
    """List a record's studies that may be another woman's."""
    with store.database.read() as db:
        named = {study: name for study, name in study_names(db, record).items() if name is not None}
    return sorted(strangers(with_aliases(store, record).values(), named)) if len(named) > 1 else []


def mixed(store: Store) -> dict[int, list[int]]:
    """Give the records that may hold several women's studies, each with the studies in doubt."""
    spellings = func.count(studies.c.patient_name.distinct())
    query = select(patients.c.id, patients.c.patient_id, spellings).join(studies).group_by(patients.c.id)
    with store.database.read() as db:
        rows = db.execute(query.having(func.count() > 1).order_by(patients.c.id)).all()
        doubtful = [record for record, number, names in rows if names > 1 or not loose_id(number)]
        return {record: theirs for record in doubtful if (theirs := strangers_in(store, record))}
