"""Pair the signs on a frame into calipers, and give each the length that the scanner printed for it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cadx.domain.calibration import Calibration
from cadx.domain.geometry import Point
from cadx.domain.markup import Measurement, Source
from cadx.domain.printed_lengths import PrintedLength
from cadx.domain.screen_text import TextLine
from cadx.imaging.markup.signs import Sign, find_signs, ink_plane, twin_of
from cadx.imaging.picture import Array

# In grey levels. The crosses that coarse speckle forms stay below one of these.
_CLEAR, _CLEAR_MARGIN = 26, 42
_MOST_SIGNS = 12
_LONGEST_MM = 200


@dataclass(frozen=True)
class _Pair:
    signs: tuple[Sign, Sign]
    pixels: float
    mm: float | None
    dotted: bool

    @property
    def ends(self) -> tuple[Point, Point]:
        first, second = sorted(sign.at for sign in self.signs)
        return first, second

    @property
    def is_clear(self) -> bool:
        """Tell whether speckle could not have made this pair, which then needs no printed value to confirm it."""
        fainter, brighter = sorted(sign.margin for sign in self.signs)
        drawn = any(s.margin > _CLEAR_MARGIN and s.contrast > max(_CLEAR, 1.2 * s.roughness + 5) for s in self.signs)
        return drawn and fainter > min(0.35 * brighter, _CLEAR_MARGIN)

    def error(self, mm: float) -> float:
        """How far a printed length is from this one, as a share of what rounding and a pixel at each end explain."""
        return abs(mm - self.mm) / (0.02 * mm + 2.5 * self.mm / self.pixels + 0.05) if self.mm else math.inf


def measurements(
    rgb: Array, lines: Sequence[TextLine], printed: Sequence[PrintedLength], calibration: Calibration
) -> tuple[Measurement, ...]:
    ink = ink_plane(rgb)
    crosses = find_signs(ink)
    signs = _free_signs(crosses, lines, calibration)
    for shape in sorted({sign.shape for sign in signs}):
        alike = [sign for sign in signs if sign.shape == shape]
        if len(alike) % 2 and alike[0].contrast > 1.5 * _CLEAR and (twin := twin_of(alike[0], ink, crosses)):
            signs += _free_signs([twin], lines, calibration)
    pairs = [pair for two in itertools.combinations(signs, 2) if (pair := _pair(two, ink, calibration))]
    matched: dict[int, _Pair] = {}
    fits = [(pair, index) for pair in pairs for index, value in enumerate(printed) if pair.error(value.mm) < 1]
    fits.sort(key=lambda fit: (not fit[0].is_clear, not fit[0].dotted, fit[0].error(printed[fit[1]].mm)))
    for pair, index in fits:
        if index not in matched and pair in pairs and (pair.is_clear or printed[index].sure):
            matched[index], pairs = pair, _without(pairs, pair)
    certain, doubtful = _by_layout([pair for pair in pairs if pair.is_clear])
    unmatched = {index: value.mm for index, value in enumerate(printed) if value.sure and index not in matched}
    if not matched and _in_proportion(certain, list(unmatched.values())):
        by_length = sorted(certain, key=lambda pair: pair.pixels)
        matched, certain = dict(zip(sorted(unmatched, key=lambda index: unmatched[index]), by_length, strict=True)), []
    found = [
        Measurement(mm=value.mm, ends=matched[index].ends if index in matched else None, source=Source.PRINTED)
        for index, value in enumerate(printed)
        if value.sure or index in matched
    ]
    # A value that no pair fits is probably one of these pairs' own, and must not count twice.
    unsized = any(length.ends is None for length in found)
    if unsized and any(pair.mm for pair in matched.values()):
        # The scale has proved right, so a pair that fits no printed value has an end in speckle.
        return tuple(found)
    for pair in [*sorted(certain, key=lambda pair: (pair.signs[0].shape, -pair.pixels)), *doubtful]:
        mm = None if unsized or pair in doubtful or pair.mm is None else round(pair.mm, 1)
        found.append(Measurement(mm=mm, ends=pair.ends, source=Source.CALIPERS))
    return tuple(found)


def _free_signs(signs: list[Sign], lines: Sequence[TextLine], calibration: Calibration) -> list[Sign]:
    """Leave out letters, the signs that head printed values, a ruler's ticks, and whatever is outside the scan."""
    words = [
        line.box.grown(line.box.h, 2).moved(-line.box.h * 3 // 4, 0)
        for line in lines
        if sum(sign.isalnum() and sign not in "xX" for sign in line.text) > 2
        or sum(sign.isalpha() for sign in line.text) > 1 + ("xx" in line.text.lower().replace(" ", ""))
    ]
    free = [
        sign
        for sign in signs
        if not any(box.holds(sign.at) for box in words)
        and (not calibration.regions or any(region.box.holds(sign.at) for region in calibration.regions))
    ]
    if len(free) > _MOST_SIGNS:
        # Coarse noise is full of crosses, so real ones must stand out from them.
        free = [sign for sign in free if sign.contrast > 1.5 * free[_MOST_SIGNS].contrast]
    return [
        sign
        for sign in free
        if all(sum(abs(o.at[axis] - sign.at[axis]) < 1 and o.shape == sign.shape for o in free) < 4 for axis in (0, 1))
    ]


def _pair(signs: tuple[Sign, Sign], ink: Array, calibration: Calibration) -> _Pair | None:
    one, other = signs
    length = calibration.measure(one.at, other.at)
    alike = one.shape == other.shape and abs(one.reach - other.reach) <= 1.5 + 0.25 * max(one.reach, other.reach)
    upright = abs(one.at[0] - other.at[0]) <= 2 + length.pixels / 15
    if (one.on_a_line or other.on_a_line) and not (upright and min(one.contrast, other.contrast) > 2 * _CLEAR):
        return None
    if not alike or length.pixels < 10 or (calibration.regions and not 0.1 < (length.mm or 0) < _LONGEST_MM):
        return None
    return _Pair(signs, length.pixels, length.mm, _is_dotted(ink, one, other))


def _is_dotted(ink: Array, one: Sign, other: Sign) -> bool:
    """Tell whether dots, dashes or a line run all the way between two signs."""
    length, skip = math.dist(one.at, other.at), max(one.reach, other.reach) + 3
    if length < 2 * skip + 12:
        return False
    way = np.subtract(other.at, one.at) / length
    along, beside = np.arange(skip, length - skip)[:, None, None], np.arange(-4, 5)[None, :, None]
    points = np.round(one.at + along * way + beside * np.array([-way[1], way[0]])).astype(np.float32)
    strip = cv2.remap(ink, points[..., 0], points[..., 1], cv2.INTER_NEAREST).astype(int)
    lit = strip[:, 3:6].max(axis=1) - strip[:, [0, 1, 7, 8]].max(axis=1) > 0.35 * min(one.contrast, other.contrast) + 8
    stretches = np.array_split(lit, max(2, len(lit) // 20))
    return bool(np.mean([stretch.any() for stretch in stretches]) > 0.8)


def _without(pairs: list[_Pair], taken: _Pair) -> list[_Pair]:
    return [pair for pair in pairs if not set(pair.signs) & set(taken.signs)]


def _by_layout(pairs: list[_Pair]) -> tuple[list[_Pair], list[_Pair]]:
    """Pair by dotted lines, by having no rival, and as a length across a width. The second list holds guesses."""
    certain, doubtful = [], []
    while pairs:
        dotted = [pair for pair in pairs if pair.dotted]
        alone = [pair for pair in pairs if len(_without(pairs, pair)) == len(pairs) - 1]
        crossed = [two for two in itertools.combinations(pairs, 2) if _cross(*two)]
        faint = min((sign for pair in pairs for sign in pair.signs), key=lambda sign: sign.contrast)
        # Speckle can pass for one dotted line, but not for all of them.
        all_dotted = (
            all(any(set(pair.signs) & set(other.signs) for other in dotted) for pair in pairs) and len(dotted) > 1
        )
        if alone or (dotted and (all_dotted or not crossed)):
            taken = [max(alone or dotted, key=lambda pair: min(sign.contrast for sign in pair.signs))]
            certain += taken
        elif crossed:
            taken = list(min(crossed, key=lambda two: two[0].pixels + two[1].pixels))
            certain += taken
        elif faint.contrast < max(_CLEAR, 0.3 * max(sign.contrast for pair in pairs for sign in pair.signs)):
            taken, pairs = [], [pair for pair in pairs if faint not in pair.signs]
        else:
            # Of three signs, the farthest two most likely span the lesion. Four are two lesions.
            taken = [(max if len(pairs) == 3 else min)(pairs, key=lambda pair: pair.pixels)]
            doubtful += taken
            return certain, doubtful + [pair for part in _by_layout(_without(pairs, taken[0])) for pair in part]
        for pair in taken:
            pairs = _without(pairs, pair)
    return certain, doubtful


def _cross(one: _Pair, other: _Pair) -> bool:
    """Tell whether two lines cross as a lesion's length and width do: well inside both, and not at a slant."""
    (a, b), (c, d) = np.array(one.ends, float), np.array(other.ends, float)
    ways = np.column_stack([b - a, c - d])
    if abs(np.linalg.det(ways)) < 0.7 * one.pixels * other.pixels:
        return False
    return bool((abs(np.linalg.solve(ways, c - a) - 0.5) < 0.4).all())


def _in_proportion(pairs: list[_Pair], millimetres: list[float]) -> bool:
    """Tell whether one scale makes these lines those lengths."""
    if not pairs or len(pairs) != len(millimetres):
        return False
    scales = np.sort(millimetres) / np.sort([pair.pixels for pair in pairs])
    return bool(scales.max() < 1.1 * scales.min())
