"""Why a frame is not plain B-mode breast ultrasound, as far as its colours and layout tell."""

import cv2
import numpy as np

from cadx.domain.geometry import Box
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
_RED, _BLUE = 1 - 0.6j, -0.4 + 1j
# Half the width of the widest pen stroke, in pixels.
_STROKE = 2.5


def why_unsuitable(pixels: Array, area: ScanArea) -> str | None:
    return why_coloured(pixels[area.box.slices]) or (FAN if area.fan else None)


def why_coloured(scan: Array) -> str | None:
    if scan.ndim == 2:
        return None
    step = -(-max(scan.shape) // _WORKING_SIDE)
    scan = np.ascontiguousarray(scan[::step, ::step])
    if np.ptp(scan[::2, ::2], axis=2).max() < _TINGED:
        return None
    luma, red, blue = cv2.split(cv2.cvtColor(scan, cv2.COLOR_RGB2YCrCb))
    colour = _beyond_tint(luma, red + np.complex64(1j) * blue - np.complex64(128 + 128j))
    strength = np.abs(colour)
    if cv2.erode((strength > _TINGED).astype(np.uint8), np.ones((5, 5), np.uint8)).mean() > 0.08:
        return COLOUR_MAP
    # Slow flow is drawn dark, and a dark colour has little chroma however pure it is.
    vivid = strength > np.clip(0.6 * luma, 2 * _TINGED, _VIVID)
    return DOPPLER if _has_flow(colour, vivid) else None


def _beyond_tint(luma: Array, chroma: Array) -> Array:
    """A tint gives each brightness one chroma, Cr + i·Cb. This is each pixel's offset from it."""
    bands, sample = luma[::4, ::4] // 16, chroma[::4, ::4]
    levels, tints = [0], [0j]
    for band in range(16):
        own = sample[bands == band]
        if own.size > 0.02 * sample.size:
            level, tint = 16 * band + 8, complex(np.median(own.real), np.median(own.imag))
            # A tint changes gently. A jump is a symbol or a colour map that has this brightness to itself.
            if abs(tint - tints[-1]) < 80:
                levels.append(level)
                tints.append(tint)
    # Where the scan has too few bright pixels to tell, the tint may go on deepening or may fade to white.
    deepening, fading = (
        chroma - np.interp(np.arange(256), [*levels, 255], [*tints, end]).astype(np.complex64)[luma]
        for end in (tints[-1] * 255 / max(levels[-1], 1), 0)
    )
    return np.asarray(np.where(np.abs(deepening) < np.abs(fading), deepening, fading))


def _has_flow(colour: Array, vivid: Array) -> bool:
    """Flow is a solid patch of red, orange or blue away from the edges, where symbols lie, and not in the pen's ink."""
    depth = cv2.distanceTransform(vivid.astype(np.uint8), cv2.DIST_L2, 3)
    near_core = cv2.dilate((depth >= _STROKE).astype(np.uint8), np.ones((7, 7), np.uint8))
    strokes = colour[vivid & (near_core == 0)]
    _, labels, stats, centres = cv2.connectedComponentsWithStats(vivid.astype(np.uint8))
    for label in np.unique(labels[depth >= _STROKE]):
        across, down = centres[label] / vivid.shape[::-1]
        at_side, at_end = min(across, 1 - across), min(down, 1 - down)
        if at_side < 0.06 or at_end < 0.05 or (at_side < 0.2 and at_end < 0.2):
            continue
        place = Box(*stats[label, :4]).slices
        own = labels[place] == label
        patch, thickness = colour[place][own], depth[place][own].max()
        if (_like(patch, _RED, 45) | _like(patch, _BLUE, 40)).mean() < 0.4:
            continue
        # Calipers and letters thicken where strokes meet, but the same ink then shows in thin strokes too.
        one_colour = _like(patch, patch.mean(), 20).mean() > 0.8
        inked = one_colour and _like(strokes, patch.mean(), 20).sum() > 25
        solid = own.sum() > 0.8 * cv2.contourArea(cv2.convexHull(np.argwhere(own).astype(np.int32)))
        if thickness >= 3 * _STROKE or (not inked and (solid or not one_colour or thickness >= 2 * _STROKE)):
            return True
    return False


def _like(colours: Array, colour: complex, degrees: float) -> Array:
    return np.asarray(np.abs(np.angle(colours * np.conj(colour), deg=True)) < degrees)
