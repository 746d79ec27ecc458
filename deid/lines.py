"""Tell the text in one frame from tissue, colour flow, calipers and clinical labels."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

import cv2
import numpy as np

from cadx.deid.cores import (
    DRAWN,
    FIRM,
    FLAT,
    THICK,
    Core,
    detected,
    detected_closely,
    detected_in,
    sideways_edges,
    stroke_rows,
)
from cadx.deid.identifiers import Identifiers
from cadx.deid.labels import is_clinical_label
from cadx.deid.white_ink import InkView
from cadx.domain.geometry import Box
from cadx.imaging.ocr import Reading, read_line
from cadx.imaging.picture import Array

_SURE = 0.8
# The thickness of the middle of a line of 40-pixel type.
_LARGE = 20
# In line heights. A longer line is no label, so it need not be read.
_LONGEST_LABEL = 30
_CALIPERS = re.compile(r"(?:[\dABD]?[-.·…_ ]*[+十米×*※][-.·…_ ]*[\dABD]?|\d? ?[Xx] ?\d?){1,2}|[-.·…_ ]+")
# What the recogniser makes of a caliper with its number.
_CALIPER_LIKE = set("十干于千中米大丰木本水火小七士土力卡市平半午牛年斗计什汁艹一二三工上下")


class Kind(Enum):
    TEXT = auto()
    LABEL = auto()
    CALIPER = auto()
    # Words such as LONG or MASS: a label beside a label, and otherwise perhaps a name.
    DOUBTFUL = auto()
    # A single sign: a caliper, a tick, or a stray letter of its neighbour.
    SIGN = auto()


@dataclass(frozen=True)
class Line:
    box: Box
    kind: Kind
    score: float


def find_lines(rgb: Array, scale: float, known: Identifiers, erased: Array, tones: Array | None) -> list[Line]:
    """Find and classify the lines of text in a frame.

    `erased` marks the pixels that are filled already. The detector sees the frame through `tones`.
    """
    if min(rgb.shape[:2]) < 5:
        return []
    edges = sideways_edges(rgb, erased)
    cores = detected(rgb if tones is None else cv2.LUT(rgb, tones), edges, erased, scale)
    lines = [line for core in cores if (line := _judge(core, rgb, edges, known))]
    unexplained = edges.copy()
    for line in lines:
        if line.kind is not Kind.SIGN:
            unexplained[line.box.slices] = 0
    for core in stroke_rows(unexplained):
        reading = _read(rgb, core.line(rgb))
        if len(_letters(reading)) >= 3 and reading.confidence > 0.5:
            overlooked = [core]
        else:
            overlooked = [close for close in detected_closely(rgb, core.line(rgb), erased) if close.score > _SURE]
        lines += [line for close in overlooked if (line := _judge(close, rgb, edges, known))]
    return [_by_its_neighbours(line, lines) for line in lines]


def find_white_lines(view: InkView, scale: float, known: Identifiers) -> list[Line]:
    """Find and classify the lines in a view of white ink. Echoes have steep edges there too, so those prove nothing."""
    nothing = np.zeros(view.stems.shape, np.uint8)
    edges, lines = sideways_edges(view.rgb, nothing), []
    for core in detected_in(view.rgb, view.rows, view.columns, nothing, scale):
        is_new = view.stems[core.box.grown(core.margin, 0).clipped(*edges.shape[::-1]).slices].any()
        if not is_new or core.thickness > THICK or core.length < 2.5 * core.thickness:
            continue
        reading = _read(view.rgb, core.line(edges))
        if core.score > _SURE or (len(_letters(reading)) >= 3 and reading.confidence > 0.5):
            lines.append(_judge(core, view.rgb, edges, known))
    found = [line for line in lines if line]
    return [_by_its_neighbours(line, found) for line in found]


def _judge(core: Core, rgb: Array, edges: Array, known: Identifiers) -> Line | None:
    box = core.line(rgb)
    steepness = float(np.percentile(edges[box.slices], 97))
    if steepness <= (FLAT / 2 if core.score > FIRM else DRAWN / 2):
        return None
    if box.w > _LONGEST_LABEL * box.h:
        kind = Kind.TEXT if core.score > FIRM or steepness > DRAWN else None
    else:
        kind = _kind(core, rgb, steepness, known)
    return kind and Line(_fitted(core, edges, steepness), kind, core.score)


def _kind(core: Core, rgb: Array, steepness: float, known: Identifiers) -> Kind | None:
    box = core.line(rgb)
    reading = _read(rgb, box)
    letters, certain = _letters(reading), reading.confidence > 0.5
    # Any blob can be read as a letter or two, so a large box needs more of them.
    legible = certain and len(letters) >= (4 if core.thickness > _LARGE else 2)
    if not (legible and len(letters) > 2) and _lies_in_layers(rgb[box.slices], steepness):
        return None
    if not legible and _is_anatomy(core, rgb[box.slices], steepness, len(letters)):
        return None
    if known.found_in(reading.text):
        return Kind.TEXT
    if certain and reading.gap < 1.5 and is_clinical_label(reading.text.lstrip("十米小中大")):
        return Kind.LABEL
    if (
        reading.confidence > 0.3
        and _CALIPERS.fullmatch(reading.text)
        and (len(reading.text) > 1 or core.length < 3 * core.thickness)
    ):
        return Kind.CALIPER
    if _is_sign(core, letters, reading):
        return Kind.SIGN
    return Kind.DOUBTFUL if certain and reading.gap < 1.5 and is_clinical_label(f"RT {reading.text}") else Kind.TEXT


def _letters(reading: Reading) -> str:
    return re.sub(r"[\W_]", "", reading.text)


def _is_sign(core: Core, letters: str, reading: Reading) -> bool:
    """Tell whether a short reading is a caliper or a like sign.

    Not initials, an age, or a surname of one character. A numbered cross is often read as a 4.
    """
    words = [letter for letter in letters if letter not in _CALIPER_LIKE and letter != "4"]
    ideographs = sum(ord(letter) > 0x3000 for letter in words)
    if len(letters) > 2 or ideographs == 2 or (reading.confidence > 0.85 and (ideographs or len(words) == 2)):
        return False
    if core.length <= min(13, 1.3 * core.thickness):
        return True
    if core.score > _SURE:
        is_read = reading.confidence > 0.5 or (bool(letters) and not words)
        return is_read and not ideographs and core.length < (2 if letters.isdigit() else 1.7) * core.thickness
    # A caliper's number often stands above it.
    longest = 3.6 if core.box.h > core.box.w else 1.7 if core.score > 0.7 else 2.4
    return core.length < max(longest * core.thickness, 16)


def _lies_in_layers(rgb: Array, steepness: float) -> bool:
    """Tell whether a faint box changes far more from row to row than along a row, as speckle does and type does not."""
    return steepness < DRAWN / 2 and bool(np.percentile(cv2.absdiff(rgb[2:], rgb[:-2]), 97) > 2 * steepness)


def _is_anatomy(core: Core, rgb: Array, steepness: float, letters: int) -> bool:
    """Tell whether an unreadable box is tissue.

    Text in an unknown script still has steep edges and ink of one colour.
    """
    is_a_line = core.score > _SURE and core.length > 2.5 * core.thickness
    doubt = 2 if core.score < 0.3 or core.thickness > _LARGE else 1.5 if core.score < 0.7 and letters < 3 else 1
    if steepness < doubt * DRAWN:
        return not (is_a_line and core.thickness < _LARGE and steepness > 2 * FLAT)
    coloured = np.ptp(rgb, axis=2) > 60
    if coloured.mean() < 0.04:
        return core.thickness > THICK and not is_a_line
    # Flow comes in blobs, often dark, and of several hues where it is fast.
    if steepness < 3 * DRAWN and coloured.mean() < 0.6 and _crossings(coloured) < 5:
        return True
    hues, _, values = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[coloured].T
    is_ink = abs(np.exp(2j * np.pi / 180 * hues).mean()) > 0.99 and np.percentile(values, 90) > 150
    if core.thickness > _LARGE:
        return not (is_a_line and is_ink)
    return not (is_a_line or (letters >= 4 and core.score > 0.3) or (is_ink and core.score > 0.6))


def _crossings(marked: Array) -> float:
    """How many borders the busier rows cross, along the longer side."""
    along = marked if marked.shape[1] >= marked.shape[0] else marked.T
    return float(np.percentile(np.diff(along, axis=1).sum(axis=1), 85))


def _read(rgb: Array, box: Box) -> Reading:
    return _remembered(rgb[box.slices].tobytes(), box.h)


@lru_cache(maxsize=256)
def _remembered(pixels: bytes, height: int) -> Reading:
    """Read a line through a cache, since a study's images repeat the same settings pixel for pixel."""
    return read_line(np.frombuffer(pixels, np.uint8).reshape(height, -1, 3))


