"""Random training examples for the detector, the inspector and the generator."""

import cv2
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.imaging.quads import UNIT, flattened, grown, mapped, quad_of, shared_area, sides
from cadx.models.photos.views import BLUR, CORE_INSET, GLARE, SCAN_INSET, ULTRASOUND, detector_input, scan_input
from cadx.models.preprocess import Array
from cadx.training.outline.not_ultrasound import other_picture
from cadx.training.photos.camera import blurred, glare_spot
from cadx.training.photos.material import PAIR_MARGIN, PAIR_SIDE, Pair, SmallSheet

Example = tuple[Array, Array]
# Where glare is this share of the light, the scan beneath counts as lost.
_BLINDING = 0.7


def detector_example(sheet: SmallSheet, size: int, rng: Generator) -> Example:
    """The whole photo, a close-up of a picture on it, or a photo that one picture fills."""
    pictures = [*sheet.panels, *sheet.others, *sheet.others]
    kind = rng.choice(["whole", "close", "filled"], p=[0.5, 0.42, 0.08]) if pictures else "whole"
    picture = pictures[rng.integers(len(pictures))] if pictures else UNIT
    if kind == "filled":
        sheet = _cropped(sheet, grown(picture, rng.uniform(-0.01, 0.08)))
    if kind == "close":
        window = mapped(UNIT + rng.normal(0, 0.035, (4, 2)), UNIT, picture)
        window = grown(window, rng.uniform(0.06, 0.36) * (size / 256) ** 1.5)
    else:
        extent = np.array(sheet.grey.shape[::-1])
        side = extent.max() * rng.uniform(0.7, 1.15) * size / 256
        window = UNIT * side + (extent - side) / 2 + rng.normal(0, 0.05 * side, 2)
    window = np.roll(window[[0, 1, 2, 3] if rng.random() < 0.7 else [1, 0, 3, 2]], rng.integers(4), 0)
    tones = np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.3, 0.3)) * min(1, rng.uniform(0.35, 2.5))
    view = flattened(cv2.LUT(sheet.grey, (255 * tones).astype(np.uint8)), window, size, size)
    if rng.random() < 0.15:
        view, _, _ = _spoilt(view, 0.012 if kind == "close" else 0.005, 0.13, rng)
    maps = (sheet.panels, [grown(panel, -CORE_INSET) for panel in sheet.panels], sheet.scans)
    return detector_input(view), np.stack([_painted(quads, window, size // 2) for quads in maps], -1)


def _cropped(sheet: SmallSheet, part: Array) -> SmallSheet:
    frame = Box(0, 0, *(round(side) for side in sides(part)))
    panels, scans = (
        [
            mapped(quad, part, quad_of(frame)).clip(0, frame[2:])
            for quad in quads
            if shared_area(quad, part) > frame.area / 5
        ]
        for quads in (sheet.panels, sheet.scans)
    )
    return SmallSheet(flattened(sheet.grey, part, frame.w, frame.h), panels, scans, [])


def _painted(quads: list[Array], window: Array, size: int) -> Array:
    fine = np.zeros((4 * size, 4 * size), np.uint8)
    # Far from a tilted window, its perspective would throw corners anywhere.
    for quad in (quad for quad in quads if shared_area(quad, window) > 0):
        corners = mapped(quad, window, UNIT * 4 * size) - 0.5
        cv2.fillConvexPoly(fine, corners.clip(-1e4, 1e4).round().astype(np.int32), 255)
    return cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA) / np.float32(255)


def _spoilt(view: Array, blur: float, glare: float, rng: Generator) -> tuple[Array, float, Array]:
    """More blur or more glare, up to about those shares of the side. Also gives the blur and the veil added."""
    if rng.random() < 0.5:
        added = blur * rng.uniform(0.15, 2)
        return blurred(view, added * len(view), rng), added, np.zeros((32, 32))
    veil = np.minimum(1, rng.uniform(0.6, 1.6) * glare_spot(32, glare * rng.uniform(0.3, 2), rng))
    fine = cv2.resize(veil, view.shape, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    # Light is added in some photos' tones and mixed in others'.
    return (view * (1 - rng.choice([0.3, 1]) * fine) + 255 * fine).clip(0, 255).astype(np.uint8), 0, veil


def _cut(square: Array, slip: Array, size: int) -> Array:
    scan = grown(UNIT + slip, -SCAN_INSET)
    return flattened(square, (scan + PAIR_MARGIN) / (1 + 2 * PAIR_MARGIN) * PAIR_SIDE, size, size)


def cut_photo(pair: Pair, size: int, rng: Generator) -> Array:
    return _cut(pair.photo, rng.normal(0, 0.007, (4, 2)), size)


def inspector_example(pair: Pair, sheet: SmallSheet, size: int, rng: Generator) -> Example:
    """The pair's scan, turned and perhaps spoilt; or, one time in five, something else, mostly from the sheet."""
    truth, turns = np.zeros(7, np.float32), int(rng.integers(4))
    is_scan = rng.random() < 0.8
    if is_scan:
        zoomed = UNIT * -rng.uniform(0, 0.25, 2) + rng.uniform(0, 0.05) if rng.random() < 0.3 else 0
        view = _cut(pair.photo, zoomed + rng.normal(0, 0.015, (4, 2)), 2 * size)[:, :: rng.choice([-1, 1])]
    else:
        view = _not_a_scan(sheet, 2 * size, rng)
    view, blur, veil = _spoilt(view, 0.016, 0.25, rng) if rng.random() < 0.3 else (view, 0, np.zeros((32, 32)))
    truth[[turns, ULTRASOUND]] = is_scan
    truth[BLUR] = np.log(100 * np.hypot(0.002, np.hypot(pair.blur, blur)))
    truth[GLARE] = np.mean(1 - (1 - veil) * (1 - pair.veil) > _BLINDING)
    # Turned against the clock, so that the same number of turns with it puts the scan upright.
    return scan_input(np.rot90(view, turns), size), truth


def _not_a_scan(sheet: SmallSheet, size: int, rng: Generator) -> Array:
    if sheet.others and rng.random() < 0.6:
        return flattened(sheet.grey, grown(sheet.others[rng.integers(len(sheet.others))], -0.02), size, size)
    side = rng.uniform(0.15, 0.5) * min(sheet.grey.shape)
    window = UNIT * side + rng.random(2) * (np.array(sheet.grey.shape[::-1]) - side)
    if rng.random() < 0.6 and all(shared_area(window, panel) < 0.1 * side**2 for panel in sheet.panels):
        return flattened(sheet.grey, window, size, size)
    return cv2.resize(other_picture(rng), (size, size))


def restorer_example(pair: Pair, size: int, rng: Generator) -> Array:
    """The photo and the original as two channels."""
    slip, way = rng.normal(0, 0.007, (4, 2)), rng.choice([-1, 1])
    photo = _cut(pair.photo, slip, size)
    if rng.random() < 0.15:
        photo, _, _ = _spoilt(photo, 0.003, 0.08, rng)
    return np.concatenate([scan_input(photo, size), scan_input(_cut(pair.original, slip, size), size)], -1)[:, ::way]
