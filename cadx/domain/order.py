"""What a study's description says was ordered. Words are matched whole, without case or accents."""

import re
from dataclasses import dataclass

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
_BOTH = (
    r"bilateral\w*|bilaterau?x|bilat|bil|both|beidseit\w+|beiderseits|beider?|bds|ambas|ambos|deux seins|"
    r"beiderzijds"
)
_SIDES = {
    Side.RIGHT: r"right|rt|r|rechts|rechte[nrs]?|re|droite?|derech[ao]|der|direit[ao]|dir|destr[ao]",
    Side.LEFT: r"left|lt|l|links|linke[nrs]?|li|gauche|izquierd[ao]|izq|esquerd[ao]|esq|sinistr[ao]",
}
_AXILLA = r"axill\w+|axilas?|axilar\w*|aisselles?|achsel\w*|ascell\w+|oksels?"
_BREAST = r"breasts?|\w*mamm\w+|mama\w*|\w*brust\w*|seins?|senos?|borst\w*"


@dataclass(frozen=True)
class Order:
    indication: Indication | None
    # Empty where no side is named.
    sides: frozenset[Side]
    targeted: bool
    axilla_only: bool


def read_order(description: str) -> Order:
    # R/O is "rule out", "der" is a German article, and in English "re" is "regarding".
    words = re.sub(r"\br o\b|\bder (?=\w)|\bre (?=\w)", " ", folded(description))

    def says(pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})\b", words) is not None

    # A recall from screening is diagnostic.
    indication = Indication.DIAGNOSTIC if says(_DIAGNOSTIC) else Indication.SCREENING if says(_SCREENING) else None
    sides = frozenset(side for side in Side if says(_SIDES[side]) or says(_BOTH))
    return Order(indication, sides, says(_TARGETED), says(_AXILLA) and not says(_BREAST))
