"""Read the place from one phrase, such as RT BREAST 10:00 3 CM FN RAD. What is in doubt is left out."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from cadx.domain.label_tokens import UNKNOWN, tokens
from cadx.domain.lesion import AREAS, Side
from cadx.domain.markup import Label, Plane, Site

T = TypeVar("T")

_FARTHEST_CM = 20
_HOUR = r"(1[0-2]|0?[1-9])"
_TIME = rf"{_HOUR}(?::(?:00|15|30|45)|\.[03]0)"
_UNTIL = r"(?:-\d\d?(?::\d\d)?)?"
_NUMBER = r"(\d{1,3}(?:\.\d\d?)?)"
_AREA = "|".join(area.replace(" ", "_") for area in AREAS)
_PLANE = "|".join(Plane)
_SIDE = "(?:maybe_)?(?:right|left)"
_NO_UNIT = r"(?! (?:cm|mm|cm_from_nipple) | from_nipple (?!\d))"

# Each pattern is searched for in the meanings, joined and surrounded by spaces.
_SURE_CLOCK = rf" (?:{_TIME}|{_HOUR}){_UNTIL} oclock(?= )"
_TIME_CLOCK = rf" {_TIME}{_UNTIL}{_NO_UNIT}(?= )"
_BARE_CLOCK = rf" (?:{_SIDE}|breast|{_AREA})(?: other)? {_HOUR}(?:[03]0)?{_UNTIL}{_NO_UNIT}(?= )"
_SURE_DISTANCES = (
    rf" {_NUMBER} (?:(cm|mm) (?:from_nipple|nipple)|cm_from_nipple)(?= )",
    rf" (?:from_nipple|nipple \+|cm_from_nipple)(?: \+)? {_NUMBER}(?: (cm|mm))?(?= )(?! oclock)",
    rf" {_NUMBER}() from_nipple(?= )",
)
_BARE_DISTANCES = (
    rf"(?<!breast)(?<!right)(?<!left) nipple {_NUMBER}(?: (cm|mm))?(?= )(?! oclock)",
    rf"(?:\d|oclock) \+ {_NUMBER}(?: (cm))?(?= )",
    # A size has finer decimals, or stands beside the lesion's name or another size.
    rf"(?<!lesion)(?<!{UNKNOWN}) (\d\d?(?:\.[05])?) (cm)(?= )(?! lesion| {UNKNOWN} \d)",
)
_PLACE = rf"(?:axilla|{_AREA}|(?:{_TIME}|{_HOUR}){_UNTIL} oclock|{_HOUR}:[03]0{_UNTIL}|upper|lower|outer|inner|nipple)"
# L12-5 and R15 are a probe and a setting, so a letter and a number need more to be a side.
_MAYBE_SIDES = (
    rf"^(?: other| lesion| (?:{_PLANE}))* maybe_(\w+) (?:{_PLACE}|{_PLANE}|\S+ (?:cm )?(?:cm_)?from_nipple) ",
    rf"^ maybe_(\w+) {_HOUR}{_UNTIL} (?:{_PLACE}|{_PLANE}|\S+ (?:cm )?(?:cm_)?from_nipple|nipple|\d cm) ",
    rf"^ maybe_(\w+) (?:{'|'.join(f'{hour}-{hour % 12 + 1}' for hour in range(1, 13))}) $",
    rf"(?:(?<!\d)(?<!{UNKNOWN})|(?<=:\d\d)) maybe_(\w+) (?:breast|axilla) ",
    rf" (?:breast|axilla) maybe_(\w+) (?:$|{_PLACE} |{_PLANE} |lesion |other |{UNKNOWN} $|{_HOUR} \d)",
    rf"^ (?:{_AREA}) maybe_(\w+) $",
)


def only(values: Iterable[T | None]) -> T | None:
    """The one value that is named, or None if there are none or several."""
    named = set(values) - {None}
    return named.pop() if len(named) == 1 else None


def parse_label(text: str) -> Label:
    """Read a description or a comment, which is known to be about the image."""
    return label_of(tokens(text))


def label_of(meanings: Sequence[str], beside_a_label: bool = False) -> Label:
    """Read a phrase. A bare time or length counts only with a side or place, in the phrase or `beside_a_label`."""
    phrase = _with_quadrants(f" {' '.join(meanings)} ")
    words = phrase.split()
    sides = {Side(word) for word in words if word in tuple(Side)} or {
        Side(match[1]) for pattern in _MAYBE_SIDES for match in re.finditer(pattern, phrase)
    }
    if sides and re.search(r"right (?:\+ )?maybe_left |left (?:\+ )?maybe_right ", phrase):
        sides = set(Side)
    area: Any = only(word.replace("_", " ") for word in words if word.replace("_", " ") in AREAS)
    plane = only(Plane(word) for word in words if word in tuple(Plane))
    distances, rest = _distances(phrase, _SURE_DISTANCES)
    hours = _hours(rest, _SURE_CLOCK)
    placed = bool(beside_a_label or sides or area or plane or distances or hours)
    if placed:
        hours += _hours(rest, _TIME_CLOCK)
        hours = hours or _hours(rest, _BARE_CLOCK) * bool(sides or area or distances) * ("axilla" not in words)
    if sides or hours or area:
        distances = distances or _distances(phrase, _BARE_DISTANCES)[0]
    in_breast = hours or area or (placed and "breast" in words)
    # With a clock position, "axilla" says which way the probe points.
    site = Site.AXILLA if "axilla" in words and not hours else Site.BREAST if in_breast else None
    return Label(
        side=only(sides),
        both_sides=len(sides) > 1,
        site=site,
        clock=only(hours),
        area=area,
        distance_cm=only(distances),
        plane=plane,
    )


def _with_quadrants(phrase: str) -> str:
    phrase = re.sub(r" (upper|lower) (outer|inner)(?= )", r" \1_\2", phrase)
    return re.sub(r" (outer|inner) (upper|lower)(?= )", r" \2_\1", phrase)


def _hours(phrase: str, pattern: str) -> list[int]:
    return [int(match[1] or match[2]) for match in re.finditer(pattern, phrase)]


def _distances(phrase: str, patterns: Sequence[str]) -> tuple[list[float], str]:
    """Give the distances by the first pattern that finds any, and the phrase without them."""
    for pattern in patterns:
        if found := re.findall(pattern, phrase):
            centimetres = [float(number) / (10 if unit == "mm" else 1) for number, unit in found]
            return [cm for cm in centimetres if cm <= _FARTHEST_CM], re.sub(pattern, " distance", phrase)
    return [], phrase


def merged(labels: Sequence[Label]) -> Label:
    """Put the parts of one image's label together. A field on which they differ is left out."""
    sides = {label.side for label in labels} - {None}
    both = len(sides) > 1 or any(label.both_sides for label in labels)
    fields = {
        name: only(getattr(label, name) for label in labels) for name in ("clock", "area", "distance_cm", "plane")
    }
    sites = {label.site for label in labels}
    site = Site.AXILLA if Site.AXILLA in sites and not fields["clock"] else Site.BREAST if sites - {None} else None
    return Label.parse({**fields, "side": None if both else only(sides), "both_sides": both, "site": site})
