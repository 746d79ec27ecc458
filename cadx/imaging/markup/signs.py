"""Find the signs at the ends of a measurement: small upright or slanted crosses, with or without a middle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cadx.domain.geometry import Point
from cadx.imaging.picture import Array

_ARMS = {"+": ((1, 0), (0, 1)), "x": ((1, 1), (1, -1))}
# The stretches of an arm that are looked at, and how far beside it the ground is, in steps from the centre.
_STRETCHES = {
    "+": ((2, 3, 2), (3, 4, 3), (3, 5, 2), (5, 7, 3), (7, 10, 3)),
    "x": ((2, 3, 1), (2, 3, 2), (3, 5, 2), (4, 6, 2), (6, 8, 2)),
}
_PAD = 40
# In grey levels by which the faintest arm outshines the ground on both of its sides.
_FAINTEST = 16
_MOST = 60
# The least margin over the tissue, in grey levels.
_SLIMMEST = 18
# The correlation between a sign and its other end.
_ALIKE = 0.66


@dataclass(frozen=True)
class Sign:
    at: Point
    shape: str
    contrast: float
    # How far its arms reach, in pixels.
    reach: float
    # An upright line runs on from it: its own, or the side of a Doppler box that a bright echo crosses.
    on_a_line: bool
    # In grey levels: how far its ink outshines all but a tenth of the tissue around it, and how rough that is.
    margin: float = 0
    roughness: float = 0


def ink_plane(rgb: Array) -> Array:
    """Show white and coloured ink alike as bright."""
    red, green, blue = cv2.split(rgb)
    brightest, darkest = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    return np.asarray(cv2.addWeighted(brightest, 1.0, darkest, -0.3, 0))


def find_signs(ink: Array) -> list[Sign]:
    """List the crosses, the clearest first. Letters may be among them."""
    padded = np.pad(ink, _PAD)
    peaks = []
    for shape, stretches in _STRETCHES.items():
        ridges = {(way, side): _ridge(padded, way, side) for way in _ARMS[shape] for side in {s[2] for s in stretches}}
        for near, far, side in stretches:
            arms = [arm for way in _ARMS[shape] for arm in _arms(ridges[way, side], way, near, far)]
            faintest = cv2.min(cv2.min(arms[0], arms[1]), cv2.min(arms[2], arms[3]))
            for index in np.flatnonzero(faintest >= _FAINTEST).tolist():
                y, x = divmod(index, faintest.shape[1])
                peaks.append((int(faintest[y, x]), x, y, shape, near, side))
    signs: list[Sign] = []
    for contrast, x, y, shape, near, side in sorted(peaks, reverse=True)[: 10 * _MOST]:
        is_new = len(signs) < _MOST and all(math.dist((x, y), sign.at) > max(4, sign.reach) for sign in signs)
        if is_new and (reach := _reach(padded, (x + _PAD, y + _PAD), shape, near, side, contrast)):
            up, down = (_line_beyond(padded, x + _PAD, y + _PAD, sense, round(reach)) for sense in (-1, 1))
            if min(up[:6].mean(), down[:6].mean()) < 0.8 and min(up.mean(), down.mean()) < 0.6:
                signs.append(Sign((x, y), shape, contrast, reach, bool(max(up.mean(), down.mean()) > 0.75)))
    signs = [sign for sign in (_in_its_tissue(padded, sign) for sign in signs) if sign.margin > _SLIMMEST]
    return [replace(sign, shape="*") if _is_star(padded, sign) else sign for sign in signs]


def twin_of(sign: Sign, ink: Array, known: Sequence[Sign]) -> Sign | None:
    """Look for a sign's other end by its likeness, since bright tissue may hide an arm of it."""
    if sign.on_a_line:
        return None
    half = round(sign.reach) + 2
    strokes = cv2.morphologyEx(ink, cv2.MORPH_TOPHAT, np.ones((7, 7), np.uint8))
    strokes = np.pad(strokes, half)

    def patch(at: Point) -> Array:
        return np.asarray(strokes[int(at[1]) :, int(at[0]) :][: 2 * half + 1, : 2 * half + 1])

    likeness = cv2.matchTemplate(strokes, patch(sign.at), cv2.TM_CCOEFF_NORMED)
    for other in known:
        cv2.circle(likeness, (int(other.at[0]), int(other.at[1])), half, 0, cv2.FILLED)
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    strength = float(patch((x, y)).std() / patch(sign.at).std())
    twin = _in_its_tissue(np.pad(ink, _PAD), replace(sign, at=(x, y), contrast=_FAINTEST))
    return twin if best > _ALIKE and strength > 0.4 and twin.margin > _SLIMMEST else None


