"""The lesions drawn on a clock face for each breast, as the examiner faces the patient."""

import math

from cadx.domain.geometry import Point
from cadx.domain.lesion import Lesion, Side
from cadx.domain.report import Report
from cadx.reports.layout import ACCENT, ALERT, GREY, RULE, Illustration, Outline, Text

SIZE = (640, 480)
EDGE_CM = 10
_RADIUS, _MARKER = 170, 17
# On the left breast, as (hour, share of the radius). The right is its mirror image.
_PLACES = {
    "retroareolar": (0, 0),
    "central": (0, 0),
    "upper outer": (1.5, 0.6),
    "lower outer": (4.5, 0.6),
    "lower inner": (7.5, 0.6),
    "upper inner": (10.5, 0.6),
    "axillary tail": (1.5, 1.15),
    "axilla": (1.75, 1.6),
    "internal mammary": (9.5, 1.4),
    "supraclavicular": (10.7, 1.6),
}


def clock_face(side: Side, report: Report) -> Illustration:
    outlines = [Outline([_at(hour, _RADIUS), _at(hour + 6, _RADIUS)], RULE) for hour in (0, 3)]
    rings = ((_RADIUS, GREY), (_RADIUS / 2, RULE), (10, GREY))
    outlines += [Outline(_circle(_at(0, 0), radius), colour) for radius, colour in rings]
    labels = [(_at(hour, _RADIUS + 22), Text(str(hour), 22, colour=GREY)) for hour in range(1, 13)]
    is_left_out = side not in report.breasts and report.examined != "unstated"
    labels.append(((320, 20), Text(f"{side.title()} breast", 28, bold=True)))
    if is_left_out:
        # An empty face would pass for a normal breast.
        labels.append((_at(0, _RADIUS / 4), Text("not examined", 28, colour=GREY)))
    if any(lesion.in_axilla and lesion.side is side for lesion in report.lesions):
        x, y = _named_place(side, "axilla")
        labels.append(((x, y - 38), Text("axilla", 22, colour=GREY)))
    taken: list[Point] = []
    for number, lesion in enumerate(report.lesions, 1):
        if lesion.side is side and (centre := lesion_centre(lesion)):
            # Lesions at one place sit one under another, so that none hides another.
            while any(math.dist(centre, other) < 2 * _MARKER for other in taken):
                centre = (centre[0], centre[1] + 4)
            taken.append(centre)
            colour = ALERT if lesion.category and lesion.category.suspicious_or_proven else ACCENT
            is_exact = is_placed_exactly(lesion)
            outlines.append(Outline(_circle(centre, _MARKER), colour if is_exact else "white", filled=True))
            outlines.append(Outline(_circle(centre, _MARKER), colour))
            labels.append((centre, Text(str(number), 22, True, "white" if is_exact else colour)))
    return Illustration(SIZE, None, outlines, labels)


def is_placed_exactly(lesion: Lesion) -> bool:
    return lesion.in_breast and lesion.clock is not None and lesion.distance_cm is not None


def lesion_centre(lesion: Lesion) -> Point | None:
    """Give a lesion's place on its face, or None if the report does not say enough to draw it."""
    if lesion.side is None:
        return None
    if not lesion.in_breast:
        station = "axilla" if lesion.in_axilla else lesion.station
        return _named_place(lesion.side, station) if station in _PLACES else None
    if lesion.clock is None and lesion.area is None:
        return None
    hour, share = _PLACES[lesion.area] if lesion.area else (0, 0.5)
    if lesion.distance_cm is not None and (lesion.clock or share):
        share = min(lesion.distance_cm / EDGE_CM, max(share, 1))
    elif lesion.clock:
        share = share or 0.1
    return _at(lesion.clock or (hour if lesion.side is Side.LEFT else -hour), _RADIUS * share)


def _named_place(side: Side, place: str) -> Point:
    hour, share = _PLACES[place]
    return _at(hour if side is Side.LEFT else -hour, _RADIUS * share)


def _at(hour: float, radius: float) -> Point:
    return 320 + radius * math.sin(hour * math.pi / 6), 260 - radius * math.cos(hour * math.pi / 6)


def _circle(centre: Point, radius: float) -> list[Point]:
    turns = [step * math.tau / 64 for step in range(64)]
    return [(centre[0] + radius * math.cos(turn), centre[1] + radius * math.sin(turn)) for turn in turns]
