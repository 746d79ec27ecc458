"""What was changed about a study after it had arrived. The study's own row repeats what is still open."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from cadx.domain.dates import now
from cadx.domain.filing import BLOCKING, NOTED, Change, Correction, Kind
from cadx.storage.store import Store
from cadx.storage.tables import corrections, studies

_ROWS = select(corrections).order_by(corrections.c.id)
_OPEN = corrections.c.settled_at.is_(None)


def _correction(row: Row[Any]) -> Correction:
    change = Change.model_validate_json(row.content)
    return Correction(row.id, row.study, Kind(row.kind), change, row.noticed_at, row.settled_at, row.settled_by)


def _found(store: Store, *conditions: Any) -> list[Correction]:
    with store.database.read() as db:
        return [_correction(row) for row in db.execute(_ROWS.where(*conditions))]


def of_study(store: Store, study: int) -> list[Correction]:
    return _found(store, corrections.c.study == study)


def of_kinds(store: Store, kinds: Collection[Kind]) -> list[Correction]:
    return _found(store, corrections.c.kind.in_(kinds))


def unsettled(store: Store, study: int | None = None, kinds: Collection[Kind] = tuple(Kind)) -> list[Correction]:
    """List the open corrections of one study, or of all."""
    whose = [] if study is None else [corrections.c.study == study]
    return _found(store, _OPEN, corrections.c.kind.in_(kinds), *whose)


def newest(store: Store) -> int:
    """Give the id to pass to `since`."""
    with store.database.read() as db:
        return db.scalar(select(func.max(corrections.c.id))) or 0


def since(store: Store, last: int) -> list[Correction]:
    return _found(store, _OPEN, corrections.c.id > last)


def void_through(store: Store, study: int, *, other_person: bool = False) -> int:
    """Give the last version that was signed under an identity which no longer holds, or 0.

    With `other_person`, only another woman's identity counts.
    """
    found = _found(store, corrections.c.study == study, corrections.c.kind == Kind.REFILED)
    return max((one.change.through for one in found if one.change.other_person or not other_person), default=0)


def add(store: Store, study: int, kind: Kind, change: Change, settled_by: str | None = None) -> None:
    fields = {"study": study, "kind": kind, "content": change.model_dump_json(exclude_defaults=True)}
    settled = {} if settled_by is None else {"settled_at": now(), "settled_by": settled_by}
    with store.database.write() as db:
        db.execute(insert(corrections).values(noticed_at=now(), **fields, **settled))
        _repeat(db, study)


def rewrite(store: Store, correction: Correction, change: Change, kind: Kind | None = None) -> None:
    content = change.model_dump_json(exclude_defaults=True)
    with store.database.write() as db:
        db.execute(
            update(corrections).filter_by(id=correction.id).values(kind=kind or correction.kind, content=content)
        )
        _repeat(db, correction.study)


def remove(store: Store, correction: Correction) -> None:
    with store.database.write() as db:
        db.execute(delete(corrections).filter_by(id=correction.id))
        _repeat(db, correction.study)


def settle(store: Store, study: int, kinds: Collection[Kind], login: str, up_to: int | None = None) -> int:
    """Settle a study's open corrections of some kinds, and count them. Those after the id `up_to` stay open."""
    chosen = update(corrections).where(_OPEN, corrections.c.study == study, corrections.c.kind.in_(kinds))
    if up_to is not None:
        chosen = chosen.where(corrections.c.id <= up_to)
    with store.database.write() as db:
        if count := db.execute(chosen.values(settled_at=now(), settled_by=login)).rowcount:
            _repeat(db, study)
    return count


def _repeat(db: Connection, study: int) -> None:
    by_kind = select(corrections.c.kind, func.count()).where(_OPEN, corrections.c.study == study)
    counts = dict(db.execute(by_kind.group_by(corrections.c.kind)).all())
    blocked = next((why for kind, why in BLOCKING.items() if kind in counts), None)
    to_note = sum(counts.get(kind, 0) for kind in NOTED)
    db.execute(update(studies).filter_by(id=study).values(blocked=blocked, corrected_images=to_note))
