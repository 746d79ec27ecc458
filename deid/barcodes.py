"""Find the barcodes in a frame. What they say is never kept."""

from collections.abc import Iterator

import cv2
import numpy as np
import zxingcpp

from cadx.deid.bars import bar_patterns
from cadx.domain.geometry import SQUARE, Box, Stretch
from cadx.imaging.picture import Array, true_shape

_SHRINKINGS = (1, 3)
# In grey levels within three pixels of a row. The beam blurs tissue sideways, so edges this steep were mostly drawn.
_PRINTED, _FAINTEST = (110, 60), 45
_SMALLEST, _QUIET_ZONE, _ENLARGED_TO = 11, 24, 240
_MOST_PATCHES = 40
_OUTLINES = cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE


def barcodes_in(rgb: Array, settled: Array, stretch: Stretch, closely: bool = True) -> list[Box]:
    """Find a frame's barcodes. One may have been drawn before the pixels were squeezed, or after."""
    grey, find = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), find_barcodes if closely else read_barcodes
    return [
        shape.inverse.box(box).clipped(*grey.shape[::-1])
        for shape in sorted({SQUARE, stretch})
        for box in find(true_shape(grey, shape), true_shape(settled, shape))
    ]


def find_barcodes(grey: Array, settled: Array) -> list[Box]:
    """Find barcodes of any kind, polarity and angle. `settled` marks the pixels that need no close look."""
    height, width = grey.shape
    found = _either_way(grey)
    # Drawn straight on tissue, the ink is all that is white, or all that is black.
    for ink in (grey >= int(grey.max()) - 12, grey <= int(grey.min()) + 12):
        found += _decoded(np.where(ink, np.uint8(0), np.uint8(255)), two_tone=True)
    factors = [factor for factor in _SHRINKINGS if min(height, width) > 2 * _SMALLEST * factor]
    for factor in factors:
        found += (Box(*(side * factor for side in box)) for box in bar_patterns(_shrunk(grey, factor)))
    rest = grey.copy()
    for factor in factors:
        for steepness in _PRINTED:
            # A patch that reaches into tissue must not be erased for a barcode that was found already.
            for box in found:
                rest[box.clipped(width, height).slices] = grey[box.clipped(width, height).slices].mean()
            found += _on_a_closer_look(rest, factor, steepness, settled)
    return [box.clipped(width, height) for box in found]


def read_barcodes(grey: Array, settled: Array) -> list[Box]:
    """Find just the barcodes that decode as they stand, and only where edges are dense. That suits a clip's frames."""
    steps = np.zeros(grey.shape, np.uint8)
    steps[1:, 1:] = np.maximum(cv2.absdiff(grey[1:, 1:], grey[1:, :-1]), cv2.absdiff(grey[1:, 1:], grey[:-1, 1:]))
    dense = cv2.blur(np.where((steps > _FAINTEST) & (settled == 0), np.uint8(255), np.uint8(0)), (15, 15)) > 40
    patches = cv2.findContours(cv2.dilate(dense.astype(np.uint8), np.ones((15, 15), np.uint8)), *_OUTLINES)[0]
    found = []
    for patch in patches:
        part = Box(*cv2.boundingRect(patch)).grown(_QUIET_ZONE, _QUIET_ZONE).clipped(*grey.shape[::-1])
        if dense[part.slices].sum() > _SMALLEST**2:
            found += [box.moved(part.x, part.y).clipped(*grey.shape[::-1]) for box in _either_way(grey[part.slices])]
    return found


def _either_way(grey: Array) -> list[Box]:
    # The reader's own inversion leaves out PDF417 and the linear kinds.
    return [*_decoded(grey), *_decoded(255 - grey)]


def _shrunk(grey: Array, factor: int) -> Array:
    return cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _decoded(grey: Array, two_tone: bool = False) -> Iterator[Box]:
    binarizer = zxingcpp.Binarizer.FixedThreshold if two_tone else zxingcpp.Binarizer.LocalAverage
    for barcode in zxingcpp.read_barcodes(grey, try_invert=False, binarizer=binarizer):
        place = barcode.position
        corners = [
            (point.x, point.y) for point in (place.top_left, place.top_right, place.bottom_right, place.bottom_left)
        ]
        box = Box(*cv2.boundingRect(np.array(corners, np.int32)))
        # A row or two of speckle can pass for a short number.
        if min(box.w, box.h) >= 6 and len(barcode.bytes) >= 3:
            margin = 3 + min(box.w, box.h) / 12
            yield box.grown(margin, margin)


def _on_a_closer_look(grey: Array, factor: int, steepness: int, settled: Array) -> Iterator[Box]:
    """Read each oblong patch of printed edges on its own."""
    edges = cv2.morphologyEx(_shrunk(grey, factor), cv2.MORPH_GRADIENT, np.ones((2, 3), np.uint8)) > steepness
    solid = cv2.morphologyEx(edges.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((_SMALLEST, _SMALLEST), np.uint8))
    outlines = sorted(cv2.findContours(solid, *_OUTLINES)[0], key=cv2.contourArea)
    for outline in outlines[-_MOST_PATCHES:]:
        points = outline * factor + factor // 2
        box = Box(*cv2.boundingRect(points))
        is_oblong = cv2.contourArea(points) > 0.7 * np.prod(cv2.minAreaRect(points)[1])
        if is_oblong and settled[box.slices].mean() < 0.7 and _is_barcode(grey, points, factor):
            margin = 3 + 2 * factor + max(box.w, box.h) / 16
            yield box.grown(margin, margin)


def _is_barcode(grey: Array, points: Array, factor: int) -> bool:
    """Read a patch with its surroundings, and cut out of them in case it has no quiet zone."""
    for margin in (5 * factor + int(np.ptp(points, axis=0).max()) // 8, 2 * factor, 0, -factor):
        patch = _upright(grey, points, margin)
        if any(any(_decoded(np.pad(view, _QUIET_ZONE, constant_values=255))) for view in (patch, 255 - patch)):
            return True
    return False


def _upright(grey: Array, points: Array, margin: int) -> Array:
    """Cut out the rectangle around the points, turned level, and enlarged if it is small."""
    centre, (width, height), angle = cv2.minAreaRect(points)
    zoom = float(np.clip(round(_ENLARGED_TO / max(width, height)), 1, 4))
    size = round((width + 2 * margin) * zoom), round((height + 2 * margin) * zoom)
    turn = cv2.getRotationMatrix2D(centre, angle, zoom)
    turn[:, 2] += np.array(size) / 2 - 0.5 - centre
    return cv2.warpAffine(grey, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
