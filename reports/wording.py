"""The small parts of a report's sentences."""

import math
import re
from collections.abc import Iterable

from cadx.domain.calibration import BY_READERS_SCALE
from cadx.domain.categories import Category
from cadx.domain.lesion import Lesion

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CHAINS = {"internal mammary": "internal mammary chain", "supraclavicular": "supraclavicular fossa"}


def place_phrase(lesion: Lesion) -> str:
    """Put a place in words, such as "right breast at 10 o'clock (upper outer quadrant), 3 cm from the nipple"."""
    if not lesion.in_breast:
        return _station_phrase(lesion)
    phrase = f"{lesion.side} breast" if lesion.side else "breast (side not stated)"
    is_quadrant = lesion.area is not None and lesion.area.startswith(("upper", "lower"))
    if lesion.area == "axillary tail":
        phrase = f"axillary tail of the {phrase}"
    elif lesion.area and not is_quadrant:
        phrase = f"{lesion.area} {phrase}"
    elif lesion.area and not lesion.clock:
        phrase = f"{lesion.area} quadrant of the {phrase}"
    if lesion.clock:
        phrase += f" at {lesion.clock} o'clock"
        if (is_quadrant or not lesion.area) and lesion.quadrant and lesion.clock % 3:
            phrase += f" ({lesion.quadrant} quadrant)"
    if lesion.distance_cm is not None:
        phrase += f", {round(lesion.distance_cm, 1):g} cm from the nipple"
    return phrase


def _station_phrase(lesion: Lesion) -> str:
    station = lesion.station or ""
    region = "axilla" if lesion.in_axilla else _CHAINS.get(station, f"{station} region" if station else "side")
    level = station.removeprefix("axillary").strip() if lesion.in_axilla else ""
    phrase = f"{lesion.side} {region}" if lesion.side else f"{region} (side not stated)" if station else "area examined"
    return f"{phrase} at {level}" if level else phrase


def short_name(number: int, lesion: Lesion) -> str:
    """Name a lesion, as in "Lesion 2 (left, 2 o'clock)"."""
    where = (f"{lesion.clock} o'clock" if lesion.clock else lesion.area) if lesion.in_breast else lesion.station
    place = ", ".join(filter(None, [lesion.side, where]))
    return f"Lesion {number} ({place})" if place else f"Lesion {number}"


def size_phrase(lesion: Lesion) -> str:
    sizes = " × ".join(str(whole_mm(size)) for size in lesion.size_mm if size)
    return sizes and f"{sizes} mm" + f" {BY_READERS_SCALE}" * lesion.by_readers_scale


def category_phrase(category: Category) -> str:
    return f"BI-RADS {category}, {category.meaning}"


def whole_mm(millimetres: float) -> int:
    """Round a length half up, and never to nothing."""
    return max(1, math.floor(millimetres + 0.5))


def counted(count: int) -> str:
    return _NUMBERS[count - 1] if count <= len(_NUMBERS) else str(count)


def listed(words: Iterable[str], last_word: str = "and") -> str:
    *first, last = words
    return f"{', '.join(first)} {last_word} {last}" if first else last


def with_article(words: str) -> str:
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def ended(text: str) -> str:
    """End a reader's own text with a full stop if it has none, since more may follow it."""
    text = text.strip()
    return f"{text}." if text and text[-1].isalnum() else text


def joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def sentences(text: str) -> list[str]:
    return [words for words in re.split(r"(?<=[.!?])\s+|\n+", text.strip()) if words]