def _fitted(core: Core, edges: Array, steepness: float) -> Box:
    """Fit a box to a line's strokes: out to accents and a missed last letter, but no further into tissue."""
    height, width = edges.shape
    size = core.thickness + 2 * core.margin
    # The less sure the detector, the likelier that it marked only part of the line.
    further = size * (0.4 if core.score > 0.85 else 4 if FIRM < core.score < _SURE and steepness > 2 * DRAWN else 1)
    reach = core.box.grown(core.margin + further, core.margin + size / 10).clipped(width, height)
    around = edges[reach.slices].copy()
    around[core.line(edges).moved(-reach.x, -reach.y).clipped(reach.w, reach.h).slices] = 0
    threshold = max(np.clip(np.percentile(around, 99), 0.35 * steepness, 0.6 * steepness), FLAT)
    middle = core.box.moved(-reach.x, -reach.y)
    ink = _joined_to(middle, edges[reach.slices] > threshold, size)
    if (ink[0].any() and reach.y > 0) or (ink[-1].any() and reach.bottom < height):
        # The strokes ran on into coarse tissue.
        ink = _joined_to(middle, edges[reach.slices] > 0.7 * steepness, size)
    ink[middle.grown(0.6 * core.margin, 0.6 * core.margin).clipped(reach.w, reach.h).slices] = True
    return Box(*cv2.boundingRect(ink.astype(np.uint8))).moved(reach.x, reach.y).grown(1, 2).clipped(width, height)


