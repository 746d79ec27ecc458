"""Each study's one answer, and the views that a reader grouped herself."""

from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import insert, select, update

from cadx.domain.exam import ExamAnswer, Groups
from cadx.storage.store import Store
from cadx.storage.tables import exam_answers


@dataclass(frozen=True)
class Stored:
    # A digest of all that the answer was made from.
    basis: str = ""
    answer: ExamAnswer | None = None
    groups: Groups = ()


def get(store: Store, study: int) -> Stored:
    with store.database.read() as db:
        row = db.execute(select(exam_answers).filter_by(study=study)).first()
    if row is None:
        return Stored()
    answer = ExamAnswer.model_validate_json(row.content) if row.content else None
    return Stored(row.basis, answer, TypeAdapter(Groups).validate_json(row.groups))


def put_answer(store: Store, study: int, basis: str, answer: ExamAnswer) -> None:
    _put(store, study, basis=basis, content=answer.model_dump_json())


def put_groups(store: Store, study: int, groups: Groups) -> None:
    _put(store, study, groups=TypeAdapter(Groups).dump_json(groups).decode())


def _put(store: Store, study: int, **fields: str) -> None:
    with store.database.write() as db:
        if not db.execute(update(exam_answers).filter_by(study=study).values(fields)).rowcount:
            db.execute(insert(exam_answers), {"study": study, "basis": "", "content": "", "groups": "[]", **fields})