def _in_its_tissue(plane: Array, sign: Sign) -> Sign:
    """Compare a cross with its surroundings. One that speckle forms is no brighter than the other grains."""
    half = round(sign.reach) + 4
    down, across = abs(np.mgrid[-half : half + 1, -half : half + 1])
    around = plane[int(sign.at[1]) + _PAD - half :, int(sign.at[0]) + _PAD - half :][: len(down), : len(down)]
    aside, out = abs(down - across) / 1.5 if sign.shape == "x" else np.minimum(down, across), np.hypot(down, across)
    ink = np.median(around[(aside == 0) & (out >= sign.reach / 2) & (out <= sign.reach + 0.1)])
    # The arms of a star are not tissue.
    tissue = (aside > 1.4) & ((out > sign.reach + 1) | (np.minimum(down, across) > 0) & (down != across))
    low, high, top = np.quantile(around[tissue], (0.25, 0.75, 0.9))
    return replace(sign, margin=float(ink - top), roughness=float(high - low))


def _is_star(plane: Array, sign: Sign) -> bool:
    """Tell whether a cross has the other kind's arms too."""

    def arms(ways: Sequence[tuple[float, float]]) -> Array:
        tips = 0.75 * sign.reach * np.array([np.divide(way, math.hypot(*way)) for way in ways])
        x, y = np.round(np.add(sign.at, _PAD) + np.concatenate([tips, -tips])).astype(int).T
        return np.asarray(plane[y, x])

    between = np.median(arms(((5, 2), (2, 5), (-2, 5), (-5, 2))))
    fainter, brighter = sorted(float(np.median(arms(ways)) - between) for ways in _ARMS.values())
    return fainter > max(0.6 * brighter, _FAINTEST)


def _line_beyond(plane: Array, x: int, y: int, sense: int, reach: int) -> Array:
    """Mark the pixels above or below a cross's arm that lie on an upright line."""
    rows = plane[y + sense * np.arange(reach + 2, _PAD)].astype(int)
    return np.asarray(rows[:, x - 1 : x + 2].max(axis=1) - np.maximum(rows[:, x - 3], rows[:, x + 3]) > _FAINTEST / 2)


def _ridge(plane: Array, way: tuple[int, int], side: int) -> Array:
    """Measure how far each pixel outshines both of its neighbours across a line that runs this way."""
    across = np.zeros((2 * side + 1,) * 2, np.uint8)
    for sense in (side, -side):
        across[side + sense * way[0], side - sense * way[1]] = 1
    return np.asarray(cv2.subtract(plane, cv2.dilate(plane, across)))


def _arms(ridge: Array, way: tuple[int, int], near: int, far: int) -> list[Array]:
    """For each centre in the unpadded frame, measure the weakest pixel of its two arms along one line."""
    along = np.zeros((2 * (far - near) + 1,) * 2, np.uint8)
    for step in range(far - near + 1):
        along[far - near + step * way[1], far - near + step * way[0]] = 1
    weakest = cv2.erode(ridge, along)
    height, width = (side - 2 * _PAD for side in ridge.shape)
    return [weakest[_PAD + step * way[1] :, _PAD + step * way[0] :][:height, :width] for step in (near, -far)]


def _reach(plane: Array, at: tuple[int, int], shape: str, near: int, side: int, contrast: float) -> float | None:
    """Measure a cross's arms. Most must end together, unlike those of a grid, and be of one ink, unlike speckle."""
    lengths, inks = [], []
    steps = np.arange(near, _PAD // 2)
    for across, down in _ARMS[shape]:
        for sense in (1, -1):
            x, y = at[0] + sense * across * steps, at[1] + sense * down * steps
            ground = np.maximum(plane[y + side * across, x - side * down], plane[y - side * across, x + side * down])
            lit = plane[y, x].astype(int) - ground > 0.4 * contrast
            count = int(np.argmin([*lit, False]))
            lengths.append(near + count - 1)
            inks.append(float(np.median(plane[y[:count], x[:count]])))
    lengths.sort()
    if lengths[2] > 16 or lengths[2] - lengths[0] > 2 + lengths[0] // 3 or min(inks) < max(0.7 * max(inks), 75):
        return None
    return lengths[1] * math.hypot(*_ARMS[shape][0])
