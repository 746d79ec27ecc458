"""Group an exam's sightings into lesions, by their labels, their order and their likeness."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cadx.domain.exam import Groups
from cadx.domain.lesion import quadrant
from cadx.domain.markup import Label, Site
from cadx.domain.sightings import Sighting

# With no place in their labels, two views of one lesion are at most this many images apart.
_NEAR = 3
# Two planes through one lesion share its height and depth. These are the ratios that they may differ by.
_ALIKE, _ALIKE_AT_ONE_PLACE = 1.6, 2.5
_ODDS_APART = 20
_PLACE = ("side", "site", "clock", "area", "distance_cm")


def grouped(sightings: Sequence[Sighting], by_reader: Groups = ()) -> list[list[Sighting]]:
    """The sightings come in the exam's order. What the reader grouped stays just so."""
    hers: dict[int, list[Sighting]] = {}
    groups: list[list[Sighting]] = []
    for sighting in sightings:
        pinned = [place for place, views in enumerate(by_reader) if any(map(sighting.key_image.is_same_view, views))]
        if pinned:
            hers.setdefault(pinned[-1], []).append(sighting)
        elif costs := [(cost, n) for n, group in enumerate(groups) if (cost := _cost(sighting, group)) is not None]:
            groups[min(costs)[1]].append(sighting)
        else:
            groups.append([sighting])
    return [*hers.values(), *groups]


def contradict(one: Label, other: Label) -> bool:
    values = ((getattr(one, name), getattr(other, name)) for name in _PLACE)
    differ = any(mine is not None and theirs is not None and mine != theirs for mine, theirs in values)
    return differ or _lies_outside(one, other) or _lies_outside(other, one)


def _lies_outside(by_clock: Label, by_area: Label) -> bool:
    if not (by_clock.clock and by_area.area) or by_clock.area:
        return False
    if by_area.area in ("retroareolar", "central"):
        return (by_clock.distance_cm or 0) > 1
    area = "upper outer" if by_area.area == "axillary tail" else by_area.area
    return not set((quadrant(by_clock.side, by_clock.clock) or "").split()) <= set(area.split())


def name_one_place(one: Label, other: Label) -> bool:
    """Tell whether both name a side and a place in it, and the same ones."""
    placed = (one.clock and other.clock) or (one.area and other.area) or one.site is other.site is Site.AXILLA
    return bool(one.side and other.side and placed) and not contradict(one, other)


def joint_label(labels: Sequence[Label]) -> Label:
    """What the labels agree on. They can disagree only where a reader merged their views."""
    fields: dict[str, Any] = {}
    conflicts = [conflict for label in labels for conflict in label.conflicts]
    for name in _PLACE:
        said = Counter(value for label in labels if (value := getattr(label, name)) is not None)
        if len(said) == 1:
            (fields[name],) = said
        elif said:
            conflicts.append(f"The views' labels disagree on the {name.removesuffix('_cm')}.")
    return Label(**fields, conflicts=tuple(dict.fromkeys(conflicts)))


def _cost(sighting: Sighting, group: Sequence[Sighting]) -> float | None:
    """How unlike the group the sighting is, or None if it is another lesion."""
    if any(contradict(sighting.label, one.label) or _beside(sighting, one) or _at_odds(sighting, one) for one in group):
        return None
    costs = []
    for other in group:
        gap, unlikeness = abs(sighting.order - other.order), _unlikeness(sighting, other)
        if name_one_place(sighting.label, other.label) or (gap <= _NEAR and _same_hour(sighting.label, other.label)):
            if unlikeness <= math.log(_ALIKE_AT_ONE_PLACE):
                costs.append(unlikeness + 0.01 * gap)
        elif gap <= _NEAR and unlikeness <= math.log(_ALIKE) and not _measured_apart(sighting, other):
            costs.append(1 + unlikeness + 0.1 * gap)
    return min(costs, default=None)


def _same_hour(one: Label, other: Label) -> bool:
    return one.clock is not None and one.clock == other.clock


def _at_odds(one: Sighting, other: Sighting) -> bool:
    """Tell whether one looks benign and the other far worse. As one finding, a cyst would hide a cancer."""
    verdicts = [each.opinion.verdict for each in (one, other) if each.opinion and not each.opinion.caveat]
    if len({verdict.is_suspicious for verdict in verdicts}) < 2:
        return False
    low, high = sorted(verdict.malignancy for verdict in verdicts)
    return high * (1 - low) > _ODDS_APART * low * (1 - high)


def _beside(one: Sighting, other: Sighting) -> bool:
    """Tell whether both lie in one scan. The two scans of a split screen may well show one lesion."""
    if one.key_image.image != other.key_image.image:
        return False
    scans = [sighting.opinion.scan for sighting in (one, other) if sighting.opinion]
    return len(scans) < 2 or scans[0] == scans[1] or one.label.both_sides


def _measured_apart(one: Sighting, other: Sighting) -> bool:
    """Tell whether both were measured in the same plane, with no length in common."""
    same_plane = one.label.plane is not None and one.label.plane is other.label.plane
    mine, theirs = ({length.mm for length in sighting.lengths} for sighting in (one, other))
    return same_plane and bool(mine and theirs) and not mine & theirs


def _unlikeness(one: Sighting, other: Sighting) -> float:
    """The log ratio by which the two differ in height or depth, in millimetres where both have a scale."""
    if not (one.key_image.box and other.key_image.box):
        return 0.3
    scales = [_mm_a_pixel(sighting) for sighting in (one, other)]
    heights, depths = [], []
    for sighting, scale in zip((one, other), scales if all(scales) else (1, 1), strict=True):
        box, scan = sighting.key_image.box, sighting.opinion and sighting.opinion.scan
        assert box
        skin = scan.y if scan and one.opinion and other.opinion else 0
        heights.append(box.h * scale)
        depths.append(max(1, box.centre[1] - skin) * scale)
    return max(math.log(max(heights) / max(min(heights), 1e-6)), 1.5 * math.log(max(depths) / min(depths)))


def _mm_a_pixel(sighting: Sighting) -> float:
    opinion = sighting.opinion
    return opinion.size_mm[1] / opinion.size_px[1] if opinion and opinion.size_mm and opinion.size_px else 0
