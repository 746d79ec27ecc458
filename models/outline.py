"""A lesion's outline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cadx.domain.geometry import Box, Point
from cadx.models.preprocess import Array
from cadx.models.shape import mask_box, outer_contour

# Few enough to drag, and enough to keep the lobes.
CORNERS = 40


@dataclass(frozen=True, eq=False)
class Outline:
    box: Box
    # Covers the box only.
    mask: Array
    confidence: float = 1.0

    @classmethod
    def of(cls, mask: Array, confidence: float = 1.0) -> "Outline":
        """The mask's largest part, with its holes filled."""
        filled = np.zeros(mask.shape, np.uint8)
        cv2.fillPoly(filled, [outer_contour(mask)], 1)
        box = mask_box(filled)
        return cls(box, filled[box.slices].copy(), confidence)

    def moved(self, across: int, down: int) -> "Outline":
        return replace(self, box=self.box.moved(across, down))

    def within(self, window: Box) -> Array:
        """The mask as it lies in the window."""
        canvas = np.zeros((window.h, window.w), np.uint8)
        shared = self.box.overlap(window)
        if shared.area:
            own = shared.moved(-self.box.x, -self.box.y)
            canvas[shared.moved(-window.x, -window.y).slices] = self.mask[own.slices]
        return canvas

    def polygon(self) -> tuple[Point, ...]:
        points = outer_contour(self.mask)
        ring = np.vstack([points, points[:1]])
        along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(ring, axis=0).T))])
        stops = np.linspace(0, along[-1], CORNERS, endpoint=False)
        corners = points[np.unique(np.searchsorted(along[:-1], stops, "right") - 1)]
        return tuple((float(x + self.box.x), float(y + self.box.y)) for x, y in corners)


def polygon_mask(points: Sequence[Point], width: int, height: int) -> Array:
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [np.round(points).astype(np.int32)], 1)
    return mask
