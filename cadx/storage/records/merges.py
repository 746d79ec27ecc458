"""Merge two records of one person, undo that, and remember the pairs that are different people."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, insert, select, update

from cadx.domain.dates import now
from cadx.domain.errors import ConflictError, NotFoundError
from cadx.domain.study import Patient
from cadx.domain.value import Value
from cadx.storage.records import misdirected_notes, opt_outs, patients, tracks
from cadx.storage.store import Store
from cadx.storage.tables import contact_details, distinct_patients, merges, pathology, pathology_inbox, studies

_TABLES = {"studies": studies, "pathology": pathology, "inbox": pathology_inbox}


class _Taken(Value):
    """What the kept record has from the merged one, at the merge or since, and so gives back in an undo."""

    studies: tuple[int, ...] = ()
    pathology: tuple[int, ...] = ()
    inbox: tuple[int, ...] = ()
    # Details that the kept record lacked.
    born: datetime.date | None = None
    sex: str = ""
    contact_details: str | None = None
    # The kept record's own results: those that it had at the merge, and those that have named it since.
    own_pathology: tuple[int, ...] = ()


@dataclass(frozen=True)
class Merge:
    kept: int
    merged: int
    patient: Patient
    login: str
    at: datetime.datetime


def merge(store: Store, kept: int, merged: int, login: str) -> list[int]:
    """Give all that one record has to another, and keep it as an alias. Give the studies that changed hands."""
    with store.database.write() as db:
        mine, theirs = patients.get(store, kept), patients.get(store, merged)
        if kept == merged:
            raise ConflictError("These are one record already.")
        held = {name: _ids(db, name, merged) for name in _TABLES}
        check_no_second_copy(db, held["studies"], kept)
        taken = _Taken(
            **held,
            born=None if mine.real_birth_date else theirs.real_birth_date,
            sex="" if mine.sex else theirs.sex,
            contact_details=None if _contact(db, kept) else _contact(db, merged),
            own_pathology=_ids(db, "pathology", kept),
        )
        db.execute(
            insert(merges).values(patient=kept, merged=merged, content=taken.model_dump_json(), login=login, at=now())
        )
        patients.change(store, kept, born=taken.born or mine.born, sex=taken.sex or mine.sex)
        if taken.contact_details:
            db.execute(insert(contact_details).values(patient=kept, content=taken.contact_details))
        for table in (pathology, pathology_inbox):
            db.execute(update(table).filter_by(patient=merged).values(patient=kept))
        patients.refile(store, _ids(db, "studies", kept) + taken.studies, kept)
        if opt_outs.is_flagged(store, kept) or opt_outs.is_flagged(store, merged):
            opt_outs.add(store, kept)
        db.execute(delete(distinct_patients).filter_by(first=min(kept, merged), second=max(kept, merged)))
    return list(taken.studies)


def undo(store: Store, merged: int) -> tuple[list[int], list[int]]:
    """Give a merged record back what is its own. An opt-out stays on both.

    Give its studies, and the results since the merge that could be either's. Those go with their lesion, or else stay.
    """
    with store.database.write() as db:
        row = db.execute(select(merges).filter_by(merged=merged)).first()
        if row is None:
            raise NotFoundError(f"Record P{merged} is not merged into another.")
        taken, holder = _Taken.parse(row.content), patients.kept(db, merged)
        is_out, holder_was = opt_outs.is_flagged(store, holder), patients.get(store, holder)
        back = {name: set(_ids(db, name, holder)) & set(getattr(taken, name)) for name in _TABLES}
        since = set(_ids(db, "pathology", holder)) - back["pathology"] - set(taken.own_pathology)
        owners = tracks.studies_of_results(store, holder)
        on_its_lesions = {result for result, study in owners.items() if study in back["studies"]}
        back["pathology"] |= since & on_its_lesions
        unlinked = on_its_lesions - back["pathology"]
        db.execute(update(pathology).where(pathology.c.id.in_(unlinked)).values(track=None))
        for name in ("pathology", "inbox"):
            db.execute(update(_TABLES[name]).where(_TABLES[name].c.id.in_(back[name])).values(patient=merged))
        db.execute(delete(merges).filter_by(id=row.id))
        _give_back_details(store, row.patient, taken)
        patients.refile(store, back["studies"], merged, no_longer=holder_was)
        patients.refile(store, _ids(db, "studies", holder), holder, no_longer=patients.get(store, merged))
        patients.follow_latest_name(store, merged)
        if not holder_was.may_be(patients.get(store, merged)):
            misdirected_notes.set_aside(store, back["studies"], back["pathology"], since=row.at)
        if is_out:
            opt_outs.add(store, merged)
    return sorted(back["studies"]), sorted((since - owners.keys()) | (since & on_its_lesions) | unlinked)


def _give_back_details(store: Store, kept: int, taken: _Taken) -> None:
    """Take from the kept record what it had from the other, unless someone has changed that since."""
    with store.database.write() as db:
        person = patients.get(store, kept)
        born, sex = None if person.born == taken.born else person.born, "" if person.sex == taken.sex else person.sex
        patients.change(store, kept, born=born, sex=sex)
        db.execute(delete(contact_details).filter_by(patient=kept, content=taken.contact_details))


def came_through(store: Store, record: int, kind: Literal["studies", "pathology", "inbox"], row_id: int) -> None:
    """Note that a new row named this record, so that it is still this record's once a merge is undone."""
    with store.database.write() as db:
        for row in db.execute(select(merges).filter_by(patient=record)).all() if kind == "pathology" else ():
            _note(db, row, "own_pathology", row_id)
        while later := db.execute(select(merges).filter_by(merged=record)).first():
            _note(db, later, kind, row_id)
            record = later.patient


