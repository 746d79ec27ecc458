"""Judge what lies beneath erased boxes, before a reviewer puts it back."""

import re
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from cadx.deid.barcodes import barcodes_in
from cadx.deid.cores import brightest
from cadx.deid.identifiers import Identifiers
from cadx.deid.views import views_of
from cadx.deid.white_ink import ink_views
from cadx.domain.geometry import Box
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.markup.rows import sideways_edges
from cadx.imaging.markup.text import read_text
from cadx.imaging.ocr import read_line
from cadx.imaging.picture import Array

# About a word's size.
_WINDOW = (32, 16)
# Type of any script changes about as much along a row as from row to row, and tissue about half as much.
_LIKE_TYPE = 0.8
# In grey levels across two pixels. Fainter changes are noise.
_NOISE = 10


def shows_identity(picture: DicomPicture, boxes: Sequence[Box], known: Identifiers) -> bool:
    """Tell whether a box touches a barcode, or a line in which a known name or number is read."""
    for rgb in _telling_views(picture, boxes):
        naming = [line.box for line in read_text(rgb, sideways_edges(rgb)) if known.found_in(line.text)]
        naming += barcodes_in(rgb, np.zeros(rgb.shape[:2], np.uint8), picture.calibration.stretch)
        if any(box.overlap(other).area for box in boxes for other in naming):
            return True
    return False


def is_unwritten(picture: DicomPicture, boxes: Sequence[Box]) -> bool:
    """Tell whether the boxes are free of letters and of drawn strokes. Many a script has strokes but is not read."""
    every = (rgb for index in range(picture.frames) for rgb in views_of(picture, index))
    if any(_has_strokes(rgb, box) for rgb in every for box in boxes):
        return False
    return not any(_has_letters(rgb, box) for rgb in _telling_views(picture, boxes) for box in boxes)


def _telling_views(picture: DicomPicture, boxes: Sequence[Box]) -> Iterator[Array]:
    """Yield the first frame, the last, and for each box the one on which it has the most edges."""
    frames = range(picture.frames)
    edges = [[_edges(views[-1][box.slices]) for box in boxes] for views in (views_of(picture, at) for at in frames)]
    for index in sorted({frames[0], frames[-1], *np.argmax(edges, axis=0).tolist()}):
        yield from views_of(picture, index)


def _edges(rgb: Array) -> float:
    return float(np.abs(cv2.Laplacian(rgb, cv2.CV_16S)).mean())


def _has_strokes(rgb: Array, box: Box) -> bool:
    part = rgb[box.slices]
    if min(part.shape[:2]) < 3:
        return True
    steps = (cv2.absdiff(part[1:-1, 2:], part[1:-1, :-2]), cv2.absdiff(part[2:, 1:-1], part[:-2, 1:-1]))
    along, down = (cv2.blur(brightest(step).astype(np.float32) ** 2, _WINDOW) for step in steps)
    return bool((along > _LIKE_TYPE**2 * np.maximum(down, _NOISE**2)).any())


def _has_letters(rgb: Array, box: Box) -> bool:
    """Read a box at full contrast, and look in it for the stems of white ink."""
    part, elsewhere = rgb[box.slices], np.ones(rgb.shape[:2], np.uint8)
    reading = read_line(cv2.normalize(part, part.copy(), 0, 255, cv2.NORM_MINMAX))
    elsewhere[box.slices] = 0
    is_read = len(re.findall(r"[^\W_]", reading.text)) >= 3 and reading.confidence > 0.3
    return is_read or any(ink_views(rgb, elsewhere))
