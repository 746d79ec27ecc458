"""Find the panels of a photo: one look at the whole, then a close-up of each."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.imaging.quads import UNIT, area, flattened, grown, iou, mapped, ordered, quad_of, shared_area, shrunk, turned
from cadx.models.odds import sigmoid
from cadx.models.photos.views import CORE, CORE_INSET, PANEL, SCAN, detector_input
from cadx.models.preprocess import Array
from cadx.models.runtime import Network

MOST_CANDIDATES = 24
# Finer than this, a close-up shows a printer's dots, and no more of the panel.
_WORKING_SIDE = 1400
_CLOSE_UP_MARGIN = 0.42
# How far, as a share of the panel, a side may move from where its core puts it.
_REACH = 0.14
_GRID = 100
_LEVELS = (0.5, 0.65, 0.8, 0.9, 0.95)


@dataclass(frozen=True, eq=False)
class Found:
    corners: Array
    # The scan within the panel, which may be a scanner's whole screen.
    scan: Array
    confidence: float


class PanelFinder:
    def __init__(self, network: Network) -> None:
        self._network = network

    def find(self, grey: Array) -> list[Found]:
        """The most confident first. Corners are clockwise from the top left."""
        small, zoom = shrunk(grey, _WORKING_SIDE)
        found: list[Found] = []
        for rough in self._roughly(small)[:MOST_CANDIDATES]:
            if not any(_is_mostly_in(rough, other.corners) for other in found):
                close = self._close_up(small, rough)
                if close and iou(close.corners, rough) < 0.7:
                    close = self._close_up(small, close.corners)
                if close and not any(_is_mostly_in(close.corners, other.corners) for other in found):
                    found.append(close)
        return [Found(each.corners / zoom, each.scan / zoom, each.confidence) for each in found]

    def scan_within(self, grey: Array, corners: Array) -> Array:
        small, zoom = shrunk(grey, _WORKING_SIDE)
        window = grown(corners * zoom, _CLOSE_UP_MARGIN)
        return _scan(self._look(small, window), window, corners * zoom) / zoom

    def _roughly(self, grey: Array) -> list[Array]:
        """Panels that are small in the photo run together, so the part that holds them gets a look of its own."""
        whole = _square_around(UNIT * grey.shape[::-1], 1.04)
        maps = self._look_twice(grey, whole)
        seen = (
            mapped(np.argwhere(maps[..., PANEL] > 0.2)[:, ::-1], UNIT * len(maps), whole)
            if maps[..., PANEL].max() > 0.2
            else whole
        )
        nearer = _square_around(seen, 1.4)
        cores = _cores(maps[..., CORE], whole, 0.25)
        if 0.005 * area(whole) < area(nearer) < 0.7 * area(whole):
            cores = _cores(self._look_twice(grey, nearer)[..., CORE], nearer, 0.25) + cores
        return [panel for panel, _ in cores]

    def _close_up(self, grey: Array, rough: Array) -> Found | None:
        window = grown(rough, _CLOSE_UP_MARGIN)
        maps = self._look(grey, window)
        estimate, confidence = max(
            _cores(maps[..., CORE], window, 0.5), key=lambda core: iou(core[0], rough), default=(None, 0)
        )
        if estimate is None or iou(estimate, rough) < 0.15:
            return None
        corners = _snapped(_on_grid(maps[..., PANEL], window, estimate, _REACH), estimate)
        corners = ordered(corners.clip(0, grey.shape[::-1]))
        if area(corners) < 64 or not cv2.isContourConvex(corners):
            return None
        return Found(corners, _scan(maps, window, corners), confidence)

    def _look_twice(self, grey: Array, window: Array) -> Array:
        return np.asarray((self._look(grey, window) + np.rot90(self._look(grey, turned(window, 90)))) / 2)

    def _look(self, grey: Array, window: Array) -> Array:
        size = self._network.size
        (logits,) = self._network.run(detector_input(flattened(grey, window, size, size))[None])
        return cv2.resize(sigmoid(logits[0]), (size, size))


def _square_around(points: Array, room: float) -> Array:
    return np.asarray((UNIT - 0.5) * room * np.ptp(points, axis=0).max() + (points.min(0) + points.max(0)) / 2)


def _is_mostly_in(one: Array, other: Array) -> bool:
    return shared_area(one, other) > 0.5 * min(area(one), area(other))


def _cores(chance: Array, window: Array, least: float) -> list[tuple[Array, float]]:
    """The panel that each core implies, in the photo's pixels, with the core's mean chance."""
    cores = []
    for core_pixels in _parted(chance, chance > least, _LEVELS):
        pixels = np.argwhere(core_pixels)[:, ::-1]
        hull = cv2.convexHull((pixels[:, None] + UNIT).reshape(-1, 2).astype(np.float32))
        # A rectangle, since a guess at the perspective from so few pixels would err more than it mends.
        core = ordered(cv2.boxPoints(cv2.minAreaRect(hull)))
        panel = grown(core, CORE_INSET / (1 - 2 * CORE_INSET))
        cores.append((mapped(panel, UNIT * len(chance), window), float(chance[core_pixels].mean())))
    return sorted(cores, key=lambda core: -core[1])


def _blobs(mask: Array, smallest: float) -> list[Array]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    return [labels == label for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= smallest) + 1]


def _parted(chance: Array, mask: Array, levels: tuple[float, ...]) -> Iterator[Array]:
    """The mask's blobs. One that falls apart at a higher chance is touching panels, and is shared among its peaks."""
    for blob in _blobs(mask, 16):
        for index, level in enumerate(levels):
            if len(peaks := _blobs(blob & (chance > level), max(9, 0.06 * blob.sum()))) > 1:
                nearest = np.argmin(
                    [cv2.distanceTransform((~peak).view(np.uint8), cv2.DIST_L2, 3) for peak in peaks], 0
                )
                for number in range(len(peaks)):
                    yield from _parted(chance, blob & (nearest == number), levels[index + 1 :])
                break
        else:
            yield blob


