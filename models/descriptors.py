"""Describe an outlined lesion in the lexicon's words, from measures of its echoes and from the finder's features."""

import cv2
import numpy as np

from cadx.domain.geometry import Box
from cadx.models.finder import Finder, PatchMaps
from cadx.models.odds import linear, softmax
from cadx.models.outline import Outline
from cadx.models.preprocess import Array
from cadx.models.shape import shape_measures

_SIDE = 64
# How many of `lesion_features` are plain measures, and which of those compares the tissue behind with that beside it.
MEASURES, _BEHIND = 22, 19
# A value under this chance is not suggested: an empty field misleads nobody.
_LEAST_CHANCE = 0.55
# Tissue this much darker or brighter, in the logarithm, is plain to the eye.
_PLAIN_CHANGE = 0.35
# An outline is not exact enough to call a nearly round lesion taller than wide.
_ROUND = 1.1


def describe(scan: Array, outline: Outline, close_up: PatchMaps, finder: Finder) -> dict[str, str]:
    """Suggests each descriptor that earned its place in training, unless it is unsure."""
    features = lesion_features(scan, outline, close_up)
    terms = finder.settings["descriptors"].items()
    suggested = {name: suggested_value(name, values, finder.heads[name], features) for name, values in terms}
    return {name: value for name, value in suggested.items() if value}


def suggested_value(name: str, values: list[str], head: Array, features: Array) -> str | None:
    chances = softmax(linear(features, head))
    value, behind = values[int(chances.argmax())], features[_BEHIND]
    denied = ("none", "enhancement" if behind < 0 else "shadowing") if abs(behind) > _PLAIN_CHANGE else ()
    return None if chances.max() < _LEAST_CHANCE or (name == "posterior" and value in denied) else value


def orientation(width: float, height: float) -> dict[str, str]:
    if width < height <= _ROUND * width:
        return {}
    return {"orientation": "parallel" if width >= height else "not parallel"}


def lesion_features(scan: Array, outline: Outline, close_up: PatchMaps) -> Array:
    """Gives the plain measures, then the finder's features within the lesion, and behind it."""
    inside = outline.within(close_up.window)
    behind = np.maximum.accumulate(inside, 0) - inside
    return np.concatenate([_measures(scan, outline), close_up.pooled(inside), close_up.pooled(behind)])


def _measures(scan: Array, outline: Outline) -> Array:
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
