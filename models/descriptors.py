"""Describe an outlined lesion in the lexicon's words, from measures of its outline and of the echoes around it."""

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.models.odds import linear
from cadx.models.outline import Outline
from cadx.models.preprocess import Array
from cadx.models.shape import shape_measures

_SIDE = 64


def describe(scan: Array, outline: Outline, terms: dict[str, list[str]], heads: dict[str, Array]) -> dict[str, str]:
    """`terms` holds the values of each descriptor that earned its place in training."""
    measures = lesion_measures(scan, outline)
    return {name: values[int(linear(measures, heads[name]).argmax())] for name, values in terms.items()}


def orientation(width: float, height: float) -> str:
    return "parallel" if width > height else "not parallel"


def lesion_measures(scan: Array, outline: Outline) -> Array:
    box = outline.box
    window = Box(box.x - box.w, box.y - box.h // 2, 3 * box.w, box.h * 3).clipped(scan.shape[1], scan.shape[0])
    zoom = _SIDE / max(box.w, box.h)
    size = (max(8, round(window.w * zoom)), max(8, round(window.h * zoom)))
    grey = cv2.resize(scan[window.slices], size, interpolation=cv2.INTER_AREA).astype(np.float32)
    low, high = np.percentile(scan[::4, ::4], (1, 99))
    grey = np.maximum(grey - low, 0) / max(high - low, 1)
    mask = cv2.resize(outline.within(window) * 255, size, interpolation=cv2.INTER_AREA) > 0
    return np.concatenate([shape_measures(outline.mask), _echoes(grey, mask), _posterior(grey, mask)])


def _level(values: Array, otherwise: float = 0.0) -> float:
    return float(np.log(values.mean() + 0.03)) if values.size else otherwise


def _echoes(grey: Array, mask: Array) -> list[float]:
    """How dark and how even the inside is, and how sharply it ends."""
    inward, outward = (cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 3) for side in (mask, ~mask))
    depth: Array = inward - outward
    smooth = cv2.GaussianBlur(grey, (0, 0), 1)
    core = smooth[depth >= min(3, depth.max())]
    inside = _level(core)
    around = _level(smooth[(depth < 0) & (depth > -10)], inside)
    slope = np.hypot(*np.gradient(smooth))
    rim = slope[np.abs(depth) <= max(1.5, np.abs(depth).min())]
    steps = [_level(smooth[(depth > -n) & (depth < 0)]) - _level(smooth[(depth > 0) & (depth < n)]) for n in (2.5, 6)]
    dark, bright = np.log(np.percentile(core, (15, 90)) + 0.03)
    weak_rim = np.log(np.percentile(rim, 25) + 0.003)
    return [inside, inside - around, dark, bright, np.log(core.std() + 0.01), _level(rim) - around, weak_rim, *steps]


def _posterior(grey: Array, mask: Array) -> list[float]:
    """The tissue behind the lesion against the tissue beside that, at the same depth."""
    x, y, w, h = cv2.boundingRect(mask.astype(np.uint8))
    measures = []
    for start, end in ((2, 14), (14, 40)):
        rows = grey[y + h + start : y + h + end]
        behind = rows[:, x + w // 6 : x + w - w // 6]
        beside = np.hstack([rows[:, : max(0, x - 3)], rows[:, x + w + 3 :]])
        if not (behind.size and beside.size):
            measures += [0.0, 0.0, 0.0]
            continue
        columns = np.log(behind.mean(0) + 0.03) - _level(beside)
        measures += [float(columns.mean()), *np.percentile(columns, (15, 85))]
    return measures
