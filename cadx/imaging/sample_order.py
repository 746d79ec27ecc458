"""Tell from uncompressed samples how they are laid out, since a header can be wrong and they carry no word of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

PROBES = 2000
# A multiple of every pixel's length in samples, so that a shift by it compares a channel with itself.
_GRAIN = 12
# Of the difference to samples further along the next row. Sheared rows come near 1.
_ALIKE = 0.8
# Of the difference at the stated row length. It is enough where the data's size speaks for another length too.
_MORE_ALIKE = 0.97


def has_rows_of(samples: NDArray[Any], length: int, probes: int = PROBES) -> bool:
    """Tell whether samples that lie this far apart are clearly alike, as the pixels above one another are."""
    aside = max(_GRAIN, length // 5 // _GRAIN * _GRAIN)
    if length < 2 * aside or len(samples) < 8 * length:
        return False
    before, below, after = _differences(samples, length - aside, length, length + aside, probes=probes)
    return below < _ALIKE * min(before, after)


def fits_better(samples: NDArray[Any], length: int, than: int, probes: int) -> bool:
    """Tell two row lengths apart that are so near each other that the samples seem to have both."""
    if not 0 < abs(length - than) < than / 4 or len(samples) < 8 * than:
        return False
    own, other = _differences(samples, length, than, probes=probes)
    return own < _ALIKE * other


def fits_at_all_better(samples: NDArray[Any], length: int, than: int) -> bool:
    """Tell two row lengths apart, however near. Rows that are a pixel too short look nearly as sound as true ones."""
    if len(samples) < 8 * max(length, than):
        return False
    own, other = _differences(samples, length, than, probes=25 * PROBES)
    return own < _MORE_ALIKE * other


def are_halves(samples: NDArray[Any]) -> bool:
    """Tell whether bytes are the halves of 16-bit samples, so that each is more like the next but one than the next."""
    if len(samples) < PROBES:
        return False
    next_but_one, following = _differences(samples, 2, 1)
    return next_but_one < _ALIKE * following


def _differences(samples: NDArray[Any], *distances: int, probes: int = PROBES) -> list[float]:
    count = len(samples) - max(distances)
    step = count // max(PROBES, probes) // _GRAIN * _GRAIN + 1
    own = samples[:count:step].astype(np.int32)
    return [float(np.abs(samples[far : far + count : step] - own).mean()) for far in distances]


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
