"""Put arriving files on disk, and only then their rows. This checks no right: the intake does."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cadx.app.studies import completeness
from cadx.app.studies.held import HeldStudy
from cadx.app.studies.namesakes import Relation
from cadx.deid.arrival import Split
from cadx.domain.errors import WorkspaceError
from cadx.domain.filing import Filing
from cadx.domain.lacking import Lacking
from cadx.domain.study import Image
from cadx.imaging.dicom_file import DicomFile
from cadx.storage.records.images import NewImage
from cadx.storage.store import Store


@dataclass(frozen=True)
class Incoming:
    held: HeldStudy
    file: DicomFile
    parts: Split
    image: NewImage
    named: Filing
    # What it is to an image that the study has under the same UID.
    match: tuple[Relation, Image] | None = None


class Shelf:
    """Stores the files of one intake. A study is partial from its first, and lacks `unfinished` until the end."""

    def __init__(self, store: Store, unfinished: Lacking) -> None:
        self._store, self._unfinished = store, unfinished
        # What each study that it has made partial lacked until then.
        self.lacked: dict[int, Lacking] = {}

    def put(self, group: Sequence[Incoming]) -> bool:
        """Store all of a group or none. Say False if another copy of the program has stored a namesake meanwhile."""
        store = self._store
        contents = [itertools.chain([one.parts.head], one.file.blocks(one.file.element)) for one in group]
        names = store.vault.write(contents)
        unused: Sequence[str | None] = names
        try:
            with store.transaction():
                if any(one.held.take_up_others(one.image.uid) for one in group):
                    return False
                lacked = {study: self._open(study) for study in {one.held.id for one in group} - self.lacked.keys()}
                replaced = [
                    one.held.record(replace(one.image, file=name), one.parts.removed, one.named, one.match)
                    for one, name in zip(group, names, strict=True)
                ]
                if store.database.shared:
                    # A server may commit although its answer never arrives, and the rows then need their files.
                    unused = []
            unused = replaced
            self.lacked |= lacked
        except Exception:
            with suppress(WorkspaceError):
                for one in group:
                    one.held.reload(one.image.uid)
            raise
        finally:
            # What cannot be removed is a stray, which `cadx doctor` finds.
            with suppress(OSError, WorkspaceError):
                for name in filter(None, unused):
                    store.vault.remove(name)
        return True

    def _open(self, study: int) -> Lacking:
        lacked = completeness.lacking_of(self._store, study)
        completeness.mark_partial(self._store, study, paths=self._unfinished.paths, more=self._unfinished.more)
        return lacked