def _joined_to(middle: Box, strokes: Array, size: float) -> Array:
    bridge = np.ones((2 * round(size / 16) + 1, 2 * round(size / 6) + 1), np.uint8)
    _, numbers = cv2.connectedComponents(cv2.dilate(strokes.astype(np.uint8), bridge))
    return np.asarray(np.isin(numbers, np.unique(numbers[middle.slices])) & strokes)


def _by_its_neighbours(line: Line, lines: list[Line]) -> Line:
    """Settle a doubtful line by the rest of its row, since widely spaced words and letters are found one by one."""
    if line.kind not in (Kind.SIGN, Kind.DOUBTFUL):
        return line
    row = [other for other in lines if other is not line and _in_a_row(line.box, other.box)]
    kinds = {other.kind for other in row}
    if Kind.TEXT in kinds:
        return replace(line, kind=Kind.TEXT)
    if line.kind is Kind.DOUBTFUL:
        return replace(line, kind=Kind.LABEL if Kind.LABEL in kinds else Kind.TEXT)
    spelt = any(other.kind is Kind.SIGN and min(other.score, line.score) > FIRM for other in row)
    return replace(line, kind=Kind.TEXT) if spelt and Kind.LABEL not in kinds else line


def _in_a_row(one: Box, other: Box) -> bool:
    shared = one.grown(one.h, 0).overlap(other)
    return shared.w > 0 and shared.h > 0.6 * max(one.h, other.h) and not one.holds(other.centre)
