"""Load what follow-ups are worked out from."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, func, or_, select, union

from cadx.domain.categories import NEGATIVE_OR_BENIGN, Management
from cadx.domain.clinic.follow_up import History, Note
from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology, Records, Result
from cadx.storage.records import outcomes
from cadx.storage.records.outcomes import rows
from cadx.storage.store import Store
from cadx.storage.tables import exams, follow_up_notes, lesions, pathology, studies

_NOTED_PATIENT: ColumnElement[int] = func.coalesce(studies.c.patient, pathology.c.patient)


def of_patient(store: Store, patient: int) -> History:
    with store.database.read() as db:
        return History(outcomes.of_patient(store, patient), _notes(db, _NOTED_PATIENT.in_([patient])))


def of_everyone(store: Store) -> History:
    """Load the whole history of each patient who ever had a report or a result that asks for something."""
    asking = or_(
        exams.c.category.not_in(sorted(NEGATIVE_OR_BENIGN)),
        exams.c.advice != Management.ROUTINE.value,
        exams.c.biopsy_advised,
        exams.c.history.is_not(None),
        exams.c.study.in_(select(lesions.c.study).where(lesions.c.recheck_on.is_not(None))),
    )
    chased = or_(pathology.c.result != Result.BENIGN.value, pathology.c.concordant.is_(False))
    theirs = exams.c.patient.in_(
        union(select(exams.c.patient).where(asking), select(pathology.c.patient).where(chased))
    )
    with store.database.read() as db:
        # Few reports are amended, so the others' long rows need not be read to their end.
        amended = rows(db, Exam, exams, exams.c.history.is_not(None))
        records = Records(
            amended + rows(db, Exam, exams, theirs, exams.c.history.is_(None), last="advice"),
            rows(db, LesionRow, lesions, lesions.c.study.in_(select(exams.c.study).where(theirs)), last="recheck_on"),
            rows(db, Pathology, pathology, last="procedure"),
            frozenset(db.scalars(select(studies.c.id).where(studies.c.blocked.is_not(None)))),
        )
        return History(records, _notes(db))


def patient_of_result(store: Store, result: int) -> int | None:
    with store.database.read() as db:
        patient: int | None = db.scalar(select(pathology.c.patient).filter_by(id=result))
    return patient


def time_of_study(store: Store, study: int) -> str:
    with store.database.read() as db:
        return db.scalar(select(studies.c.time).filter_by(id=study)) or ""


def _notes(db: Connection, *conditions: ColumnElement[bool]) -> dict[int, list[Note]]:
    query = (
        select(_NOTED_PATIENT, *follow_up_notes.c[Note._fields])
        .outerjoin_from(follow_up_notes, studies, follow_up_notes.c.study == studies.c.id)
        .outerjoin(pathology, follow_up_notes.c.result == pathology.c.id)
    )
    notes = defaultdict(list)
    for patient, *fields in db.execute(query.where(*conditions).order_by(follow_up_notes.c.id)):
        notes[patient].append(Note(*fields))
    return dict(notes)
