"""A lesion's outline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cadx.domain.geometry import SMALLEST_BOX, Box, Point
from cadx.models.preprocess import Array
from cadx.models.shape import mask_box, outer_contour

# Few enough to drag, and enough to keep the lobes.
CORNERS = 40
# Under this chance a network has seen nothing at all.
_NOTHING = 0.02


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

    def shared_with(self, other: "Outline") -> float:
        """The overlap, as a share of the smaller."""
        return float((self.within(other.box) & other.mask).sum() / min(self.mask.sum(), other.mask.sum()))

    def redrawn(self, chance: Array, window: Box) -> "Outline":
        """The blob of a closer look's map that lies most on this outline, or this outline if none does."""
        before = self.within(window)
        parts = [part.moved(window.x, window.y) for part in blobs(chance)]
        best = max(parts, key=lambda part: int((part.within(window) & before).sum()), default=self)
        return replace(best, confidence=self.confidence) if best.shared_with(self) > 0.3 else self

    def polygon(self) -> tuple[Point, ...]:
        points = outer_contour(self.mask)
        ring = np.vstack([points, points[:1]])
        along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(ring, axis=0).T))])
        stops = np.linspace(0, along[-1], CORNERS, endpoint=False)
        corners = points[np.unique(np.searchsorted(along[:-1], stops, "right") - 1)]
        return tuple((float(x + self.box.x), float(y + self.box.y)) for x, y in corners)


def blobs(chance: Array, faintest: float | None = None) -> list[Outline]:
    """Outlines a map's blobs, surest first, each with its mean chance as its confidence.

    The map is cut at a little under half its peak. Given `faintest`, each island above that is cut at its own peak's,
    so that a plain lesion does not hide a fainter one.
    """
    peaks = np.full(chance.shape, chance.max(), np.float32)
    if faintest:
        count, islands, stats, _ = cv2.connectedComponentsWithStats((chance > faintest / 2).astype(np.uint8))
        for label in range(1, count):
            place = Box(*stats[label, :4]).slices
            own = islands[place] == label
            peaks[place][own] = chance[place][own].max()
    found = (chance > 0.45 * peaks) & (peaks >= (faintest or _NOTHING))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(found.astype(np.uint8), connectivity=4)
    parts = []
    for label, (x, y, w, h, area) in enumerate(stats.tolist()[1:], 1):
        if min(w, h) >= SMALLEST_BOX and area >= chance.size / 2500:
            box = Box(x, y, w, h)
            mask = labels[box.slices] == label
            parts.append(Outline.of(mask, float(chance[box.slices][mask].mean())).moved(x, y))
    return sorted(parts, key=lambda part: -part.confidence)


def polygon_mask(points: Sequence[Point], width: int, height: int) -> Array:
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [np.round(points).astype(np.int32)], 1)
    return mask
