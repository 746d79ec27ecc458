"""An export's project: its pseudonyms, its scope, and what its folder holds."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cadx.app.research.manifest import MANIFEST, Manifest, Written, export_around, read_manifest
from cadx.app.research.scope import Scope
from cadx.app.tables import read_table
from cadx.deid.pseudonyms import Alias, Pseudonyms
from cadx.domain.errors import BadInputError
from cadx.storage.records import projects, research
from cadx.storage.records.research import Seeds
from cadx.storage.store import Store

LABELS = "labels.csv"
_TRAIN, _VALIDATION = 0.70, 0.15


@dataclass(frozen=True)
class Project:
    """A project as it stood when its folder was opened."""

    folder: Path
    name: str | None
    id: str
    pseudonyms: Pseudonyms
    # None until its first release.
    scope: Scope | None = None
    # The pseudonyms of the folder's studies, and what is written of them, by item.
    studies: frozenset[str] = frozenset()
    written: dict[str, Written] = field(default_factory=dict)
    # As the manifest has them.
    steps: str = ""

    @classmethod
    def open(cls, store: Store, folder: Path | str, name: str | None) -> "Project":
        """Open a folder's project, which it keeps when it is moved. With no name, a new folder is one of its own."""
        folder = Path(folder)
        if name is not None and not name.strip():
            raise BadInputError("The project's name is empty. Give one, or leave it out.")
        if store.contains(folder):
            raise BadInputError("An export cannot lie inside the workspace. Choose another folder.")
        if folder.exists() and not folder.is_dir():
            raise BadInputError(f"{folder} is a file. An export is a folder.")
        workspace, manifest = Pseudonyms(store.key("projects")), read_manifest(folder)
        own = workspace.code("name", name.strip()) if name else workspace.code("folder", str(folder.resolve()))
        project_id = own if name or not manifest else manifest.project
        project = cls(folder, name, project_id, Pseudonyms(store.key(f"project {project_id}")))
        if manifest is None:
            return project._without_manifest(store)
        if manifest.check != project._check:
            raise BadInputError(f"{folder} holds the export of another project or workspace. Choose another folder.")
        scope = projects.unsealed(store, project_id, manifest.scope) if manifest.scope else None
        return replace(
            project,
            scope=Scope.parse(scope) if scope else _apparent_scope(folder),
            studies=frozenset(manifest.studies),
            written=manifest.items,
            steps=manifest.steps,
        )

    def _without_manifest(self, store: Store) -> "Project":
        """Open a new folder, or one that has lost its manifest but holds this project's studies."""
        folder, kept = self.folder, projects.scope(store, self.id)
        scope = Scope.parse(kept) if kept else None
        if not (folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())):
            if outer := export_around(folder):
                raise BadInputError(f"{folder} lies inside the export {outer}, and would leave with it.")
            return replace(self, scope=scope)
        held = {path.name for path in folder.glob("dicom/*/*")} & set(
            map(self.study_name, research.seeds(store).values())
        )
        if held:
            return replace(self, scope=scope or _apparent_scope(folder), studies=frozenset(held))
        if (folder / MANIFEST).exists():
            raise BadInputError(f"{folder / MANIFEST} is damaged. Name its project, or export to a new folder.")
        raise BadInputError(f"{folder} is no export, and holds other files. Choose an export, or an empty folder.")

    @property
    def is_begun(self) -> bool:
        """Whether anything was ever written to the folder, if only by a run that was killed."""
        return bool(self.studies) or (self.folder / MANIFEST).exists()

    @property
    def _check(self) -> str:
        return self.pseudonyms.code("check")

    def manifest(
        self, store: Store, scope: Scope, steps: str, studies: set[str], written: dict[str, Written]
    ) -> Manifest:
        return Manifest(
            project=self.id,
            check=self._check,
            scope=projects.sealed(store, self.id, scope.model_dump_json()),
            steps=steps,
            studies=tuple(sorted(studies)),
            items=written,
        )

    def alias(self, seeds: Seeds) -> Alias:
        """Give the patient's alias, by the workspace's own record of who is who, which outlasts a change of name."""
        return self.pseudonyms.alias(seeds.patient)

    def study_name(self, seeds: Seeds) -> str:
        return self.pseudonyms.code("study", seeds.study)

    def item_name(self, seeds: Seeds, image_seed: str) -> str:
        return self.pseudonyms.code("item", seeds.study, image_seed)

    def accession_digest(self, accession: str) -> str:
        return self.pseudonyms.code("accession", accession.casefold())

    def text_digest(self, texts: tuple[str, ...]) -> str:
        return self.pseudonyms.code("text", *texts) if texts else ""

    def split(self, seeds: Seeds) -> str:
        """Draw the patient's split, for her alone, so that she stays where she is as the export grows."""
        draw = int.from_bytes(self.pseudonyms.digest("split", seeds.patient)[:4]) / 2**32
        return "train" if draw < _TRAIN else "validation" if draw < _TRAIN + _VALIDATION else "test"


def _apparent_scope(folder: Path) -> Scope:
    """Give the narrowest scope that fits a folder which kept none. It is plain unless its labels show otherwise."""
    retained = False
    with suppress(BadInputError):
        retained = bool(read_table(folder / LABELS, {"date": (), "age": ()}))
    return Scope(criteria=None, modified_dates=retained, patient_characteristics=retained)
