"""Why a frame is not plain B-mode breast ultrasound, as far as its colours and layout tell."""

import cv2
import numpy as np

from cadx.models.preprocess import Array
from cadx.models.scan_area import ScanArea

BLANK = "The frame is blank, or too small to hold a scan."
FAN = "This scan is from a sector or curved probe, so it is probably not of the breast."
DOPPLER = "This is colour Doppler. The AI reads plain B-mode only."
COLOUR_MAP = "This is elastography, wide colour Doppler or a colour picture. The AI reads plain B-mode only."
NOT_ULTRASOUND = "This picture does not look like ultrasound."

_WORKING_SIDE = 900
# Distances from the scan's own tint, in 8-bit chroma.
_TINGED, _VIVID = 14, 40


def why_unsuitable(pixels: Array, area: ScanArea) -> str | None:
    return why_coloured(pixels[area.box.slices]) or (FAN if area.fan else None)


def why_coloured(scan: Array) -> str | None:
    if scan.ndim == 2:
        return None
    step = -(-max(scan.shape) // _WORKING_SIDE)
    scan = np.ascontiguousarray(scan[::step, ::step])
    if np.ptp(scan[::2, ::2], axis=2).max() < _TINGED:
        return None
    colour = _colour_beyond_tint(scan)
    if cv2.erode((colour > _TINGED).astype(np.uint8), np.ones((5, 5), np.uint8)).mean() > 0.08:
        return COLOUR_MAP
    return DOPPLER if _has_flow(scan, colour > _VIVID) else None


def _colour_beyond_tint(scan: Array) -> Array:
    """A tint gives each brightness one colour. This is each pixel's distance from that colour."""
    luma, *chromas = cv2.split(cv2.cvtColor(scan, cv2.COLOR_RGB2YCrCb))
    bands = luma[::4, ::4] // 16
    common = [band for band in range(16) if (bands == band).mean() > 0.02]
    offsets = []
    for chroma in chromas:
        medians = [np.median(chroma[::4, ::4][bands == band]) for band in common]
        tint = np.interp(np.arange(256), [0, *(16 * band + 8 for band in common), 255], [128, *medians, 128])
        offsets.append(chroma - tint.astype(np.float32)[luma])
    return np.asarray(cv2.magnitude(*offsets))


def _has_flow(scan: Array, vivid: Array) -> bool:
    """Flow is a solid patch of red, orange or blue. Calipers and text are strokes, and symbols keep to the edges."""
    height, width = vivid.shape
    _, labels, stats, centres = cv2.connectedComponentsWithStats(vivid.astype(np.uint8))
    depth = cv2.distanceTransform(vivid.astype(np.uint8), cv2.DIST_L2, 3)
    for label in np.unique(labels[depth >= 2.5]):
        x, y, w, h, area = stats[label]
        across, down = centres[label] / (width, height)
        at_side, at_end = min(across, 1 - across), min(down, 1 - down)
        if at_side < 0.06 or at_end < 0.05 or (at_side < 0.2 and at_end < 0.2):
            continue
        place = (slice(y, y + h), slice(x, x + w))
        own = labels[place] == label
        thickness = depth[place][own].max()
        hues = cv2.cvtColor(scan[place], cv2.COLOR_RGB2HSV)[..., 0][own]
        flow_coloured = ((hues < 22) | (hues > 165) | ((hues > 98) & (hues < 130))).mean() > 0.3
        if flow_coloured and (thickness >= 4.5 or area > 0.45 * w * h):
            return True
    return False
