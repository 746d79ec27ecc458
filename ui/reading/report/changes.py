"""A change to a report, as the study's history keeps it."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from PySide6.QtGui import QUndoCommand

from cadx.domain.lesion import Lesion
from cadx.domain.report import Report

# The fields whose own names would mean little to the reader.
_NAMES = {
    "clock": "place",
    "area": "place",
    "distance_cm": "distance from the nipple",
    "skin_mm": "distance from the skin",
    "size_mm": "size",
    "cortex_mm": "cortex",
    "recheck_on": "recheck date",
    "key_images": "key images",
    "track": "link to a prior",
    "earlier": "link to a prior",
    "examined": "breasts examined",
    "separations": "distance between lesions",
    "benign_findings": "benign findings",
    "targeted": "breasts examined",
    "told": "person told",
    "rewordings": "wording",
}


class Snapshot(NamedTuple):
    # None where there is no draft.
    draft: Report | None
    selected: int


class Change(NamedTuple):
    words: str
    # The first field that differs, and the index of its lesion if it is a lesion's.
    field: str = ""
    lesion: int | None = None


class Edit(QUndoCommand):
    """One change, which has been made already. Typing in one field merges into a single edit."""

    def __init__(
        self,
        change: Change,
        before: Snapshot,
        after: Snapshot,
        typed: Hashable,
        restore: Callable[[Snapshot, Change, str], object],
    ) -> None:
        super().__init__(change.words)
        self._change, self._before, self._after, self._typed, self._restore = change, before, after, typed, restore
        self._undone = False

    def id(self) -> int:
        return -1 if self._typed is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not (isinstance(other, Edit) and other._typed == self._typed):
            return False
        self._after = other._after
        return True

    def undo(self) -> None:
        self._undone = True
        self._restore(self._before, self._change, "Undid")

    def redo(self) -> None:
        if self._undone:
            self._restore(self._after, self._change, "Redid")


def change_between(before: Report, after: Report) -> Change:
    """Say what an edit did, in words that can follow "Undid"."""
    old, new = before.lesions, after.lesions
    index = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    if len(old) != len(new):
        verb, count = "adding" if len(new) > len(old) else "removing", abs(len(new) - len(old))
        return Change(f"{verb} lesion {index + 1}" if count == 1 else f"{verb} {count} lesions", "lesions", index)
    if old != new:
        fields = _differing(old[index], new[index])
        return Change(f"the change to lesion {index + 1}'s {_named(fields)}", fields[0], index)
    fields = _differing(before, after)
    return Change(f"the change to the {_named(fields)}", fields[0])


def _differing(before: Report | Lesion, after: Report | Lesion) -> list[str]:
    fields = [name for name, value in before if value != getattr(after, name)]
    return [name for name in fields if name not in ("accepted", "inferred")] or fields


def _named(fields: list[str]) -> str:
    *first, last = dict.fromkeys(_NAMES.get(name, name) for name in fields)
    return f"{', '.join(first)} and {last}" if first else last
