"""Read the lines of text on a frame."""

from functools import lru_cache, reduce

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.domain.label_tokens import CUT, ILLEGIBLE, UNKNOWN, without_feet, without_tops
from cadx.domain.markup import Label
from cadx.domain.screen_text import TextLine
from cadx.imaging.markup.detected import detected_rows
from cadx.imaging.markup.rows import text_rows
from cadx.imaging.ocr import read_characters
from cadx.imaging.picture import Array

_LEGIBLE = 0.7
_SQUEEZE = 0.8
# In line heights: a screen full of text, such as a worksheet, is read only this far.
_MOST_TEXT = 400


def read_text(rgb: Array, edges: Array) -> list[TextLine]:
    rows = text_rows(edges)
    lines = [_read(rgb, edges, box) for box in detected_rows(rgb, edges, rows)]
    left = float(_MOST_TEXT)
    for box in sorted(rows, key=lambda box: -box.w):
        # A lone sign is no word, unless it is as large as the R and L of a split screen.
        if left <= 0 or box.w <= (0.5 if box.h > 9 else 1.25) * box.h:
            continue
        rivals = [line for line in lines if _same_ink(line.box, box)]
        if any(box.w < 0.7 * line.box.w or (box.w < line.box.w + box.h and not _is_partial(line)) for line in rivals):
            continue
        left -= box.w / box.h
        line = _read(rgb, edges, box)
        if len(rivals) < 2:
            lines = [*(other for other in lines if other not in rivals), reduce(_better, [*rivals, line])]
    kept: list[TextLine] = []
    for line in sorted(lines, key=_worth, reverse=True):
        # A second reading of the same ink would double a length. One that names another side must still be heard.
        twice = any(_same_ink(line.box, other.box) and line.label.side in (None, other.label.side) for other in kept)
        if line.text.strip(f"{ILLEGIBLE}{CUT} ") and not twice:
            kept.append(line)
    return kept


def _read(rgb: Array, edges: Array, box: Box) -> TextLine:
    start, end = CUT * (box.x < box.h / 4), CUT * (edges.shape[1] - box.right < box.h / 4)

    def reading(closely: bool) -> TextLine:
        # The closer look also takes in a first or last letter that the box may have missed.
        view = box.grown((2.2 if closely else 0.5) * box.h, 0.25 * box.h + 1)
        inside = view.clipped(*edges.shape[::-1])
        borders = inside.y - view.y, view.bottom - inside.bottom, inside.x - view.x, view.right - inside.right
        pixels = _ink_alone(rgb[inside.slices], rgb[box.slices], edges[box.slices]) if closely else rgb[inside.slices]
        ground = np.median(pixels, axis=(0, 1)).tolist()
        padded = cv2.copyMakeBorder(pixels, *borders, cv2.BORDER_CONSTANT, value=ground)
        text = _remembered(padded.tobytes(), len(padded), 1 if closely else _SQUEEZE)
        if box.y <= 1 and _is_inked(edges, box, 0):
            text = without_tops(text)
        if box.bottom >= len(edges) - 1 and _is_inked(edges, box, -1):
            text = without_feet(text)
        return TextLine(start + text + end, box)

    line = reading(closely=False)
    return _better(line, reading(closely=True)) if _is_partial(line) else line


def _same_ink(one: Box, other: Box) -> bool:
    return one.overlap(other).area > 0.3 * min(one.area, other.area)


def _is_inked(edges: Array, box: Box, row: int) -> bool:
    return bool((edges[row, box.x : box.right] > 0.4 * edges[box.slices].max()).sum() > 2)


def _better(one: TextLine, other: TextLine) -> TextLine:
    """Choose between two readings of a line. If they name different sides, neither is believed."""
    if one.label.side and other.label.side not in (None, one.label.side):
        return TextLine(ILLEGIBLE, one.box)
    return max(one, other, key=_worth)


def _is_partial(line: TextLine) -> bool:
    """Tell whether a line seems to be a label or a length that was read only in part."""
    label, numbers = line.label, sum(meaning[0].isdigit() for meaning in line.meanings)
    if label == Label():
        return ILLEGIBLE in line.text and len(line.text) > 2
    unused = numbers > bool(label.clock) + (label.distance_cm is not None)
    return (
        UNKNOWN in line.meanings or ILLEGIBLE in line.meanings or unused or (not label.side and label.site is not None)
    )


def _worth(line: TextLine) -> tuple[int, int, int]:
    doubts = line.meanings.count(UNKNOWN) + line.text.count(ILLEGIBLE)
    return len(line.label.model_dump(exclude_defaults=True)), -doubts, len(line.text)


def _ink_alone(crop: Array, tight: Array, edges: Array) -> Array:
    """Show how near each pixel is to the colour of the line's ink, which hides the tissue behind it."""
    beside = cv2.dilate((edges > 0.5 * edges.max()).view(np.uint8), np.ones((1, 3), np.uint8)) > 0
    colours = tight[beside].astype(np.float32)
    vivid = colours.max(axis=1) + np.ptp(colours, axis=1)
    ink = colours[vivid >= np.quantile(vivid, 0.85)].mean(axis=0)
    distance = np.linalg.norm(crop - ink, axis=2)
    nearness = np.clip(1.15 - distance / max(float(np.median(distance)), 1), 0, 1)
    return np.dstack([(255 * nearness).astype(np.uint8)] * 3)


@lru_cache(maxsize=256)
def _remembered(pixels: bytes, height: int, squeeze: float) -> str:
    """Read through a cache, since an exam's images repeat the banner and the settings pixel for pixel."""
    characters = read_characters(np.frombuffer(pixels, np.uint8).reshape(height, -1, 3), squeeze)
    return "".join(
        sign if chance > _LEGIBLE or not sign.isalnum() else ILLEGIBLE for sign, chance in characters
    ).strip()
