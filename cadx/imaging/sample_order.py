"""Tell from uncompressed samples how they are laid out, since a header can be wrong and they carry no word of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PROBES = 8000
# A multiple of every pixel's length in samples, so that a shift by it compares a channel with itself.
_GRAIN = 12
# Of the difference to samples further along the next row. Real scans are below 0.5, and sheared ones near 1.
_ALIKE = 0.8


def has_rows_of(samples: NDArray[Any], length: int) -> bool:
    """Tell whether samples that lie this far apart are clearly alike, as the pixels above one another are."""
    aside = max(_GRAIN, length // 5 // _GRAIN * _GRAIN)
    count = len(samples) - length - aside
    if length < 2 * aside or count < 4 * length:
        return False
    probes = np.arange(0, count, count // _PROBES // _GRAIN * _GRAIN + 1)
    own = samples[probes].astype(np.int32)
    before, below, after = (np.abs(samples[probes + length + shift] - own).mean() for shift in (-aside, 0, aside))
    return bool(below < _ALIKE * min(before, after))


def in_true_planes(pixels: NDArray[Any], *, is_planar: bool) -> NDArray[Any]:
    """Reorder a colour frame that was read with the wrong Planar Configuration. Any other is returned as it is."""
    height, width, _ = pixels.shape
    if height < 8 or (as_stated := _colour_noise(pixels)) < 1:
        return pixels
    if is_planar:
        other = pixels.transpose(2, 0, 1).reshape(height, width, 3)
    else:
        other = pixels.reshape(3, height, width).transpose(1, 2, 0)
    return np.ascontiguousarray(other) if _colour_noise(other) < as_stated / 4 else pixels


def _colour_noise(pixels: NDArray[Any]) -> float:
    """How much the hue changes from row to row. In RGB and YBR alike, grey has its last two samples equal."""
    columns = pixels[:, :: max(1, pixels.shape[1] // 16)].astype(np.int32)
    return float(np.abs(np.diff(columns[..., 2] - columns[..., 1], axis=0)).mean())
