"""What an export's folder remembers. It holds no key and no way back to a patient."""

import json
from pathlib import Path
from typing import Literal

from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.value import Value
from cadx.durable import whole_file

MANIFEST = "export.json"
_FORMAT = 2


class Written(Value):
    """An item that was written."""

    # A keyed digest of all that its files depend on.
    state: str
    checksums: dict[str, str]
    erased: tuple[Box, ...]
    rows: list[dict[str, str | int | float | None]]
    # A keyed digest of its free text, which has been read and need not be again.
    text: str = ""

    @property
    def place(self) -> tuple[str, str]:
        """The pseudonyms of its patient and its study."""
        _, patient, study, _ = next(iter(self.checksums)).split("/")
        return patient, study


class Manifest(Value):
    # Format 1, of releases up to 0.3, has no scope and no list of studies.
    format: Literal[1, 2] = 2
    project: str
    # Tells the workspace that wrote it.
    check: str
    # Encrypted. It travels with the folder, since a restored workspace may know nothing of the project.
    scope: str = ""
    # Reviewers' holds and boxes, likewise.
    steps: str = ""
    # The studies that belong here, whether or not they are written yet.
    studies: tuple[str, ...] = ()
    items: dict[str, Written]

    def write(self, folder: Path) -> None:
        with whole_file(folder / MANIFEST, mode=0o666) as file:
            file.write(json.dumps(self.model_dump(), sort_keys=True).encode())


def read_manifest(folder: Path) -> Manifest | None:
    """Read a folder's manifest. Give None if it is absent or damaged."""
    try:
        fields = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    if "check" in fields and isinstance(fields.get("format"), int) and fields["format"] > _FORMAT:
        raise BadInputError(f"{folder} was written by a later release of cadx.")
    try:
        manifest = Manifest.model_validate(fields)
        return manifest.but(studies=sorted({*manifest.studies, *(one.place[1] for one in manifest.items.values())}))
    except (ValueError, StopIteration):
        return None


def export_around(path: Path) -> Path | None:
    """Find the export that a path lies in, whatever project or workspace it is of."""
    place = path.resolve()
    return next((folder for folder in (place, *place.parents) if _is_export(folder)), None)


def _is_export(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and ((folder / "dictionary.csv").exists() or read_manifest(folder) is not None)
