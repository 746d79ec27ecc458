"""What was examined, as far as the images' labels and the study's description say. In doubt it is unstated."""

from collections.abc import Sequence
from itertools import takewhile

from cadx.domain.exam import ExamAnswer, sides_in
from cadx.domain.lesion import Side
from cadx.domain.markup import Label, Site
from cadx.domain.order import Order, read_order
from cadx.domain.report import Axilla, Examined, Report

# So many unlabelled images, before the first label or after the last, may be the whole of the other breast.
_UNLABELLED_RUN = 4


def with_coverage(report: Report, answer: ExamAnswer, description: str) -> Report:
    """Fill in the breasts and axillae examined, where the reader has not said. Call it again as labels are read."""
    labels, order = [image.markup.label for image in answer.images], read_order(description)
    inferred = dict.fromkeys([*report.inferred, *(["examined"] if report.examined == "unstated" else [])])
    found = {"examined": _breasts(labels, order), "axillae": _axillae(labels, order)}
    return report.but(**{name: found[name] for name in inferred}, inferred=list(inferred))


def breasts_shown(labels: Sequence[Label]) -> Examined:
    """Say which breasts the labels alone show to have been examined."""
    return _breasts(labels, read_order(""))


def _is_unlabelled(label: Label) -> bool:
    return label.side is None and label.site is not Site.AXILLA and not label.both_sides


def _may_hide_a_side(labels: Sequence[Label]) -> bool:
    return any(len(list(takewhile(_is_unlabelled, end))) >= _UNLABELLED_RUN for end in (labels, reversed(labels)))


def _breasts(labels: Sequence[Label], order: Order) -> Examined:
    own = [label.side for label in labels if label.side and label.site is not Site.AXILLA]
    if len(set(own)) == 2:
        # One image of the breast that was not ordered is likelier a comparison, or a slip, than an exam of it.
        return "unstated" if order.sides and any(own.count(side) == 1 for side in set(Side) - order.sides) else None
    if own:
        if _may_hide_a_side(labels) and order.sides != {own[0]}:
            return None if len(order.sides) == 2 else "unstated"
        return own[0] if own[0] in (order.sides or Side) else "unstated"
    if order.axilla_only or (labels and all(label.site is Site.AXILLA for label in labels)):
        return "neither"
    if not order.sides.issuperset(label.side for label in labels if label.side):
        return "unstated"
    return None if len(order.sides) == 2 else next(iter(order.sides), "unstated")


def _axillae(labels: Sequence[Label], order: Order) -> dict[Side, Axilla]:
    shown = sides_in(labels, Site.AXILLA)
    if order.axilla_only and not any(label.side for label in labels):
        shown = sorted(order.sides)
    # Only where every image says what it shows can an axilla be called not examined.
    is_whole = bool(labels) and all(label.side or label.both_sides for label in labels)
    is_whole = is_whole and all(label.site or label.clock or label.area for label in labels)
    return {side: Axilla.NORMAL if side in shown else Axilla.NOT_EXAMINED for side in Side if side in shown or is_whole}
