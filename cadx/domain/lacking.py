"""What is known to be missing from a partial study, so that only its arrival makes the study whole."""

from collections.abc import Collection
from pathlib import PurePath

from cadx.domain.value import Value


class Lacking(Value):
    # The SOP Instance UIDs of the missing images.
    uids: frozenset[str] = frozenset()
    # Files with no known UID, and folders, that an import could not read or did not finish.
    paths: frozenset[str] = frozenset()
    # Whether something else may be missing, as after a transfer that failed.
    more: bool = False

    def __bool__(self) -> bool:
        return bool(self.uids or self.paths or self.more)


def lies_under(path: PurePath, roots: Collection[PurePath]) -> bool:
    return path in roots or any(parent in roots for parent in path.parents)
