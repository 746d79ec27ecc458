"""Find rows of text over tissue with the text detector. It costs by the pixel, so it sees only the likely places."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.imaging.markup.rows import joined
from cadx.imaging.ocr import text_likelihood
from cadx.imaging.picture import Array

# What the detector may see of one frame, in pixels after scaling.
_BUDGET = 90_000
# Type is scaled to this height, in pixels.
_TYPE_HEIGHT = 12
_FAINTEST = 15
_MOST_PLACES = 8


def detected_rows(rgb: Array, edges: Array, rows: Sequence[Box]) -> list[Box]:
    """Box the text around the steepest edges that `rows` on a flat ground do not explain."""
    unexplained = edges.copy()
    for row in rows:
        around = rgb[row.grown(3, 3).clipped(*edges.shape[::-1]).slices][..., 1]
        if (abs(around - np.median(around)) <= 2).mean() > 0.35:
            unexplained[row.grown(2, 0.4 * row.h).clipped(*edges.shape[::-1]).slices] = 0
    found: list[Box] = []
    seen, left = np.zeros(edges.shape, bool), float(_BUDGET)
    for rank, place in enumerate(_places(unexplained)[:_MOST_PLACES]):
        # Most small places are calipers and icons.
        if seen[place.slices].mean() > 0.8 or (rank > 1 and place.w < 70):
            continue
        beside = [row for row in rows if place.grown(60, 0).overlap(row).area]
        height = max(beside, key=lambda row: row.w).h if beside else _TYPE_HEIGHT
        view = _around([place, *beside]).grown(max(3 * height, place.w / 3), 8 + height / 2).clipped(*edges.shape[::-1])
        scale = float(np.clip(_TYPE_HEIGHT / height, 0.6, 1.3))
        if (cost := view.area * scale**2) > left and seen.any():
            continue
        left -= cost
        seen[view.slices] = True
        likelihood = text_likelihood(rgb[view.slices], scale * min(1, (_BUDGET / cost) ** 0.5))
        found += [row.moved(view.x, view.y) for row in _rows(likelihood, edges[view.slices])]
    return joined(found)


def _places(edges: Array) -> list[Box]:
    """Box the places that are much richer in steep edges than this scan's tissue, the richest first."""
    density = cv2.blur(edges, (25, 7))
    threshold = max(_FAINTEST, 1.5 * float(np.quantile(density[::4, ::4], 0.9)))
    rich = cv2.morphologyEx((density > threshold).view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 61), np.uint8))
    boxes = [Box(*cv2.boundingRect(part)) for part in cv2.findContours(rich, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]]
    boxes = [box for box in boxes if box.w > 20 and box.h > 2]
    return sorted(boxes, key=lambda box: -np.maximum(density[box.slices] - float(threshold), 0).sum())


def _around(boxes: Sequence[Box]) -> Box:
    left, top = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box.between(left, top, max(box.right for box in boxes), max(box.bottom for box in boxes))


def _rows(likelihood: Array, edges: Array) -> Iterator[Box]:
    """Grow the middles of lines, which the detector marks, to their ink."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats((likelihood > 0.3).view(np.uint8))
    for index, (x, y, w, h, area) in enumerate(stats[1:].tolist(), 1):
        thickness = area / w
        if w < 1.3 * h or thickness < 3 or likelihood[numbers == index].mean() < 0.55:
            continue
        box = Box(x, y, w, h).grown(0.6 * thickness, 0.3 * thickness - (h - thickness) / 2).clipped(*edges.shape[::-1])
        steepest = edges[box.slices].max(axis=0)
        inked = np.flatnonzero(steepest >= 0.3 * steepest.max())
        yield Box(box.x + int(inked[0]), box.y, int(inked[-1] - inked[0]) + 1, box.h)
