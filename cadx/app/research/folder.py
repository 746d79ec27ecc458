"""Keep an export's folder in step with its manifest. `SHA256SUMS` is there only while all else is."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from PIL import Image

from cadx.app.research import labels, layouts
from cadx.app.research.files import FOLDERS, checksum, write_bytes, write_png
from cadx.app.research.labels import Row
from cadx.app.research.manifest import MANIFEST, Manifest, Written
from cadx.app.research.project import LABELS
from cadx.app.research.scope import Layout
from cadx.deid import contact_sheet
from cadx.domain.geometry import Box, Stretch
from cadx.durable import remove_unfinished
from cadx.imaging.picture import Array, true_shape
from cadx.reports.spreadsheets import as_csv

_SHEETS, _DICTIONARY, _SUMS = "contact-sheets", "dictionary.csv", "SHA256SUMS"
# The files that are drawn from the items' own.
_DERIVED = (f"{_SHEETS}/sheet-*.png", *layouts.PATTERNS)
_SUBFOLDERS = (*FOLDERS, _SHEETS, *Layout)
_OURS = re.compile(r"[A-Z2-7]{16}(-\d+(-[A-Z2-7]{16})?)?\.(dcm|png)")
_UNDATED = int(datetime(2000, 1, 2, tzinfo=UTC).timestamp())

Captioned = tuple[str, Array, Sequence[Box]]


def begin(folder: Path, manifest: Manifest, is_shrinking: bool) -> bytes:
    """Take out all that is not in the manifest, before anything is written, in case the run is cut short.

    Give the checksums of the last run, if it came to its end.
    """
    sums = (folder / _SUMS).read_bytes() if (folder / _SUMS).exists() else b""
    (folder / _SUMS).unlink(missing_ok=True)
    manifest.write(folder)
    if is_shrinking or not sums:
        for path in (folder / LABELS, *_derived(folder)):
            path.unlink(missing_ok=True)
    _remove_others(folder, manifest)
    return sums


def finish(
    folder: Path, manifest: Manifest, table: Sequence[Row], wanted: Sequence[Layout], normal: set[str], sums: bytes
) -> None:
    """Leave the folder with exactly the manifest's items, and with what describes them. `sums` is from `begin`."""
    manifest.write(folder)
    _remove_others(folder, manifest)
    columns = labels.columns()
    write_bytes(folder / LABELS, as_csv([list(columns), *([row.get(name) for name in columns] for row in table)]))
    write_bytes(folder / _DICTIONARY, as_csv([("column", "meaning"), *columns.items()]))
    checksums = _checksums(folder, manifest)
    if _listed(checksums) != sums:
        for path in _derived(folder):
            path.unlink()
        pictures = ((name, item) for name, item in manifest.items.items() if item.rows)
        draw_sheets(folder / _SHEETS, (_as_released(folder, name, item) for name, item in pictures))
        for layout in wanted:
            (layouts.write_nnunet if layout is Layout.NNUNET else layouts.write_coco)(folder, table, normal)
        checksums = _checksums(folder, manifest)
    _undate(folder, checksums)
    write_bytes(folder / _SUMS, _listed(checksums))


def _derived(folder: Path) -> list[Path]:
    return [path for pattern in _DERIVED for path in folder.glob(pattern)]


def _checksums(folder: Path, manifest: Manifest) -> dict[str, str]:
    paths = [folder / LABELS, folder / _DICTIONARY, folder / MANIFEST, *_derived(folder)]
    return _of_items(manifest) | {path.relative_to(folder).as_posix(): checksum(path) for path in paths}


def _of_items(manifest: Manifest) -> dict[str, str]:
    return {name: digest for item in manifest.items.values() for name, digest in item.checksums.items()}


def _listed(checksums: dict[str, str]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(checksums.items())).encode()


def _remove_others(folder: Path, manifest: Manifest) -> None:
    """Remove the files that are not kept, but only those named as we name them: a researcher's own stay."""
    remove_unfinished(folder)
    kept = _of_items(manifest)
    for path in [path for name in FOLDERS for path in (folder / name).rglob("*")]:
        if _OURS.fullmatch(path.name) and path.relative_to(folder).as_posix() not in kept:
            path.unlink()
    _remove_empty(folder)


def _subfolders(folder: Path) -> list[Path]:
    return [path for name in _SUBFOLDERS for path in folder.glob(f"{name}/**/")]


def _remove_empty(folder: Path) -> None:
    for path in sorted(_subfolders(folder), reverse=True):
        if not any(path.iterdir()):
            path.rmdir()


def _undate(folder: Path, checksums: dict[str, str]) -> None:
    """Date every file in the year 2000, since a nightly export writes each study on the day of its exam.

    The time follows from the content, so programs that copy only what has a new time or size still see a change.
    """
    for name, digest in checksums.items():
        moment = _UNDATED + 2 * (int(digest[:8], 16) % 15_000_000)
        if (folder / name).stat().st_mtime != moment:
            os.utime(folder / name, (moment, moment))
    _remove_empty(folder)
    for path in _subfolders(folder):
        # Only its owner may date a folder, and it may be a colleague's.
        with suppress(PermissionError):
            os.utime(path, (_UNDATED, _UNDATED))


def _as_released(folder: Path, name: str, item: Written) -> Captioned:
    """Give an item's picture in the DICOM file's own pixels, which are those that a reviewer's box is given in."""
    row = item.rows[0]
    stretch = Stretch(float(row["stretch_x"] or 1), float(row["stretch_y"] or 1))
    with Image.open(folder / str(row["png"])) as picture:
        return name, true_shape(np.asarray(picture), stretch.inverse), item.erased


def draw_sheets(folder: Path, pictures: Iterable[Captioned]) -> None:
    for old in folder.glob("sheet-*.png"):
        old.unlink()
    for number, page in enumerate(contact_sheet.pages(pictures), 1):
        write_png(folder / f"sheet-{number:04}.png", page)
