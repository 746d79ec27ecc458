"""Say whether a study is whole once files have come. These check no right: the use case that calls them does."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cadx.app.studies.held import HeldStudy
from cadx.domain.lacking import Lacking, lies_under
from cadx.imaging.folders import root_of
from cadx.storage.records import images, lost_images, studies
from cadx.storage.store import Store

# Beyond this many, the paths of an import are remembered by their folders.
_MOST_PATHS = 200


def lacking_of(store: Store, study_id: int) -> Lacking:
    study = studies.get(store, study_id)
    if study.complete:
        return Lacking()
    if stored := studies.field(store, study_id, "lacking"):
        return Lacking.parse(stored)
    # Files that were lost here are looked for when an import ends.
    return Lacking(more=study.instances > 0 and study_id not in lost_images.once_whole(store))


def mark_partial(
    store: Store, study: int, *, uids: Iterable[str] = (), paths: Iterable[str] = (), more: bool = False
) -> None:
    """Make a study partial, and add to what it is known to lack."""
    with store.transaction():
        was = lacking_of(store, study)
        lacking = Lacking(uids=was.uids.union(uids), paths=was.paths.union(paths), more=was.more or more)
        studies.change(store, study, complete=False, lacking=lacking.model_dump_json())


@dataclass(frozen=True)
class Loss:
    path: Path
    # Each is empty where it is not known.
    study_uid: str
    uid: str


@dataclass
class ImportLedger:
    """What an import was asked for, has read, and has lost."""

    roots: set[Path]
    losses: list[Loss] = field(default_factory=list)
    read: set[Path] = field(default_factory=set)
    # By study, the folders that its files lay in.
    folders: dict[int, set[Path]] = field(default_factory=dict)

    @classmethod
    def of(cls, paths: Iterable[Path]) -> "ImportLedger":
        roots = {root_of(path).absolute() for path in paths}
        return cls({root.parent for root in roots} if len(roots) > _MOST_PATHS else roots)

    @property
    def unfinished(self) -> set[str]:
        """What a study lacks while the import runs."""
        return set(map(str, self.roots))

    def note(self, path: Path, study: int) -> None:
        self.read.add(path.absolute())
        self.folders.setdefault(study, set()).add(path.absolute().parent)

    def conclude(self, store: Store, held: HeldStudy, before: Lacking) -> None:
        """Record what a study still lacks. `before` is what it lacked when the import began."""
        study, unmet = studies.get(store, held.id), held.unmet()
        losses = [loss for loss in self.losses if self._bears_on(loss, held)]
        paths = {path for path in map(Path, before.paths) if not self._has_read(path)}
        # A whole copy from another place has all that is held, and something new for each loss.
        is_whole_copy = not (unmet or losses) and len(held.added) >= max(1, len(paths))
        if is_whole_copy and not any(lies_under(folder, paths) for folder in self.folders.get(held.id, ())):
            paths = set()
        # A lost file that shares its UID with one that was read may be another image.
        paths |= {loss.path.absolute() for loss in losses if not loss.uid or held.namesakes(loss.uid).met}
        # Only the archive's count can say that a study which it left partial is now whole.
        is_counted = study.instances >= study.expected if study.expected else is_whole_copy and not study.archive
        uids = before.uids.union(loss.uid for loss in losses if loss.uid) - held.rejected
        lacking = Lacking(
            uids=uids - {image.uid for image in images.of_study(store, held.id, retired=True)},
            paths=frozenset(map(str, paths)),
            more=before.more and not (is_counted and held.added),
        )
        is_damaged = not held.study.complete and any(one.file and not store.vault.is_intact(one.file) for one in unmet)
        if lacking or is_damaged:
            studies.change(store, held.id, complete=False, lacking=lacking.model_dump_json())
        else:
            studies.change(store, held.id, complete=True)

    def _bears_on(self, loss: Loss, held: HeldStudy) -> bool:
        if loss.study_uid:
            return loss.study_uid == held.study.uid
        return any(folder.is_relative_to(loss.path.absolute().parent) for folder in self.folders.get(held.id, ()))

    def _has_read(self, path: Path) -> bool:
        """Tell whether the import went through all of a path. What it lost there is counted anew."""
        return path in self.read or (lies_under(path, self.roots) and path.exists())