def _on_grid(chance: Array, window: Array, quad: Array, margin: float) -> Array:
    """The map, with the quad and its margin as an upright square."""
    size = round(_GRID * (1 + 2 * margin))
    return flattened(
        (chance * 255).astype(np.uint8), mapped(grown(quad, margin), window, UNIT * len(chance)), size, size
    )


def _snapped(chance: Array, estimate: Array) -> Array:
    """Each side moves to where the panel ends. One that touches another panel shows no end, and stays."""
    reach, corners = round(_REACH * _GRID), UNIT.copy()
    along = np.arange(12, _GRID - 12)
    for side, inward in enumerate(((0, 1), (-1, 0), (0, -1), (1, 0))):
        outward = np.rot90(chance, side)[2 * reach : 0 : -1, reach + along] / 255
        ended = np.maximum.accumulate(outward < 0.5, 0)
        if (ends := ended[-1] & ~ended[0]).mean() > 0.5:
            depth = (reach + 1 - (~ended).sum(0)[ends]) / _GRID
            points = np.column_stack([(along[ends] + 0.5) / _GRID, depth]).astype(np.float32)
            run, rise, x, y = cv2.fitLine(points * _GRID, cv2.DIST_L1, 0, 0.01, 0.01).ravel()
            for end in (0, 1):
                corners[(side + end) % 4] += np.multiply(inward, (y + (end * _GRID - x) * rise / run) / _GRID)
    return mapped(corners, UNIT, estimate)


def _scan(maps: Array, window: Array, corners: Array) -> Array:
    inside = _on_grid(maps[..., SCAN], window, corners, 0) > 127
    if inside.mean() < 0.15:
        return corners
    across, down = (np.flatnonzero(count > 0.35 * count.max()) for count in (inside.sum(0), inside.sum(1)))
    box = Box.between(across[0], down[0], across[-1] + 1, down[-1] + 1)
    return mapped(quad_of(box) / _GRID, UNIT, corners)
