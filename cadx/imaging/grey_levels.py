"""Map stored grey levels to the 256 of a screen, by the header's window or VOI LUT."""

from collections.abc import Callable
from functools import partial

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_voi

from cadx.imaging.dicom_file import functional_group, number, text
from cadx.imaging.picture import Array

Levels = Callable[[Array], Array]
_ALL = np.arange(256, dtype=np.uint8)
# Scanners write 127/254 or 128/256 for no window at all. One that leaves few levels was meant for deeper pixels.
_NO_CHANGE, _FEWEST_LEVELS = 3, 64


def stated_levels(header: Dataset, *, is_8_bit: bool) -> Levels | None:
    """Give the header's own mapping, if it has one that suits the pixels."""
    voi = functional_group(header, "FrameVOILUTSequence") or header
    centre, width = number(voi, "WindowCenter"), number(voi, "WindowWidth")
    if centre is not None and width and width > 1:
        curve = partial(_window, centre, width, text(voi, "VOILUTFunction"))
    elif voi.get("VOILUTSequence"):
        curve = partial(_table, voi)
    else:
        return None
    rescale = functional_group(header, "PixelValueTransformationSequence") or header
    slope, intercept = number(rescale, "RescaleSlope") or 1, number(rescale, "RescaleIntercept") or 0

    def levels(stored: Array) -> Array:
        return _to_8_bits(curve(stored.astype(np.float32) * slope + intercept))

    if not is_8_bit:
        return levels
    table = levels(_ALL)
    if np.abs(table.astype(int) - _ALL).max() <= _NO_CHANGE or np.ptp(table) < _FEWEST_LEVELS:
        return None
    return table.take


def spread_over(first: Array) -> Levels:
    """Give the mapping that spreads a first frame's own range over the screen's."""
    low, high = float(first.min()), float(first.max())
    return lambda stored: _to_8_bits((stored.astype(np.float32) - low) / max(high - low, 1))


def _window(centre: float, width: float, function: str, values: Array) -> Array:
    if function == "SIGMOID":
        return np.asarray(0.5 + np.tanh(2 * (values - centre) / width) / 2)
    if function == "LINEAR_EXACT":
        return (values - centre) / width + 0.5
    return (values - centre + 0.5) / (width - 1) + 0.5


def _table(voi: Dataset, values: Array) -> Array:
    bits = voi.VOILUTSequence[0].LUTDescriptor[2]
    return np.asarray(apply_voi(values.round().astype(np.int32), voi) / (2**bits - 1))


def _to_8_bits(shares: Array) -> Array:
    return np.asarray((np.clip(shares, 0, 1) * 255).round(), np.uint8)
