"""Turn a frame's three samples into RGB, whatever they are called."""

import numpy as np
from pydicom.pixels import convert_color_space

from cadx.imaging.picture import Array

_MIDDLE = 128
# How far from grey a pixel may be and count as grey: plainly, and with a scanner's tint.
_GREY, _TINTED = 4, 28
# Where YBR_PARTIAL puts black, and how far it spreads luma and chroma.
_PARTIAL_BLACK, _PARTIAL_LUMA, _PARTIAL_CHROMA = 16, 219, 224


def as_rgb(samples: Array, stated: str, *, is_doubted: bool) -> Array:
    """Convert from the stated Photometric Interpretation, unless the samples plainly show another.

    Ultrasound is mostly grey, and grey in one model is green or pink in the other. Where the file contradicts itself,
    or its label is one that converters often get wrong, a tinted scan is evidence enough.
    """
    if samples.dtype != np.uint8:
        return convert_color_space(samples, "YBR_FULL", "RGB") if stated.startswith("YBR") else samples
    probes = samples[:: max(1, len(samples) // 48), :: max(1, samples.shape[1] // 48)].reshape(-1, 3).astype(int)
    reach = _TINTED if is_doubted else _GREY
    grey_as_rgb = (np.ptp(probes, axis=1) <= 2 * reach).mean()
    grey_as_ybr = (np.abs(probes[:, 1:] - _MIDDLE).max(axis=1) <= reach).mean()
    is_ybr = stated.startswith("YBR")
    as_stated, otherwise = (grey_as_ybr, grey_as_rgb) if is_ybr else (grey_as_rgb, grey_as_ybr)
    if otherwise - as_stated > 0.25:
        is_ybr = not is_ybr
    if not is_ybr:
        return samples
    # Data that was really squeezed has nothing much darker than its black.
    if "PARTIAL" in stated and (probes[:, 0] < _PARTIAL_BLACK / 2).mean() < 0.01:
        samples = _full_range(samples)
    return np.asarray(convert_color_space(samples, "YBR_FULL", "RGB"))


def _full_range(partial: Array) -> Array:
    centred = partial - np.array([_PARTIAL_BLACK, _MIDDLE, _MIDDLE], np.float32)
    spread = centred * 255 / np.array([_PARTIAL_LUMA, _PARTIAL_CHROMA, _PARTIAL_CHROMA], np.float32)
    return np.asarray((spread + np.array([0, _MIDDLE, _MIDDLE])).round().clip(0, 255), np.uint8)
