"""Write one item of an export: its DICOM file and, for an image, its PNGs, crops and masks."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cadx.app.research.labels import ACCEPTED, READER, Row
from cadx.deid.cleaning import Cleaning
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage
from cadx.domain.progress import Progress
from cadx.domain.value import Value
from cadx.durable import whole_file

FOLDERS = ("dicom", "reports", "png", "crops", "masks")


class Written(Value):
    """An item as the export's manifest remembers it."""

    # A keyed digest of all that its files depend on.
    state: str
    checksums: dict[str, str]
    erased: tuple[Box, ...]
    rows: list[dict[str, str | int | float | None]]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_png(path: Path, picture: Image.Image) -> None:
    with whole_file(path, mode=0o666) as file:
        picture.save(file, "PNG", compress_level=3)


def write_item(
    folder: Path,
    stem: str,
    state: str,
    cleaning: Cleaning,
    boxes: Sequence[Box],
    marks: Sequence[tuple[str, KeyImage]],
    progress: Progress,
) -> Written:
    """Write an item's files. `stem` is patient/study/item, and each mark comes with its lesion's name."""
    dicom = f"{'dicom' if cleaning.picture else 'reports'}/{stem}.dcm"
    with whole_file(folder / dicom, mode=0o666) as file:
        cleaning.write(file, boxes, progress)
    rows: list[Row] = []
    if cleaning.picture:
        for index in sorted({key_image.frame for _, key_image in marks} or {0}):
            frame, place = cleaning.frame(index, boxes), f"{stem}-{index}"
            write_png(folder / f"png/{place}.png", Image.fromarray(frame))
            row: Row = {"dicom": dicom, "frame": index, "png": f"png/{place}.png"}
            rows += [
                row | {"lesion": lesion} | _marked(folder, f"{place}-{lesion}", cleaning, boxes, key_image)
                for lesion, key_image in marks
                if key_image.frame == index
            ] or [row]
    files = {dicom, *(str(row[name]) for row in rows for name in ("png", "crop", "mask") if name in row)}
    checksums = {name: checksum(folder / name) for name in sorted(files)}
    return Written.parse({"state": state, "checksums": checksums, "erased": boxes, "rows": rows})


def _marked(folder: Path, place: str, cleaning: Cleaning, boxes: Sequence[Box], key_image: KeyImage) -> Row:
    assert cleaning.picture
    frame = cleaning.frame(key_image.frame, boxes)
    height, width = frame.shape[:2]
    outline = np.array(key_image.contour).round().astype(np.int32)
    box = (key_image.box or Box(*cv2.boundingRect(outline) if key_image.contour else (0, 0, 0, 0))).clipped(
        width, height
    )
    if not box.area:
        return {}
    erased = np.zeros((height, width), bool)
    for text in boxes:
        erased[text.slices] = True
    scales = {(r.mm_across, r.mm_down) for r in cleaning.picture.calibration.regions if r.box.holds(box.centre)}
    across, down = scales.pop() if len(scales) == 1 else (0, 0)
    row: Row = {
        **box._asdict(),
        "crop": f"crops/{place}.png",
        "outline_source": READER if key_image.outlined_by == "reader" else ACCEPTED,
        "erased_share": round(float(erased[box.slices].mean()), 3),
        "mm_per_pixel": round(across, 5) if abs(across - down) < 0.01 * across else None,
    }
    crop = frame[box.grown(box.w / 10, box.h / 10).clipped(width, height).slices]
    write_png(folder / f"crops/{place}.png", Image.fromarray(crop))
    if len(key_image.contour) >= 3:
        row["mask"] = f"masks/{place}.png"
        mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], (255,))
        write_png(folder / f"masks/{place}.png", Image.fromarray(mask))
    return row
