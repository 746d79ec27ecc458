"""What the networks see. Training and serving both call these functions."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cadx.domain.geometry import Box

Array = NDArray[Any]

MARGIN = 0.35
# A crop flatter than this is not stretched further, or noise would become texture.
LEAST_CONTRAST = 40.0


def to_grey(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def lesion_square(box: Box) -> Box:
    """The square around a lesion, with room for its margin and what lies behind it. It may pass the image's edge."""
    half = max(box.w, box.h) * (0.5 + MARGIN)
    x, y = box.centre
    return Box(round(x - half), round(y - half), round(2 * half), round(2 * half))


def outlining_square(box: Box) -> Box:
    """The close-up in which a rough outline is drawn again. It has room for the lesion to turn out larger."""
    square = lesion_square(box)
    return square.grown(0.12 * square.w, 0.12 * square.w)


def resized(pixels: Array, width: int, height: int) -> Array:
    shrinking = pixels.shape[0] * pixels.shape[1] > width * height
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def padded(pixels: Array, window: Box) -> Array:
    """The window's pixels, black where it passes the image's edge."""
    inside = window.clipped(pixels.shape[1], pixels.shape[0])
    canvas = np.zeros((window.h, window.w), pixels.dtype)
    canvas[inside.moved(-window.x, -window.y).slices] = pixels[inside.slices]
    return canvas


def cut(pixels: Array, window: Box, size: int | tuple[int, int]) -> Array:
    """The window as a square of that size, or at that width and height."""
    return resized(padded(pixels, window), *((size, size) if isinstance(size, int) else size))


def network_input(grey: Array, window: Box, size: int | tuple[int, int]) -> Array:
    """The window in 0..1, stretched from its 1st to its 99th percentile: scanners differ in black level and gain."""
    seen = grey[window.clipped(grey.shape[1], grey.shape[0]).slices]
    step = max(1, min(seen.shape) // 64)
    low, high = np.percentile(seen[::step, ::step], (1, 99))
    stretched = (cut(grey, window, size).astype(np.float32) - low) / max(high - low, LEAST_CONTRAST)
    return np.asarray(np.clip(stretched, 0, 1), np.float32)[..., None]
