"""Redraw a frame so that white text stands out from bright tissue, where the detector sees too little contrast.

Ink has one grey level and tissue has many, so each pixel is drawn by its nearness to the ink's level.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cadx.deid.cores import widened
from cadx.domain.geometry import Box
from cadx.imaging.picture import Array

_BRIGHT_TISSUE, _DIMMEST_INK = 110, 200
# In grey levels from the ink, where a view fades to black. Thin or compressed type needs the first, glare the second.
_WIDE, _NARROW = 64, 20
_STEEP = 10
_LINE_REACH = 20
# In line heights, to either side.
_MOST_LENGTHENED = 4


@dataclass(frozen=True)
class InkView:
    rgb: Array
    # The upright strokes that nothing explains yet.
    stems: Array
    # Flags for the rows and columns that may hold text.
    rows: Array
    columns: Array


def ink_views(rgb: Array, settled: Array) -> Iterator[InkView]:
    """Yield views for as long as strokes on bright tissue are unexplained.

    `settled` marks the pixels that need no further look. The caller adds to it between one view and the next.
    """
    grey, bright = _whiteness(rgb)
    if not (bright & (settled == 0)).any():
        return
    below_peak = _below_peak(grey)
    distances = [(below_peak, _WIDE), (below_peak, _NARROW)]
    if level := _off_white(grey, bright & (settled == 0)):
        distances.insert(0, (cv2.absdiff(grey, np.full_like(grey, level)), _NARROW))
    distances.append((_unlike_its_row(grey, below_peak), _WIDE))
    for distance, fade in distances:
        stems = _stems(distance) & bright & (settled == 0)
        # A lone stem is speckle, and a line of text has many side by side.
        crowded = stems & (cv2.boxFilter(stems.astype(np.float32), -1, (49, 7), normalize=False) >= 8)
        if crowded.any():
            nearness = (255 * np.clip(1 - np.arange(256) / fade, 0, 1) ** 2).astype(np.uint8)
            yield InkView(
                cv2.cvtColor(cv2.LUT(distance, nearness), cv2.COLOR_GRAY2RGB),
                stems,
                widened(crowded.any(axis=1), _LINE_REACH),
                widened(crowded.any(axis=0), 8 * _LINE_REACH),
            )


def lengthened(box: Box, rgb: Array) -> Box:
    """Follow a line's white strokes out of its box. In a glare the detector marks only a part of it."""
    reach = box.grown(_MOST_LENGTHENED * box.h, -box.h / 5).clipped(rgb.shape[1], rgb.shape[0])
    if not reach.area:
        return box
    grey, bright = _whiteness(rgb[reach.slices])
    inked = np.asarray((_stems(_below_peak(grey)) & bright).any(axis=0))
    inked[box.x - reach.x : box.right - reach.x] = True
    # Pieces of one line are less than its height apart.
    pieces = np.cumsum(~widened(inked, box.h // 3 + 1))
    columns = reach.x + np.flatnonzero(inked & (pieces == pieces[box.x - reach.x]))
    whole = Box.between(int(columns[0]), box.y, int(columns[-1]) + 1, box.bottom)
    return whole.grown(3, box.h / 8).clipped(rgb.shape[1], rgb.shape[0])


def _whiteness(rgb: Array) -> tuple[Array, Array]:
    """Give each pixel's darkest channel, and where the tissue is bright."""
    grey = np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
    return grey, cv2.blur(grey, (21, 21)) > _BRIGHT_TISSUE


def _below_peak(grey: Array) -> Array:
    return np.asarray(np.maximum(cv2.dilate(grey, np.ones((15, 41), np.uint8)), _DIMMEST_INK) - grey)


def _unlike_its_row(grey: Array, below_peak: Array) -> Array:
    """Take only narrow strokes for ink, which leaves out the echoes that run through a line as white as it is."""
    lighter = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((1, 9), np.uint8)) * (below_peak < _WIDE / 2)
    return np.asarray(np.clip(_WIDE - 3 * lighter.astype(int), 0, 255), np.uint8)


def _off_white(grey: Array, wanted: Array) -> int | None:
    """Find an ink that echoes can outshine: a level with far more upright strokes than the levels around it."""
    upright = (grey[:-2] == grey[1:-1]) & (grey[2:] == grey[1:-1]) & wanted[1:-1]
    upright &= cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8))[1:-1] > 3
    counts = np.bincount(grey[1:-1][upright], minlength=256)[:251]
    level = _DIMMEST_INK + int(counts[_DIMMEST_INK:].argmax())
    return level if counts[level] > 2 * np.delete(counts, level)[level - 10 : level + 10].max() + 5 else None


def _stems(distance: Array) -> Array:
    """Mark the upright edges of ink. Echoes lie on their sides, so they have few."""
    step = cv2.dilate(distance, np.ones((1, 3), np.uint8)) - distance
    edge = (distance < _NARROW) & (step > _STEEP)
    return np.asarray(cv2.erode(edge.astype(np.uint8), np.ones((3, 1), np.uint8)) > 0)
