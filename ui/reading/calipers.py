"""Carry a reader's caliper into a lesion: as one of its sizes, or from a prior as its earlier size."""

import datetime

from cadx.domain.calibration import BY_READERS_SCALE
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.grouping import contradict
from cadx.domain.lesion import Earlier, KeyImage, Lesion
from cadx.domain.marks import Mark
from cadx.domain.markup import Label
from cadx.ui.reading.links import proposal
from cadx.ui.reading.navigator import Navigator
from cadx.ui.reading.shortcuts import hint
from cadx.ui.reading.viewer.pane import Pane


class Calipers:
    """Remembers where each caliper went, so that using it again corrects that size and adds no other."""

    def __init__(self) -> None:
        # By the caliper's key and the lesion's track.
        self._axes: dict[tuple[str, str], int] = {}
        self._on_priors: dict[tuple[str, datetime.date], dict[str, float]] = {}

    def use(self, navigator: Navigator) -> str:
        pane = navigator.viewer.active
        caliper, calibration = pane.caliper, pane.canvas.calibration
        if caliper is None or pane.image is None or pane.shown is None:
            raise BadInputError(f"This image has no caliper of yours. Measure with {hint('caliper')} first.")
        length = calibration.measure(*caliper.points)
        if length.mm is None:
            advice = "" if calibration.regions else f" One along the ruler and {hint('scale')} set a scale."
            raise BadInputError(f"This caliper has no length in millimetres: {length.reason}.{advice}")
        label, mm = pane.shown.answer.label_of(pane.image.id), round(length.mm, 1)
        label = label if label.side or label.conflicts or label.both_sides else label.but(side=pane.image.side)
        with navigator.moving():
            if pane.is_prior:
                return self._as_earlier(navigator, pane, caliper, mm, label)
            index = _measured(navigator, pane.image.id, caliper, label)
            return self._as_size(navigator, index, caliper, mm, calibration.by_reader)

    def _as_size(self, navigator: Navigator, index: int, caliper: Mark, mm: float, is_scaled: bool) -> str:
        lesion = navigator.draft.report.lesions[index]
        sizes, key = lesion.size_mm, (caliper.key, lesion.track)
        nearest = min(range(len(sizes)), key=lambda axis: abs((sizes[axis] or 0) - mm))
        axis = self._axes.setdefault(key, sizes.index(None) if None in sizes else nearest)
        navigator.draft.edit_lesion(lesion := lesion.sized(axis, mm, by_readers_scale=is_scaled), index)
        replaced = f", with {mm:g} in place of {sizes[axis]:g}" if sizes[axis] not in (None, mm) else ""
        measured = " × ".join(f"{size:g}" for size in lesion.size_mm if size)
        return f"Lesion {index + 1} measures {measured} mm{_whose(lesion.by_readers_scale)}{replaced}."

    def _as_earlier(self, navigator: Navigator, pane: Pane, caliper: Mark, mm: float, label: Label) -> str:
        draft, date = navigator.draft, pane.study.date if pane.study else None
        if (lesion := draft.lesion) is None or (
            navigator.current and navigator.lesion_of(navigator.current) != draft.selected
        ):
            raise BadInputError(f"Accept the finding with {hint('accept')}, or select its lesion, first.")
        if date is None or draft.study.date is None or date >= draft.study.date:
            raise BadInputError("That study is not dated before this one, so it gives no earlier size.")
        _check_side(label, lesion, draft.selected)
        # An earlier size would end the form's offer to link, and with it the lesion's follow-up would stay behind.
        if (proposed := proposal(navigator, lesion)) and proposed[1].date == date:
            lesion = lesion.linked_to(*proposed)
        lengths = self._on_priors.setdefault((lesion.track, date), {})
        same_day = lesion.earlier if lesion.earlier and lesion.earlier.date == date else None
        if same_day is None or same_day.diameter_mm not in lengths.values():
            lengths.clear()
        lengths[caliper.key] = mm
        is_scaled = pane.canvas.calibration.by_reader
        if same_day and mm < max(lengths.values()):
            is_scaled = same_day.by_readers_scale
        category = same_day.category if same_day else None
        earlier = Earlier(date=date, diameter_mm=max(lengths.values()), by_readers_scale=is_scaled, category=category)
        draft.edit_lesion(lesion.but(earlier=earlier))
        unsure = " That image's side is not known: check it." * (label.side is None)
        return f"Lesion {draft.selected + 1} measured {earlier.diameter_mm:g} mm{_whose(is_scaled)} on {date}.{unsure}"


def _whose(is_scaled: bool) -> str:
    return f" {BY_READERS_SCALE}" * is_scaled


def _measured(navigator: Navigator, image: int, caliper: Mark, label: Label) -> int:
    """Give the index of the lesion that the caliper lies on. Where nothing is outlined, that is the selected one."""
    draft = navigator.draft

    def is_under(view: KeyImage) -> bool:
        return view.image == image and (view.box is None or _reach(view.box).holds(caliper.box.centre))

    under = [one for one in navigator.rows if not one.dismissed and any(is_under(v.key_image) for v in one.views)]
    owners = {index for one in under if (index := navigator.lesion_of(one)) is not None}
    owners |= {n for n, one in enumerate(draft.report.lesions) if any(map(is_under, one.key_images))}
    if under and not owners:
        raise BadInputError(f"This caliper is on a finding that is not in the report. {hint('accept')} accepts it.")
    index = owners.pop() if len(owners) == 1 else draft.selected
    if index >= len(draft.report.lesions) or (len(owners) > 1 and index not in owners):
        raise BadInputError("Select the lesion that this caliper measures first.")
    lesion = draft.report.lesions[index]
    _check_side(label, lesion, index)
    if not under and not any(map(is_under, lesion.key_images)):
        own = [v.key_image for one in navigator.rows if navigator.lesion_of(one) == index for v in one.views]
        if any(view.image == image for view in (*own, *lesion.key_images)):
            raise BadInputError(f"This caliper is not on lesion {index + 1}.")
        if contradict(label, Label(clock=lesion.clock, area=lesion.area)):
            raise BadInputError(f"This image is labelled {label.place}, which is not the place of lesion {index + 1}.")
    return index


def _reach(box: Box) -> Box:
    """An outline may fall short of the lesion's edge."""
    return box.grown(box.w / 4, box.h / 4)


def _check_side(label: Label, lesion: Lesion, index: int) -> None:
    if label.side and lesion.side and label.side is not lesion.side:
        raise BadInputError(f"This image is of the {label.side} side, and lesion {index + 1} is on the {lesion.side}.")
