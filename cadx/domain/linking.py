"""Tell which lesion of another report is the same as this one."""

import datetime
import math
from collections.abc import Iterable, Sequence

from cadx.domain.lesion import Earlier, Lesion
from cadx.domain.report import ReportState, Status

# Two sonographers place one lesion up to about this far apart.
_HOURS_APART, _CM_APART = 1, 2
_BEHIND_THE_NIPPLE = ("retroareolar", "central")


def signed_lesions(state: ReportState, day: datetime.date | None) -> list[tuple[Lesion, Earlier]]:
    """List a report's signed lesions, each with what a later report records when it links to that lesion."""
    if state.latest is None or state.status is not Status.SIGNED or day is None:
        return []
    return [
        (
            one,
            Earlier(
                date=day, diameter_mm=one.diameter_mm, by_readers_scale=one.by_readers_scale, category=one.category
            ),
        )
        for one in state.latest.report.lesions
    ]


def gap(one: Lesion, other: Lesion) -> float | None:
    """Say how far apart two lesions lie, as a share of what is allowed for one place. None is not one place."""
    if one.side is None or one.side is not other.side or one.in_breast != other.in_breast:
        return None
    if not one.in_breast:
        is_unlevelled = one.in_axilla and other.in_axilla and "axillary" in (one.station, other.station)
        return 0 if one.station == other.station else 1 if is_unlevelled else None
    if _is_central(one) and _is_central(other) and not (one.clock and other.clock):
        return 1
    radial = 0.5
    if one.distance_cm is not None and other.distance_cm is not None:
        radial = abs(one.distance_cm - other.distance_cm) / _CM_APART
    if one.clock and other.clock:
        around = min((one.clock - other.clock) % 12, (other.clock - one.clock) % 12) / _HOURS_APART
    else:
        around = 1 if _share_a_quadrant(one, other) else math.inf
    return (around + radial) / 2 if max(around, radial) <= 1 else None


def _is_central(lesion: Lesion) -> bool:
    return lesion.area in _BEHIND_THE_NIPPLE or (lesion.distance_cm is not None and lesion.distance_cm <= 1)


def _share_a_quadrant(one: Lesion, other: Lesion) -> bool:
    """A boundary, such as "upper" for 12 o'clock, belongs to the quadrants on both its sides."""
    mine, theirs = (set((lesion.quadrant or lesion.area or "").split()) for lesion in (one, other))
    return bool(mine and theirs) and (mine <= theirs or theirs <= mine)


def proposed_link(
    lesion: Lesion, earlier: Iterable[tuple[Lesion, Earlier]], beside: Sequence[Lesion] = ()
) -> tuple[Lesion, Earlier] | None:
    """Find the earlier lesion nearest to the place of one that is not linked, as it was last reported.

    `beside` are the report's lesions. What one of them is linked to is not proposed again.
    """
    latest = {old.track: (old, then) for old, then in sorted(earlier, key=lambda pair: pair[1].date)}
    if lesion.earlier or lesion.track in latest:
        return None
    free = [pair for track, pair in latest.items() if all(other.track != track for other in beside)]
    near = [(apart, pair) for pair in free if (apart := gap(lesion, pair[0])) is not None]
    return min(near, key=lambda one: (one[0], -one[1][1].date.toordinal()))[1] if near else None


def counterparts(old: Sequence[Lesion], new: Sequence[Lesion]) -> dict[int, Lesion]:
    """Pair the lesions of two versions of one study's report. Gives the old lesion by the new one's index."""
    scored = [
        (unlike, place, index)
        for place, before in enumerate(old)
        for index, after in enumerate(new)
        if (unlike := _unlikeness(before, after)) is not None
    ]
    pairs: dict[int, int] = {}
    for _, place, index in sorted(scored):
        if index not in pairs and place not in pairs.values():
            pairs[index] = place
    return {index: old[place] for index, place in pairs.items()}


def _unlikeness(before: Lesion, after: Lesion) -> tuple[int, float] | None:
    """Rank the evidence that two lesions are one. A corrected side or place leaves the images or the sizes alike."""
    if before.track == after.track:
        return 0, 0
    if any(
        one.box and other.box and one.is_same_view(other) for one in before.key_images for other in after.key_images
    ):
        return 1, 0
    is_same_size = before.diameter_mm is not None and before.size_mm == after.size_mm
    if (apart := gap(before, after)) is not None:
        return 2, apart + (not is_same_size) / 10
    if before.in_breast != after.in_breast:
        return None
    is_same_side = before.side is after.side or None in (before.side, after.side)
    if is_same_size and (is_same_side or before.clock == after.clock):
        return 3, 0
    is_placed = all(lesion.side and (lesion.clock or lesion.area) for lesion in (before, after))
    return (4, 0) if is_same_side and before.in_breast and not is_placed else None
