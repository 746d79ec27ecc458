"""Split and merge findings, and keep the report's lesions in step with them."""

from cadx.domain import exam
from cadx.domain.categories import most_urgent
from cadx.domain.errors import BadInputError
from cadx.domain.exam import Finding, Origin
from cadx.domain.lesion import Lesion
from cadx.domain.report import Report
from cadx.ui.reading.navigator import Navigator

_PLACE = ("side", "clock", "area", "distance_cm")


def split(navigator: Navigator) -> str:
    """Make the view on screen a finding of its own."""
    finding, seen, annotations = navigator.current, navigator.view, navigator.annotations
    here = [view for view in finding.views if view.image == seen.image] if finding and seen else []
    if not (finding and seen and here):
        raise BadInputError("Show the view that does not belong to its finding, then split.")
    view = next((one for one in here if one.key_image.is_same_view(seen)), here[0])
    rest = [other for other in finding.views if other != view]
    if not any(other.origin is not Origin.LABEL for other in rest):
        raise BadInputError("This is the finding's only view with a lesion in it.")

    def follow() -> None:
        parts = [annotations.answer.finding_at(one.key_image) for one in (view, rest[0])]
        if (own := parts[0]) and (others := parts[1]):
            with navigator.moving():
                navigator.draft.edit(after_split(navigator.draft.report, finding, own, others))
                # A merge that follows then takes the split back.
                navigator.show(others)
                navigator.show(own)

    annotations.regroup(exam.split(annotations.answer.groups, finding, [view]), "the split", follow)
    return f"Image {navigator.number_of(view.image)} is now a finding of its own."


def merge(navigator: Navigator) -> str:
    """Make one finding of the one on screen and the one shown before it."""
    one, other, annotations = navigator.before, navigator.current, navigator.annotations
    if not (one and other):
        raise BadInputError("Show one finding, then the other, then merge.")
    if one.dismissed or other.dismissed:
        raise BadInputError("One of the two is dismissed. Restore it first.")
    indices = [index for finding in (one, other) if (index := navigator.lesion_of(finding)) is not None]
    lesions = [navigator.draft.report.lesions[index] for index in indices]
    if len({one.label.side, other.label.side, *(lesion.side for lesion in lesions)} - {None}) > 1:
        raise BadInputError("These two findings are on different sides, so they were not merged.")
    if len({lesion.kind for lesion in lesions}) > 1 or len({one.track for one in lesions if one.earlier}) > 1:
        raise BadInputError("The report has these as two different lesions. Remove one first.")

    def follow() -> None:
        if whole := annotations.answer.finding_at(other.views[0].key_image):
            with navigator.moving():
                navigator.draft.edit(after_merge(navigator.draft.report, (one, other), whole))
                navigator.show(whole)

    annotations.regroup(exam.merged(annotations.answer.groups, one, other), "the merge", follow)
    check = " Check the lesion's description and category." * bool(lesions)
    return f"{navigator.name_of(one)} and {navigator.name_of(other)} are now one finding.{check}"


def after_split(report: Report, whole: Finding, part: Finding, rest: Finding) -> Report:
    """The lesion stays with the part that has its first key image, or the rest, and loses what came from the other."""
    if (index := whole.lesion_in(report)) is None:
        return report
    kept, lost = (rest, part) if rest.lesion_in(report) == index else (part, rest)
    lesion = report.lesions[index]
    lesion = lesion.but(key_images=[view for view in lesion.key_images if not lost.shows(view)])
    if all(getattr(lesion, name) == getattr(whole.label, name) for name in _PLACE) and kept.label.side:
        lesion = lesion.but(clock=None, area=None, distance_cm=None) if kept.label.clock or kept.label.area else lesion
    return report.with_lesion(index, kept.accepted_into(lesion))


def after_merge(report: Report, parts: tuple[Finding, Finding], whole: Finding) -> Report:
    """Two lesions become one. A reassuring category never spreads to a part that the reader has not given it."""
    indices = sorted({index for part in parts if (index := part.lesion_in(report)) is not None})
    if not indices:
        return report
    lesions = [report.lesions[index] for index in indices]
    lesion = _joined(*lesions) if len(lesions) > 1 else lesions[0]
    is_doubted = any(part.is_suspicious and part.lesion_in(report) is None for part in parts)
    if lesion.category and lesion.category.reassuring and (is_doubted or not all(one.category for one in lesions)):
        lesion = lesion.but(category=None, management=None)
    for index in indices[1:]:
        report = report.without_lesion(index)
    return report.with_lesion(indices[0], whole.accepted_into(lesion))


def _joined(one: Lesion, other: Lesion) -> Lesion:
    """The more urgent lesion, with what only the other has. Their descriptions are not mixed."""
    if other.category and most_urgent(filter(None, [one.category, other.category])) is not one.category:
        one, other = other, one
    linked = other if other.earlier else one
    place = one if one.clock or one.area else other
    own_sizes = [lesion for lesion in (one, other) if lesion.diameter_mm and "size" not in lesion.accepted]
    sized = max(own_sizes, key=lambda lesion: lesion.diameter_mm or 0, default=one)
    return one.but(
        track=linked.track,
        earlier=linked.earlier,
        **{name: getattr(place, name) for name in _PLACE} | {"side": one.side or other.side},
        size_mm=sized.size_mm,
        scaled_axes=sized.scaled_axes,
        accepted=[name for name in one.accepted if name != "size" or not own_sizes],
        key_images=[*one.key_images, *other.key_images],
        note=" ".join(dict.fromkeys(filter(None, [one.note, other.note]))),
    )
