"""Write one item of an export: its DICOM file and, for an image, its PNGs, crops and masks."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cadx.app.research.confounders import has_calipers, is_doppler_frame
from cadx.app.research.labels import ACCEPTED, ANSWERS, READER, Row
from cadx.deid.cleaning import Cleaning
from cadx.domain.calibration import Calibration
from cadx.domain.geometry import Box
from cadx.domain.lesion import KeyImage
from cadx.domain.progress import Progress
from cadx.durable import whole_file
from cadx.imaging.identity import read_scanner
from cadx.imaging.picture import Array, true_shape

FOLDERS = ("dicom", "reports", "png", "crops", "masks")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def are_sound(folder: Path, checksums: dict[str, str]) -> bool:
    try:
        return all(checksum(folder / name) == digest for name, digest in checksums.items())
    except OSError:
        return False


def write_bytes(path: Path, content: bytes) -> None:
    with whole_file(path, mode=0o666) as file:
        file.write(content)


def write_png(path: Path, picture: Image.Image) -> None:
    with whole_file(path, mode=0o666) as file:
        picture.save(file, "PNG", compress_level=3)


def write_item(
    folder: Path,
    stem: str,
    cleaning: Cleaning,
    boxes: Sequence[Box],
    marks: Sequence[tuple[str, KeyImage]],
    progress: Progress,
) -> tuple[dict[str, str], list[Row]]:
    """Write an item's files, and give their checksums and its rows of the labels.

    `stem` is patient/study/item, and each mark comes with its lesion's name.
    """
    dicom = f"{'dicom' if cleaning.picture else 'reports'}/{stem}.dcm"
    with whole_file(folder / dicom, mode=0o666) as file:
        cleaning.write(file, boxes, progress)
    rows: list[Row] = []
    if picture := cleaning.picture:
        calibration, stretch = picture.calibration, picture.calibration.stretch
        for index in sorted({key_image.frame for _, key_image in marks} or {0}):
            stored, place = cleaning.frame(index, boxes), f"{stem}-{index}"
            frame = true_shape(stored, stretch)
            write_png(folder / f"png/{place}.png", Image.fromarray(frame))
            row: Row = {
                "dicom": dicom,
                "frame": index,
                "png": f"png/{place}.png",
                "width": frame.shape[1],
                "height": frame.shape[0],
                "stretch_x": round(float(stretch.across), 5),
                "stretch_y": round(float(stretch.down), 5),
                "scanner": read_scanner(cleaning.header),
                "doppler": ANSWERS[is_doppler_frame(stored, picture)],
                "calipers": ANSWERS[has_calipers(stored, calibration)],
            }
            rows += [
                row | {"lesion": lesion} | _marked(folder, f"{place}-{lesion}", frame, calibration, boxes, key_image)
                for lesion, key_image in marks
                if key_image.frame == index
            ] or [row]
    files = {dicom, *(str(row[name]) for row in rows for name in ("png", "crop", "mask") if name in row)}
    return {name: checksum(folder / name) for name in sorted(files)}, rows


def _marked(
    folder: Path, place: str, frame: Array, calibration: Calibration, boxes: Sequence[Box], key_image: KeyImage
) -> Row:
    """Write a lesion's crop and mask. The frame is in its true shape, and all else in the file's own pixels."""
    (height, width), stretch = frame.shape[:2], calibration.stretch
    outline = np.array(stretch.points(key_image.contour)).round().astype(np.int32)
    around_outline = Box(*cv2.boundingRect(outline) if key_image.contour else (0, 0, 0, 0))
    box = (stretch.box(key_image.box) if key_image.box else around_outline).clipped(width, height)
    if not box.area:
        return {}
    erased = np.zeros((height, width), bool)
    for text in boxes:
        erased[stretch.box(text).clipped(width, height).slices] = True
    scales = {(r.mm_across, r.mm_down) for r in calibration.squared().regions if r.box.holds(box.centre)}
    across, down = scales.pop() if len(scales) == 1 else (0, 0)
    row: Row = {
        **box._asdict(),
        "crop": f"crops/{place}.png",
        "outline_source": READER if key_image.outlined_by == "reader" else ACCEPTED,
        "erased_share": round(float(erased[box.slices].mean()), 3),
        "mm_per_pixel": round(across, 5) if abs(across - down) < 0.02 * across else None,
    }
    crop = frame[box.grown(box.w / 10, box.h / 10).clipped(width, height).slices]
    write_png(folder / f"crops/{place}.png", Image.fromarray(crop))
    if len(key_image.contour) >= 3:
        row["mask"] = f"masks/{place}.png"
        mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], (255,))
        write_png(folder / f"masks/{place}.png", Image.fromarray(mask))
    return row
