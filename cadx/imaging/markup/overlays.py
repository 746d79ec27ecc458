"""Draw a header's overlay planes, in which some scanners keep their labels and calipers."""

import cv2
import numpy as np
from pydicom import Dataset

from cadx.imaging.picture import Array

_GROUPS = range(0x6000, 0x6020, 2)
_ORIGIN, _FIRST_FRAME, _DATA = 0x50, 0x51, 0x3000


def with_overlays(rgb: Array, header: Dataset, frame: int) -> Array:
    """Give the frame with its overlays in white on black."""
    ink = np.zeros(rgb.shape[:2], np.uint8)
    for group in (group for group in _GROUPS if (group, _DATA) in header):
        try:
            ink |= _plane(header, group, frame, ink.shape)
        except (AttributeError, KeyError, TypeError, ValueError):
            # A damaged overlay says nothing, and the pixels may still hold the label.
            continue
    if not ink.any():
        return rgb
    drawn = rgb.copy()
    drawn[cv2.dilate(ink, np.ones((7, 7), np.uint8)) > 0] = 0
    drawn[ink > 0] = 255
    return drawn


def _plane(header: Dataset, group: int, frame: int, shape: tuple[int, ...]) -> Array:
    planes = header.overlay_array(group)
    if planes.ndim == 3:
        index = frame + 1 - (header[group, _FIRST_FRAME].value if (group, _FIRST_FRAME) in header else 1)
        if not 0 <= index < len(planes):
            return np.zeros(shape, np.uint8)
        planes = planes[index]
    row, column = header[group, _ORIGIN].value if (group, _ORIGIN) in header else (1, 1)
    shift = np.array([[1, 0, column - 1], [0, 1, row - 1]], np.float32)
    return np.asarray(cv2.warpAffine(planes, shift, shape[::-1], flags=cv2.INTER_NEAREST))
