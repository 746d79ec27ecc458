"""Load what follow-ups are worked out from."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select, union

from cadx.domain.categories import NEGATIVE_OR_BENIGN, Management
from cadx.domain.clinic.follow_up import History, Note, Withdrawn
from cadx.domain.clinic.outcomes import Exam, LesionRow, Pathology, Records, Result, exam_row, lesion_rows
from cadx.storage.records import outcomes, reports
from cadx.storage.records import studies as study_records
from cadx.storage.records.outcomes import rows
from cadx.storage.records.pathology_inbox import questioned
from cadx.storage.store import Store
from cadx.storage.tables import exams, follow_up_notes, lesions, pathology, pathology_inbox, studies, versions

_NOTED_PATIENT: ColumnElement[int] = func.coalesce(studies.c.patient, pathology.c.patient)
# A signed report has its row in `exams` until it is withdrawn.
_WITHDRAWN = select(versions.c.study).where(versions.c.number == 2, ~exists().where(exams.c.study == versions.c.study))


def of_patient(store: Store, patient: int) -> History:
    with store.database.read() as db:
        notes = _notes(db, _NOTED_PATIENT.in_([patient]))
        hers = versions.c.study.in_(select(studies.c.id).filter_by(patient=patient))
        return History(
            outcomes.of_patient(store, patient), notes, _withdrawn(store, db, hers), questioned(store, patient)
        )


def of_everyone(store: Store) -> History:
    """Load the whole history of each patient who ever had a report or a result that asks for something."""
    asking = or_(
        exams.c.category.not_in(sorted(NEGATIVE_OR_BENIGN)),
        exams.c.advice != Management.ROUTINE.value,
        exams.c.biopsy_advised,
        exams.c.history.is_not(None),
        exams.c.study.in_(select(lesions.c.study).where(lesions.c.recheck_on.is_not(None))),
    )
    chased = or_(
        pathology.c.result != Result.BENIGN.value, pathology.c.concordant.is_(False), pathology.c.history.is_not(None)
    )
    asked = union(
        select(exams.c.patient).where(asking),
        select(pathology.c.patient).where(chased),
        select(studies.c.patient).where(studies.c.id.in_(_WITHDRAWN)),
    )
    theirs = exams.c.patient.in_(asked)
    with store.database.read() as db:
        # Few reports are amended, so the others' long rows need not be read to their end.
        amended = rows(db, Exam, exams, exams.c.history.is_not(None))
        records = Records(
            amended + rows(db, Exam, exams, theirs, exams.c.history.is_(None), last="advice"),
            # Most lesions are theirs, so to read all is quicker than to pick them.
            rows(db, LesionRow, lesions, last="recheck_on"),
            rows(db, Pathology, pathology, but=["diagnosis"]),
            outcomes.blocked_studies(db),
        )
        return History(records, _notes(db), _withdrawn(store, db), questioned(store))


def patient_of_result(store: Store, result: int) -> int | None:
    with store.database.read() as db:
        patient: int | None = db.scalar(select(pathology.c.patient).filter_by(id=result))
    return patient


def with_possible_cancer_in_inbox(store: Store) -> set[int]:
    inbox = pathology_inbox.c
    with store.database.read() as db:
        waiting = select(inbox.patient).where(inbox.may_be_cancer, inbox.settled_at.is_(None))
        return set(db.scalars(waiting.where(inbox.patient.is_not(None))))


def time_of_study(store: Store, study: int) -> str:
    return study_records.field(store, study, "time") or ""


def _withdrawn(store: Store, db: Connection, *conditions: ColumnElement[bool]) -> list[Withdrawn]:
    found = []
    for number in db.scalars(_WITHDRAWN.where(*conditions)).all():
        study, history = study_records.get(store, number), reports.state(store, number).versions
        last = next(version for version in reversed(history) if version.kind != "withdrawal")
        exam = exam_row(study, last.report, history[0].signed_at.date(), last.signer)
        day = history[last.number].signed_at.astimezone().date()
        found.append(Withdrawn(exam._replace(time=time_of_study(store, number)), lesion_rows(study, last.report), day))
    return found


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
