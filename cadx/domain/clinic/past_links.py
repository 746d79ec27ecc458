"""Follow a lesion from one past report to the next. A table does not say which of its lesions are one."""

from collections.abc import Iterable, Sequence
from datetime import date

from cadx.domain.categories import Category
from cadx.domain.clinic.episodes import WORK_UP_DAYS
from cadx.domain.clinic.outcomes import LesionRow
from cadx.domain.dates import add_months
from cadx.domain.lesion import RECHECK_MONTHS, new_uuid

# A lesion is still watched for half a year after its last recheck was due.
_WATCHED_MONTHS = RECHECK_MONTHS[-1] + 6


def with_tracks(day: date, lesions: Sequence[LesionRow], seen: Iterable[tuple[date, LesionRow]]) -> list[LesionRow]:
    """Give each lesion a track: that of her other past reports, where just one of their lesions can be it."""
    nearest = {row.track: (when, row) for when, row in sorted(seen, key=lambda one: -abs(one[0] - day))}
    fitting = [[track for track, one in nearest.items() if _is_one_lesion(one, (day, lesion))] for lesion in lesions]
    claimed = [track for tracks in fitting for track in tracks]
    return [
        lesion._replace(track=tracks[0] if len(tracks) == 1 == claimed.count(tracks[0]) else new_uuid())
        for lesion, tracks in zip(lesions, fitting, strict=True)
    ]


def _is_one_lesion(*sightings: tuple[date, LesionRow]) -> bool:
    (then, earlier), (day, later) = sorted(sightings, key=lambda one: one[0])
    if earlier.side is None or earlier.side != later.side or earlier.kind != later.kind:
        return False
    if earlier.place and later.place and earlier.place != later.place:
        return False
    if earlier.category == Category.PROBABLY_BENIGN or earlier.recheck_on:
        return day <= add_months(then, _WATCHED_MONTHS)
    asked = earlier.needs_tissue or earlier.category == Category.INCOMPLETE
    return asked and (day - then).days <= WORK_UP_DAYS
