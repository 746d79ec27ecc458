"""Which of a patient's lesions a laboratory's row is of. Where two answers fit, a person chooses."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from cadx.domain.categories import NEGATIVE_OR_BENIGN
from cadx.domain.clinic.lab_patients import Chart, Reported
from cadx.domain.clinic.lab_rows import Specimen
from cadx.domain.dates import add_months

_LOOK_BACK_MONTHS = 24
# A biopsy may belong to an exam that is this much older and has no signed report yet.
_UNSIGNED_MONTHS = 6
NO_LESION = ""


class Placed(NamedTuple):
    # With a doubt, this is a proposal, or None if there is none.
    track: str | None
    doubt: str = ""


def which_lesion(specimen: Specimen, chart: Chart) -> Placed:
    day = specimen.date or date.max
    since = add_months(specimen.date, -_LOOK_BACK_MONTHS) if specimen.date else date.min
    reported = [one for one in chart.lesions if one.date <= day and (one.date >= since or one.lesion.needs_tissue)]
    if chart.has_blocked_study:
        return Placed(None, "One of her studies is blocked, since its patient is in doubt. Settle that first.")
    named = [one for one in reported if one.accession and one.accession == specimen.row["accession"]]
    if specimen.row["lesion"]:
        return _by_number(specimen, named or reported)
    fitting = _fitting(specimen, named) or _fitting(specimen, reported)
    is_unsigned = any(one <= day <= add_months(one, _UNSIGNED_MONTHS) for one in chart.unsigned)
    awaiting = [one for one in fitting if chart.awaits_tissue(one.lesion.track)]
    if is_unsigned and not awaiting:
        return Placed(None, "Her exam has no signed report yet.")
    if not any(one.lesion.needs_tissue or one.lesion.category not in NEGATIVE_OR_BENIGN for one in fitting):
        return _without_lesion(specimen, chart)
    if len(fitting) > 1:
        proposed = awaiting[0].lesion.track if len(awaiting) == 1 else None
        return Placed(proposed, f"It could be any of {len(fitting)} lesions.")
    lesion = fitting[0].lesion
    if not (lesion.side and (specimen.side or named)):
        return Placed(lesion.track, "The row names no side." if lesion.side else "Her report names no side.")
    return Placed(lesion.track)


def _fitting(specimen: Specimen, reported: Sequence[Reported]) -> list[Reported]:
    """Keep the lesions, each as last reported, that are where the tissue was taken."""
    return [
        one
        for one in {one.lesion.track: one for one in reported}.values()
        if (specimen.side is None or one.lesion.side in (None, specimen.side))
        and one.lesion.in_breast != specimen.is_node
        and not specimen.lies_elsewhere(one.lesion.place)
    ]


def _by_number(specimen: Specimen, reported: Sequence[Reported]) -> Placed:
    number = specimen.row["lesion"].removesuffix(".0")
    numbered = [one for one in reported if str(one.lesion.number) == number]
    if len({one.lesion.track for one in numbered}) == 1:
        lesion = numbered[-1].lesion
        is_in_place = not (specimen.is_node and lesion.in_breast) and not specimen.lies_elsewhere(lesion.place)
        if specimen.side in (None, lesion.side) and is_in_place:
            return Placed(lesion.track)
    return Placed(None, f'"{number[:20]}" is not the number of exactly one of her lesions in that place.')


def _without_lesion(specimen: Specimen, chart: Chart) -> Placed:
    """File a row under no lesion, unless a lesion that awaits tissue hints at a slip in its side, place or date."""
    for one in chart.latest:
        if not chart.awaits_tissue(one.lesion.track):
            continue
        if specimen.date is None or one.date <= specimen.date:
            return Placed(NO_LESION, f"It is not from where her biopsy was advised: {one}.")
        if one.date <= add_months(specimen.date, 12):
            return Placed(NO_LESION, f"It is dated before her biopsy was advised: {one}.")
    return Placed(NO_LESION, "" if specimen.side else "The row names no side.")
