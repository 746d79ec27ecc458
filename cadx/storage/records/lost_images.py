"""Studies that are partial only because image files were lost after they had all arrived."""

from sqlalchemy import select

from cadx.storage.records import preferences, studies
from cadx.storage.store import Store
from cadx.storage.tables import facts


def mark_partial(store: Store, study: int) -> bool:
    """Mark a study partial and remember that it was whole. Say whether it was."""
    with store.transaction():
        was_whole = studies.get(store, study).complete
        if was_whole:
            studies.change(store, study, complete=False)
            preferences.put_fact(store, f"{studies.WAS_WHOLE}{study}", str(study))
    return was_whole


def once_whole(store: Store) -> set[int]:
    """List the studies that `mark_partial` found whole, and that no transfer has judged since."""
    with store.database.read() as db:
        return set(map(int, db.scalars(select(facts.c.value).where(facts.c.name.startswith(studies.WAS_WHOLE)))))


def mark_whole(store: Store, study: int) -> bool:
    """Undo `mark_partial`, unless a transfer has judged the study since. Say whether it did."""
    with store.transaction():
        was_whole = preferences.fact(store, f"{studies.WAS_WHOLE}{study}") is not None
        if was_whole:
            studies.change(store, study, complete=True)
    return was_whole
