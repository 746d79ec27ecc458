"""Redraw a frame so that white text stands out from bright tissue, where the detector sees too little contrast.

Ink has one grey level and tissue has many, so each pixel is drawn by its nearness to the ink's level.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cadx.deid.cores import widened
from cadx.imaging.picture import Array

_BRIGHT_TISSUE, _DIMMEST_INK = 110, 200
# In grey levels from the ink, where a view fades to black. Thin or compressed type needs the first, glare the second.
_WIDE, _NARROW = 64, 20
_STEEP = 10
_LINE_REACH = 20


@dataclass(frozen=True)
class InkView:
    rgb: Array
    # Flags for the rows and columns that may hold text.
    rows: Array
    columns: Array


def ink_views(rgb: Array, settled: Array) -> Iterator[InkView]:
    """Yield views for as long as strokes on bright tissue are unexplained.

    `settled` marks the pixels that need no further look. The caller adds to it between one view and the next.
    """
    grey = np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
    bright = cv2.blur(grey, (21, 21)) > _BRIGHT_TISSUE
    if not (bright & (settled == 0)).any():
        return
    below_peak = np.maximum(cv2.dilate(grey, np.ones((15, 41), np.uint8)), _DIMMEST_INK) - grey
    distances = [(below_peak, _WIDE), (below_peak, _NARROW)]
    if level := _off_white(grey, bright & (settled == 0)):
        distances.insert(0, (cv2.absdiff(grey, np.full_like(grey, level)), _NARROW))
    for distance, fade in distances:
        stems = _stems(distance) & bright & (settled == 0)
        # A lone stem is speckle, and a line of text has many side by side.
        crowded = stems & (cv2.boxFilter(stems.astype(np.float32), -1, (49, 7), normalize=False) >= 8)
        if crowded.any():
            nearness = (255 * np.clip(1 - np.arange(256) / fade, 0, 1) ** 2).astype(np.uint8)
            yield InkView(
                cv2.cvtColor(cv2.LUT(distance, nearness), cv2.COLOR_GRAY2RGB),
                widened(crowded.any(axis=1), _LINE_REACH),
                widened(crowded.any(axis=0), 8 * _LINE_REACH),
            )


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
