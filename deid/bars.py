"""Find linear barcodes by their look, at any angle, and whether or not a reader can decode them."""

from collections.abc import Iterator

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.imaging.picture import Array

_WINDOW = (9, 9)
# How steep the edges must be, in grey levels a pixel; how nearly parallel; and the widest gap in a patch. The first
# keeps bars apart from their label's border, and the second holds together those that tissue shows through.
_PASSES = ((14, 0.85, 5), (9, 0.75, 13))
_FEWEST_EDGES, _LEAST_CONTRAST = 24, 25


def bar_patterns(grey: Array) -> Iterator[Box]:
    """Find the patches of parallel edges that lie at uneven distances."""
    level = grey.astype(np.float32)
    across, down = (cv2.Scharr(level, -1, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1)))
    # Bars of one pixel have no slope at their own middles, so the step to the next pixel counts as well.
    across[:, :-1] = np.where(abs(across[:, :-1]) < 1, np.diff(level, axis=1) / 2, across[:, :-1])
    down[:-1] = np.where(abs(down[:-1]) < 1, np.diff(level, axis=0) / 2, down[:-1])
    xx, yy, xy = (cv2.blur(product, _WINDOW) for product in (across * across, down * down, across * down))
    energy, alignment = xx + yy, cv2.magnitude(xx - yy, 2 * xy)
    for steepness, share, gap in _PASSES:
        # Tissue lies in layers, so level edges have to be steeper than upright ones.
        parallel = (xx + yy / 6 > steepness**2) & (alignment > share * energy)
        for box, inside in _patches(parallel, gap):
            angle = np.arctan2(2 * xy[box.slices][inside].sum(), (xx - yy)[box.slices][inside].sum()) / 2
            if _is_barred(grey[box.slices], inside, angle):
                yield box.grown(*_WINDOW)


def _patches(flags: Array, gap: int) -> Iterator[tuple[Box, Array]]:
    solid = cv2.morphologyEx(flags.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    )
    for index, (x, y, w, h, area) in enumerate(stats[1:].tolist(), 1):
        if area >= 300:
            yield Box(x, y, w, h), numbers[y : y + h, x : x + w] == index


def _is_barred(grey: Array, inside: Array, angle: float) -> bool:
    """Tell whether a patch is oblong, and its tone changes along one axis only, often and at uneven steps."""
    rows, columns = np.nonzero(inside)
    if len(rows) < 0.45 * np.prod(cv2.minAreaRect(np.column_stack([rows, columns]).astype(np.int32))[1]):
        return False
    along = columns * np.cos(angle) + rows * np.sin(angle)
    places, values = (along - along.min()).round().astype(int), grey[inside].astype(float)
    counts = np.bincount(places)
    profile = np.bincount(places, values) / np.maximum(counts, 1)
    if (values - profile[places]).var() > 0.35 * values.var() or np.median(counts) < 8:
        return False
    profile = profile[counts > 0]
    dark, light = np.percentile(profile, [10, 90])
    runs = np.diff(np.flatnonzero(np.diff(profile > (dark + light) / 2)))
    if len(runs) < _FEWEST_EDGES or light - dark < _LEAST_CONTRAST:
        return False
    # A ruler's ticks, and the gaps between them, are all alike.
    return all(np.percentile(every, 90) >= 1.5 * np.percentile(every, 10) for every in (runs[::2], runs[1::2]))
