"""An export's project, and what its folder remembers. The folder holds no key and no way back to a patient."""

import json
from dataclasses import dataclass
from pathlib import Path

from cadx.deid.pseudonyms import Alias, Pseudonyms
from cadx.domain.errors import BadInputError
from cadx.domain.study import Study
from cadx.durable import whole_file
from cadx.storage.store import Store

MANIFEST, _FORMAT = "export.json", 1
_TRAIN, _VALIDATION = 0.70, 0.15


@dataclass(frozen=True)
class Project:
    folder: Path
    id: str
    pseudonyms: Pseudonyms

    @classmethod
    def open(cls, store: Store, folder: Path, name: str | None) -> "Project":
        """Open a folder's project, which it keeps when it is moved. With no name, a new folder is one of its own."""
        if store.contains(folder):
            raise BadInputError("An export cannot lie inside the workspace. Choose another folder.")
        workspace, saved = Pseudonyms(store.key("projects")), _manifest(folder)
        own = workspace.code("name", name.strip()) if name else workspace.code("folder", str(folder.resolve()))
        project_id = own if name or not saved else str(saved.get("project"))
        project = cls(folder, project_id, Pseudonyms(store.key(f"project {project_id}")))
        if saved and saved.get("check") != project._check:
            raise BadInputError(f"{folder} holds the export of another project or workspace. Choose another folder.")
        return project

    @property
    def _check(self) -> str:
        return self.pseudonyms.code("check")

    def alias(self, study: Study) -> Alias:
        """Give the patient's alias, by the workspace's own record of who is who, which outlasts a change of name."""
        return self.pseudonyms.alias(str(study.patient_row_id))

    def name(self, study: int, image: int) -> str:
        return self.pseudonyms.code("item", str(study), str(image))

    def study_name(self, study: Study) -> str:
        return self.pseudonyms.code("study", str(study.id))

    def split(self, study: Study) -> str:
        """Draw the patient's split, for her alone, so that she stays where she is as the export grows."""
        draw = int.from_bytes(self.pseudonyms.digest("split", str(study.patient_row_id))[:4]) / 2**32
        return "train" if draw < _TRAIN else "validation" if draw < _TRAIN + _VALIDATION else "test"

    def released(self) -> dict[str, dict[str, object]]:
        """List what earlier exports wrote, by item."""
        items = _manifest(self.folder).get("items")
        return items if isinstance(items, dict) else {}

    def remember(self, items: dict[str, dict[str, object]]) -> None:
        manifest = {"format": _FORMAT, "project": self.id, "check": self._check, "items": items}
        with whole_file(self.folder / MANIFEST, mode=0o666) as file:
            file.write(json.dumps(manifest, sort_keys=True).encode())


def _manifest(folder: Path) -> dict[str, object]:
    if folder.exists() and not folder.is_dir():
        raise BadInputError(f"{folder} is a file. An export is a folder.")
    if not (folder / MANIFEST).exists():
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise BadInputError(
                f"{folder} holds other files, which could leave with the export. Choose an empty folder."
            )
        return {}
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (ValueError, TypeError):
        manifest = {}
    if manifest.get("format") != _FORMAT:
        raise BadInputError(f"{folder / MANIFEST} is damaged, or from a later release. Export to a new folder.")
    return manifest
