"""Read a header's overlay planes, in which some scanners keep their labels and calipers."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from pydicom import Dataset

from cadx.domain.geometry import Box
from cadx.imaging.picture import Array

_GROUPS = range(0x6000, 0x6020, 2)
_ROWS, _COLUMNS, _FRAMES, _TYPE, _ORIGIN, _FIRST_FRAME, _DATA = 0x10, 0x11, 0x15, 0x40, 0x50, 0x51, 0x3000


@dataclass(frozen=True, eq=False)
class Ink:
    """What the overlay planes draw on one frame."""

    # 1 where they draw, in the frame's own pixels. None if they draw nothing.
    mask: Array | None = None
    # A plane could not be read, so something may be missing.
    is_damaged: bool = False

    def drawn_on(self, pixels: Array, border: int = 1) -> Array:
        """Give the frame with the ink in white, on a black border that sets it off from bright tissue."""
        if self.mask is None:
            return pixels
        drawn = pixels.copy()
        drawn[cv2.dilate(self.mask, np.ones((2 * border + 1,) * 2, np.uint8)) > 0] = 0
        drawn[self.mask > 0] = 255
        return drawn


def ink_on(header: Dataset, frame: int, width: int, height: int) -> Ink:
    groups = [group for group in _GROUPS if (group, _ROWS) in header or (group, _DATA) in header]
    if not groups:
        return Ink()
    mask, is_damaged = np.zeros((height, width), np.uint8), False
    for group in groups:
        try:
            for place, plane in _plane(header, group, frame):
                inside = place.clipped(width, height)
                mask[inside.slices] |= plane[inside.moved(-place.x, -place.y).slices]
        except Exception:
            # pydicom decodes a value when it is first used, and can fail in any way.
            is_damaged = True
    return Ink(mask if mask.any() else None, is_damaged)


def _plane(header: Dataset, group: int, frame: int) -> Iterator[tuple[Box, Array]]:
    """Yield a group's plane with its place, if it has one for this frame."""
    stated = {element.tag.element: element.value for element in header.group_dataset(group)}
    rows, columns, data = stated[_ROWS], stated[_COLUMNS], stated[_DATA]
    count, index = int(stated.get(_FRAMES) or 1), 0
    # One plane that names no frame lies on them all.
    if count > 1 or stated.get(_FIRST_FRAME):
        index = frame + 1 - (stated.get(_FIRST_FRAME) or 1)
    if not 0 <= index < count:
        return
    if header.original_encoding[1] is False and header[group, _DATA].VR == "OW":
        data = np.frombuffer(data, np.uint16).byteswap().tobytes()
    start, skipped = divmod(index * rows * columns, 8)
    bits = np.unpackbits(np.frombuffer(data[start : start + rows * columns // 8 + 2], np.uint8), bitorder="little")
    plane: Array = bits[skipped : skipped + rows * columns].reshape(rows, columns)
    if stated.get(_TYPE) == "R":
        # A region of interest is filled, and would hide its tissue.
        plane = plane - cv2.erode(plane, np.ones((3, 3), np.uint8))
    row, column = stated.get(_ORIGIN) or (1, 1)
    yield Box(column - 1, row - 1, columns, rows), plane
