"""List the files that a user means by a set of paths."""

from collections.abc import Iterable
from pathlib import Path

_LITTER = {"thumbs.db", "desktop.ini", ".ds_store"}


def files_under(paths: Iterable[Path]) -> list[Path]:
    """Folders are walked in order. A DICOMDIR stands for its disc, whose files are walked: indexes are often stale."""
    files: list[Path] = []
    for path in paths:
        folder = path.parent if is_dicomdir(path) and path.exists() else path
        if not folder.is_dir():
            files.append(path)
            continue
        files += [
            file
            for file in sorted(folder.rglob("*"))
            if file.is_file() and not (is_dicomdir(file) or file.name.lower() in _LITTER or file.name.startswith("._"))
        ]
    return list(dict.fromkeys(files))


def is_dicomdir(path: Path) -> bool:
    return path.name.upper() == "DICOMDIR"
