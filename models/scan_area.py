"""Find the scan within a scanner's screen, and the two scans of a split screen."""

from dataclasses import dataclass

import cv2
import numpy as np

from cadx.domain.calibration import Calibration
from cadx.domain.geometry import Box
from cadx.models.preprocess import Array
from cadx.models.shape import mask_box

SMALLEST_SCAN = 48
_WORKING_SIDE = 400


@dataclass(frozen=True)
class ScanArea:
    box: Box
    # Narrow at the skin and wide below, as from a cardiac or abdominal probe.
    fan: bool = False


def scan_areas(grey: Array, calibration: Calibration) -> list[ScanArea]:
    """Left to right; none on a blank frame. Regions often take in the screen's text too, so the pixels narrow them."""
    stated = [calibration.clear_of_traces(region.box) for region in calibration.regions]
    stated = [box for box in stated if min(box.w, box.h) >= SMALLEST_SCAN]
    outer: list[Box] = []
    for box in sorted(stated, key=lambda box: -box.area):
        if all(box.overlap(other).area < box.area / 2 for other in outer):
            outer.append(box)
    areas = [area for box in sorted(outer) for area in _areas_in(grey, box)]
    areas = areas or _areas_in(grey, calibration.clear_of_traces(Box(0, 0, grey.shape[1], grey.shape[0])))
    # One probe made the whole screen.
    return [ScanArea(area.box, any(other.fan for other in areas)) for area in areas]


def _areas_in(grey: Array, window: Box) -> list[ScanArea]:
    if min(window.w, window.h) < SMALLEST_SCAN:
        return []
    zoom = min(1.0, _WORKING_SIDE / max(window.w, window.h))
    size = (max(1, round(window.w * zoom)), max(1, round(window.h * zoom)))
    areas = []
    for tissue in _panels(_tissue(cv2.resize(grey[window.slices], size, interpolation=cv2.INTER_AREA))):
        found = _scan_box(tissue)
        box = Box.between(found.x / zoom, found.y / zoom, found.right / zoom, found.bottom / zoom)
        box = box.moved(window.x, window.y).overlap(window)
        if min(box.w, box.h) >= SMALLEST_SCAN:
            areas += [ScanArea(half, _is_fan(tissue[found.slices])) for half in _halves(grey, box)]
    return areas


def _tissue(grey: Array) -> Array:
    """Where there is grain over a wide patch. Background and banners are flat; text and grey bars are thin."""
    kernel = np.ones((3, 3), np.uint8)
    darkest = cv2.erode(grey, kernel)
    spread = cv2.dilate(grey, kernel) - darkest
    # Between lines of text the background shows, nearly flat even where JPEG rings.
    common = np.bincount(grey[spread == 0], minlength=256) > 0.03 * grey.size
    background = np.convolve(common, np.ones(5, bool), "same")[grey] & (spread <= 6)
    grainy = (spread > 0) & (darkest > int(darkest.min()) + 1) & (cv2.dilate(background.astype(np.uint8), kernel) == 0)
    dense = (cv2.blur(grainy.astype(np.float32), (5, 5)) > 0.55).astype(np.uint8)
    side = max(5, min(grey.shape) // 14) | 1
    return np.asarray(cv2.morphologyEx(dense, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)))


def _panels(tissue: Array) -> list[Array]:
    """The large patches, as one scan, since a shadow or a cyst can cut a scan apart. Twins with a gap are two scans."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(tissue)
    sizes = stats[1:, cv2.CC_STAT_AREA]
    if count == 1 or sizes.max() < 0.02 * tissue.size:
        return []
    large = [label for label in range(1, count) if sizes[label - 1] > 0.12 * sizes.max()]
    if _is_in_air(np.isin(labels, large)):
        return []
    if len(large) == 2:
        left, right = sorted(Box(*stats[label, :4].tolist()) for label in large)
        alike = abs(left.w - right.w) < 0.08 * left.w and abs(left.y - right.y) < 0.03 * len(tissue)
        if alike and 0 < right.x - left.right < 0.2 * left.w and left.w > 0.45 * max(left.h, right.h):
            return sorted((labels == label for label in large), key=lambda panel: mask_box(panel).x)
    return [np.isin(labels, large)]


def _is_in_air(tissue: Array) -> bool:
    """A probe that touches nothing shows one shallow band on an empty screen."""
    box = mask_box(tissue)
    return bool(box.h < 0.22 * len(tissue) and box.h < 0.45 * box.w and box.w < tissue.shape[1] / 2)


def _scan_box(tissue: Array) -> Box:
    """A scan fades to black with depth, and a lesion may lie in that dark, so the box reaches below the last echo."""
    height, width = tissue.shape
    box = mask_box(tissue)
    if box.w > 0.94 * width and box.y < 0.06 * height:
        return Box(0, 0, width, height)
    return Box(box.x, box.y, box.w, max(round(1.03 * box.h), box.w // 2)).clipped(width, height)


def _is_fan(tissue: Array) -> bool:
    rows = tissue[tissue.any(1)]
    spans = rows.shape[1] - rows[:, ::-1].argmax(1) - rows.argmax(1)
    top, upper = (np.median(spans[int(start * len(spans)) :][: 1 + len(spans) // 12]) for start in (0.02, 0.2))
    return bool(top < 0.42 * spans.max() and upper < 0.7 * spans.max())


def _halves(grey: Array, box: Box) -> list[Box]:
    """Tissue runs on from one column to the next, except at the seam of a split screen."""
    reach = max(3, box.w // 160)
    middle = Box(box.x + round(0.35 * box.w), box.y, round(0.3 * box.w) + reach, box.h)
    if box.w < 0.8 * box.h or box.w < 4 * SMALLEST_SCAN:
        return [box]
    band = grey[middle.slices].astype(np.float32)
    # Clipped, so that faint tissue counts as much as bright text.
    layers = np.clip((cv2.blur(band, (1, 3)) - cv2.blur(band, (1, box.h // 12 | 1))) / 2, -1, 1)
    left, right = layers[:, :-reach], layers[:, reach:]
    likeness = 2 * (left * right).sum(0) / ((left**2 + right**2).sum(0) + 1)
    usual = np.percentile(likeness, 75)
    # Cutting one scan in two would cut its lesion too, so a seam away from the middle must be plainer.
    central = np.abs(np.linspace(-1, 1, len(likeness))) < 0.15
    seam = np.flatnonzero(likeness < usual - np.where(central, 0.45, 0.6))
    if not seam.size or likeness.min() > 0.35 * usual or np.ptp(seam) > 0.06 * box.w:
        return [box]
    cut = middle.x + round(float(seam.mean() + reach / 2))
    return [Box.between(box.x, box.y, cut, box.bottom), Box.between(cut, box.y, box.right, box.bottom)]
