"""A finding's three sizes, from the measurements or outlines in its two planes."""

from collections.abc import Sequence

from cadx.domain.lesion import Sizes
from cadx.domain.markup import Measurement, Source
from cadx.domain.sightings import Sighting


def sizes_of(sightings: Sequence[Sighting]) -> tuple[Sizes, Source | None]:
    """The sightings come most telling first. The source is the least trusted of those used."""
    measured = sorted((one for one in sightings if one.lengths), key=lambda one: one.order)
    # Calipers on a Doppler view are mostly of something else, or a repeat.
    lengths = _measured([one for one in measured if not (one.opinion and one.opinion.caveat)] or measured)
    if lengths:
        return sizes_from(lengths)
    outlined = [(one, one.opinion.size_mm) for one in sightings if one.opinion and one.opinion.size_mm]
    if not outlined or min(outlined[0][1]) <= 0:
        return (None, None, None), None
    (first, (width, height)), plane = outlined[0], outlined[0][0].label.plane
    others = ((one, size[0]) for one, size in outlined if plane and one.label.plane not in (None, plane) and size[0])
    second, depth = next(others, (first, None))
    is_readers = first.by_readers_scale or second.by_readers_scale
    return (width, height, depth), Source.READERS_SCALE if is_readers else Source.OUTLINE


def sizes_from(lengths: Sequence[Measurement]) -> tuple[Sizes, Source]:
    """Keeps three lengths, the largest among them. One that nothing confirms never displaces a stated one."""
    if len(stated := [one for one in lengths if one.source is not Source.CALIPERS]) >= 3:
        lengths = stated
    chosen = list(lengths[:3])
    if (largest := max(lengths, key=lambda one: one.mm or 0)) not in chosen:
        chosen[-1] = largest
    first, second, third = [*(round(one.mm or 0, 1) or None for one in chosen), None, None][:3]
    return (first, second, third), max((one.source for one in chosen), key=list(Source).index)


def _measured(sightings: Sequence[Sighting]) -> list[Measurement]:
    planes: list[Sighting] = []
    for sighting in sightings:
        same = next((one for one in planes if _same_plane(one, sighting)), None)
        if same is None:
            planes.append(sighting)
        elif len(sighting.lengths) >= len(same.lengths):
            # Measuring a plane again corrects it.
            planes[planes.index(same)] = sighting
    if not planes:
        return []
    first, *others = sorted(planes, key=lambda one: -len(one.lengths))
    return [*first.lengths, *(_third(first, other) for other in others)]


def _same_plane(one: Sighting, other: Sighting) -> bool:
    if one.label.plane and other.label.plane:
        return one.label.plane is other.label.plane
    # An image is often saved twice, or again with one more caliper.
    mine, theirs = ({length.mm for length in sighting.lengths} for sighting in (one, other))
    return mine <= theirs or theirs <= mine


def _third(first: Sighting, second: Sighting) -> Measurement:
    """Both planes share the lesion's height, so the second adds its most level line, or else its longest."""
    if all(length.ends for length in second.lengths):
        return max(second.lengths, key=_levelness)
    known = {length.mm for length in first.lengths}
    return max(second.lengths, key=lambda length: (length.mm not in known, length.mm))


def _levelness(length: Measurement) -> float:
    (left, top), (right, bottom) = length.ends or ((0, 0), (0, 0))
    return abs(right - left) / (1 + abs(bottom - top))
