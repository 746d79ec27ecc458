"""Where text may be: the middles of lines, by the detector and by the strokes themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.imaging.ocr import text_likelihood
from cadx.imaging.picture import Array

# Far below rapidocr's own 0.3 and 0.5: a faint answer is checked against the pixels instead of being dropped.
_FAINT, FIRM = 0.15, 0.5
# In grey levels across two pixels. The beam blurs tissue sideways, so an edge that steep was drawn.
FLAT, DRAWN = 6, 40
# A line whose middle is thicker than this, in pixels, is as likely a Doppler sector.
THICK = 28
_MOST_STROKE_ROWS = 6


@dataclass(frozen=True)
class Core:
    """The middle of a possible line of text. Its length and thickness hold at any angle."""

    box: Box
    score: float
    length: float
    thickness: float

    @property
    def margin(self) -> float:
        """How far the line reaches beyond its core, since the detector is trained to shrink it."""
        return 0.8 * self.length * self.thickness / (self.length + self.thickness) + 1

    def line(self, pixels: Array) -> Box:
        return self.box.grown(self.margin, self.margin).clipped(pixels.shape[1], pixels.shape[0])


def brightest(rgb: Array) -> Array:
    return np.asarray(np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]))


def widened(flags: Array, reach: int) -> Array:
    return np.convolve(flags, np.ones(2 * reach + 1))[reach:-reach] > 0


def sideways_edges(rgb: Array, erased: Array) -> Array:
    """Measure each pixel's edge from left to right, leaving out the borders of filled boxes."""
    edges = np.zeros(rgb.shape[:2], np.uint8)
    edges[:, 1:-1] = brightest(cv2.absdiff(rgb[:, 2:], rgb[:, :-2]))
    edges[cv2.dilate(erased, np.ones((1, 3), np.uint8)) > 0] = 0
    return edges


def detected(rgb: Array, edges: Array, erased: Array, scale: float) -> list[Core]:
    """Find cores with the text detector.

    The detector's cost is by the pixel, so it is spared the rows and columns that hold nothing.
    """
    rows, columns = (widened(edges.max(axis) > FLAT, 12) for axis in (1, 0))
    return detected_in(rgb, rows, columns, erased, scale) if rows.any() else []


def detected_in(rgb: Array, rows: Array, columns: Array, erased: Array, scale: float) -> list[Core]:
    """Run the detector on the flagged rows and columns alone."""
    likelihood = np.zeros(erased.shape, np.float32)
    likelihood[np.ix_(rows, columns)] = text_likelihood(rgb[rows][:, columns], scale)
    likelihood[erased > 0] = 0
    return list(_cores(likelihood, _FAINT))


def detected_closely(rgb: Array, box: Box, erased: Array) -> list[Core]:
    """Run the detector again around one box.

    With little else in view, the detector finds what it overlooked in the whole frame.
    """
    view = box.grown(2 * box.h, 16).clipped(rgb.shape[1], rgb.shape[0])
    likelihood = text_likelihood(rgb[view.slices], min(2, 28 / box.h)) * (erased[view.slices] == 0)
    cores = (replace(core, box=core.box.moved(view.x, view.y)) for core in _cores(likelihood, _FAINT))
    return [core for core in cores if box.holds(core.box.centre)]


def _cores(likelihood: Array, threshold: float) -> Iterator[Core]:
    _, numbers, stats, _ = cv2.connectedComponentsWithStats((likelihood > threshold).astype(np.uint8))
    for index, (x, y, w, h, area) in enumerate(stats[1:].tolist(), 1):
        if area < 8:
            continue
        box = Box(x, y, w, h)
        inside = numbers[box.slices] == index
        thickness, length = sorted(side + 1 for side in cv2.minAreaRect(np.argwhere(inside).astype(np.int32))[1])
        if thickness > THICK and threshold < FIRM:
            # Close lines run together at a faint threshold.
            for part in _cores(likelihood[box.slices] * inside, FIRM):
                yield replace(part, box=part.box.moved(x, y))
        else:
            yield Core(box, float(likelihood[box.slices][inside].mean()), length, thickness)


def stroke_rows(edges: Array) -> list[Core]:
    """Rows of drawn strokes, the sharpest first. The detector overlooks some scanners' blocky type."""
    joined = cv2.morphologyEx((edges > DRAWN).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 13), np.uint8))
    solid = cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.ones((4, 5), np.uint8))
    rows = [
        Core(Box(x, y, w, h).grown(0, -h / 6), 0, w, 2 * h / 3)
        for x, y, w, h, area in cv2.connectedComponentsWithStats(solid)[2][1:].tolist()
        if 6 <= h <= 48 and w >= 1.6 * h and area > 0.5 * w * h
    ]
    return sorted(rows, key=lambda core: -edges[core.box.slices].mean())[:_MOST_STROKE_ROWS]