def _note(db: Connection, merge: Row[Any], field: str, row_id: int) -> None:
    taken = _Taken.parse(merge.content)
    content = taken.but(**{field: (*getattr(taken, field), row_id)}).model_dump_json()
    db.execute(update(merges).filter_by(id=merge.id).values(content=content))


def into(store: Store, record: int) -> list[Merge]:
    """List the merges that made a record what it is, the oldest first."""
    aliases = patients.with_aliases(store, record)
    with store.database.read() as db:
        rows = db.execute(select(merges).where(merges.c.patient.in_(aliases)).order_by(merges.c.id))
        return [Merge(row.patient, row.merged, aliases[row.merged], row.login, row.at) for row in rows]


def check_no_second_copy(db: Connection, chosen: Collection[int], record: int) -> None:
    """Refuse to give a record a study that it has a copy of."""
    copies = studies.alias()
    query = select(studies.c.id, copies.c.id).join(copies, copies.c.uid == studies.c.uid)
    if pair := db.execute(query.where(studies.c.id.in_(chosen), copies.c.patient == record)).first():
        raise ConflictError(f"Studies {pair[0]} and {pair[1]} are copies of one study. Remove one of them first.")


def mark_distinct(store: Store, one: int, other: int) -> None:
    pair = {"first": min(one, other), "second": max(one, other)}
    with store.database.write() as db:
        db.execute(delete(distinct_patients).filter_by(**pair))
        db.execute(insert(distinct_patients).values(pair))


def distinct_pairs(store: Store) -> set[frozenset[int]]:
    """Give the pairs of records that an admin found to be different people."""
    with store.database.read() as db:
        pairs = db.execute(select(distinct_patients)).all()
        return {frozenset(patients.kept(db, record) for record in pair) for pair in pairs}


def _ids(db: Connection, name: str, record: int) -> tuple[int, ...]:
    return tuple(db.scalars(select(_TABLES[name].c.id).filter_by(patient=record)))


def _contact(db: Connection, record: int) -> str | None:
    content: str | None = db.scalar(select(contact_details.c.content).filter_by(patient=record))
    return content
