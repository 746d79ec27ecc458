"""What a study's description says was ordered. Words are matched whole, without case or accents."""

import re
from dataclasses import dataclass

from cadx.domain.label_words import SPELLINGS
from cadx.domain.lesion import Side
from cadx.domain.report import Indication
from cadx.domain.study import folded

# English, German, French, Spanish, Portuguese, Italian and Dutch. German and Dutch join words, hence the \w*.
_SCREENING = (
    r"\w*screening\w*|screen|scrn|scr|\w*vorsorge\w*|\w*fruherkennung\w*|depistage|cribado|tamizaje|tamizacion|"
    r"rastreio|rastreamento|bevolkingsonderzoek"
)
_DIAGNOSTIC = (
    r"diagnosti\w+|diag|dx|recall|callback|call back|work ?up|follow ?up|symptomatic|lump|palpable|"
    r"abklarung\w*|kurativ\w*|tastbefund"
)
_TARGETED = r"limited|ltd|targeted|focused|gezielt\w*|ciblee?|limitee?|dirigid[ao]|limitad[ao]|mirata|gerichte?"


def _spelt(meaning: str, more: str) -> str:
    """Join the words of the images' labels with those that only an order uses."""
    return "|".join([*" ".join(SPELLINGS[meaning]).lower().replace("-", "_").split(), more]).replace("_", " ")


_BOTH = _spelt("bilateral", r"bilateral\w+|bilateraux|bil|b l|beidseit\w+|beiderseits|beider?|ambos|deux seins")
_SIDES = {
    Side.RIGHT: _spelt("right", "r|re|der|dir|destr[ao]"),
    Side.LEFT: _spelt("left", "l|li|esq|sinistr[ao]"),
}
_AXILLA = _spelt("axilla", r"axillas|axilas|aisselles|achsel\w+|ascell\w+|oksels?")
_BREAST = _spelt("breast", r"\w*mamm\w+|mama\w+|\w*brust\w*|senos|borst\w*|tail")
# A side's word that names no side: rule out, after radiotherapy, re-check, and German and French articles.
_NO_SIDE = (
    r"\b(?:r o\b|post rt\b|re (?=check|scan|ev|ex|bi)|der (?=mamm|brust|link|recht|axill|achsel|beid)|l (?=aiss|are))"
)


@dataclass(frozen=True)
class Order:
    indication: Indication | None
    # Empty where no side is named.
    sides: frozenset[Side]
    targeted: bool
    axilla_only: bool


def read_order(description: str) -> Order:
    words = re.sub(_NO_SIDE, " ", folded(description))

    def says(pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})\b", words) is not None

    # A recall from screening is diagnostic.
    indication = Indication.DIAGNOSTIC if says(_DIAGNOSTIC) else Indication.SCREENING if says(_SCREENING) else None
    sides = frozenset(side for side in Side if says(_SIDES[side]) or says(_BOTH))
    return Order(indication, sides, says(_TARGETED), says(_AXILLA) and not says(_BREAST))
