"""Past reports from a table: studies that have rows in `exams` and `lesions`, and no images or signed versions."""

import secrets
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from cadx.domain.clinic.outcomes import Exam, LesionRow, grouped
from cadx.domain.clinic.past_links import with_tracks
from cadx.domain.clinic.past_reports import DESCRIPTION, PastReport
from cadx.domain.dates import now
from cadx.domain.study import Patient
from cadx.storage.records.outcomes import batches, rows
from cadx.storage.records.patients import as_patient
from cadx.storage.records.studies import search_words
from cadx.storage.store import Store
from cadx.storage.tables import exams, follow_up_notes, lesions, merges, pathology, pathology_inbox, patients, studies


class Reported(NamedTuple):
    """An exam that counts already."""

    study: int
    patient: int
    date: date | None
    accession: str
    from_table: bool


class Import(NamedTuple):
    # That of its first study.
    id: int
    imported_at: datetime
    reports: int
    first_exam: date
    last_exam: date


_REPORTED = select(*studies.c["id", "patient", "date", "accession", "from_table"]).join_from(
    studies, exams, exams.c.study == studies.c.id
)


def people(store: Store) -> list[Patient]:
    with store.database.read() as db:
        return [as_patient(row) for row in db.execute(select(patients))]


def reported(db: Connection, record: int) -> list[Reported]:
    return [Reported(*row) for row in db.execute(_REPORTED.where(studies.c.patient == record))]


def is_one_exam(day: date | None, accession: str, other: Reported) -> bool:
    """Tell whether a table's exam is another of the same patient. Two systems may spell an accession differently."""
    return day == other.date or (bool(accession) and accession == other.accession)


def rows_of(db: Connection, study: int) -> tuple[Exam, list[LesionRow]]:
    return rows(db, Exam, exams, exams.c.study == study)[0], rows(db, LesionRow, lesions, lesions.c.study == study)


def next_moment(store: Store) -> datetime:
    """Give the time of a new import, which is what tells its studies from another's."""
    with store.database.read() as db:
        last: datetime | None = db.scalar(select(func.max(studies.c.received_at)).where(studies.c.from_table))
    return max(now(), last + timedelta(seconds=1)) if last else now()


def add(db: Connection, record: int, report: PastReport, exam: Exam, imported_at: datetime) -> int:
    description = f"{DESCRIPTION}: {report.findings}"
    fields = {
        "patient": record,
        "patient_name": db.scalar(select(patients.c.name).filter_by(id=record)),
        "uid": f"2.25.{secrets.randbits(120)}",
        "date": exam.date,
        "accession": report.accession,
        "description": description,
        "received_at": imported_at,
        "category": exam.category,
        "reader": exam.reader,
        "search": search_words(report.patient, report.accession, description, exam.reader),
        **dict.fromkeys(("complete", "is_prior", "from_table"), True),
    }
    study = int(db.execute(insert(studies).returning(studies.c.id), fields).scalar_one())
    db.execute(insert(exams), exam._replace(study=study, patient=record)._asdict())
    if report.lesions:
        query = select(studies.c.date, *lesions.c[LesionRow._fields]).join_from(lesions, studies)
        hers = db.execute(query.where(studies.c.patient == record, studies.c.from_table))
        tracked = with_tracks(exam.date, report.lesions, [(row[0], LesionRow(*row[1:])) for row in hers])
        db.execute(insert(lesions), [lesion._replace(study=study)._asdict() for lesion in tracked])
    return study


def imports(store: Store) -> list[Import]:
    day, moment = studies.c.date, studies.c.received_at
    query = select(func.min(studies.c.id), moment, func.count(), func.min(day), func.max(day))
    with store.database.read() as db:
        found = db.execute(query.where(studies.c.from_table).group_by(moment).order_by(moment.desc()))
        return [Import(*row) for row in found]


def remove(store: Store, chosen: Import) -> int:
    """Delete an import's reports, and the patients who have nothing else. Count the results that lost their lesion."""
    own = select(studies.c.id, studies.c.patient).where(
        studies.c.from_table, studies.c.received_at == chosen.imported_at
    )
    needed = [table.c.patient for table in (studies, pathology, pathology_inbox, merges)] + [merges.c.merged]
    unused = [patients.c.id.not_in(select(column).where(column.is_not(None))) for column in needed]
    with store.database.write() as db:
        found = db.execute(own).all()
        unlinked = sum(_delete(db, ids) for ids in batches(row.id for row in found))
        for ids in batches(row.patient for row in found):
            db.execute(delete(patients).where(patients.c.id.in_(ids), ~patients.c.opted_out, *unused))
    return unlinked


def _delete(db: Connection, study_ids: Collection[int]) -> int:
    """Delete studies. Their lesions' pathology stays with its patient, under no lesion."""
    own = lesions.c.study.in_(study_ids)
    orphaned = select(lesions.c.track).where(own).except_(select(lesions.c.track).where(~own))
    unlinked = db.execute(update(pathology).where(pathology.c.track.in_(orphaned)).values(track=None)).rowcount
    db.execute(delete(studies).where(studies.c.id.in_(study_ids)))
    return unlinked


def yield_to_signed(db: Connection, record: int) -> None:
    """Drop each past report whose exam has been signed here, so that it counts once.

    A table seldom names the issuer of its IDs, so the past report may lie under a second record of hers.
    """
    her = as_patient(db.execute(select(patients).filter_by(id=record)).one())
    alike = db.execute(select(patients).filter_by(patient_id=her.patient_id)) if her.has_id else ()
    records = {record, *(row.id for row in alike if not row.issuer and her.has_name_and_birth_of(as_patient(row)))}
    past = [Reported(*row) for row in db.execute(_REPORTED.where(studies.c.patient.in_(records), studies.c.from_table))]
    signed = [one for one in reported(db, record) if not one.from_table] if past else []
    for old in past:
        twins = [one for one in signed if is_one_exam(old.date, old.accession, one)]
        if twins:
            _hand_over(db, old, max(twins, key=lambda one: one.accession == old.accession))
            _delete(db, [old.study])


def _hand_over(db: Connection, old: Reported, new: Reported) -> None:
    """Give the signed report the past one's notes, and the pathology of each lesion that is plainly its own."""
    if old.patient != new.patient:
        return
    db.execute(update(follow_up_notes).filter_by(study=old.study).values(study=new.study))
    before, after = (_by_side(rows_of(db, one.study)[1]) for one in (old, new))
    hers = select(studies.c.id).where(studies.c.patient == old.patient, studies.c.from_table)
    for side in before.keys() & after.keys():
        if len(before[side]) == len(after[side]) == 1:
            was, track = before[side][0].track, after[side][0].track
            db.execute(update(pathology).filter_by(patient=old.patient, track=was).values(track=track))
            db.execute(update(follow_up_notes).filter_by(track=was).values(track=track))
            db.execute(update(lesions).where(lesions.c.study.in_(hers), lesions.c.track == was).values(track=track))


def _by_side(reported_lesions: Sequence[LesionRow]) -> dict[str | None, list[LesionRow]]:
    """A table seldom lists the benign lesions, so they count only in a breast that has no other."""
    sides = grouped(reported_lesions, lambda lesion: lesion.side)
    return {side: [one for one in own if one.category not in ("1", "2")] or own for side, own in sides.items()}
