"""Which burned-in text is surely a clinical label. Everything else is erased."""

import re
import unicodedata

_NUMBER = r"\d{1,3}(?:[.,]\d{1,3})?"
_HOUR = r"(?:1[0-2]|0?[1-9])"
# One of these makes a line a label: a side, a place in the breast, a clock position or a measurement.
_SURE = (
    r"RIGHT|LEFT|RT|LT|BREASTS?|AXILLA(?:RY)?|NIPPLE|(?:RETRO|SUB|PERI)?AREOLAR?|[UL][OI]Q"
    r"|(?:ANTI-?|A)RAD(?:IAL)?|RADIAL|TRANSVERSE|SAGITTAL|LYMPH(?: ?NODES?)?"
    r"|MAMA|MAMMA|MAMMELLA|DIREITA|ESQUERDA|DERECHA|IZQUIERDA|RECHTS|LINKS"
    r"|DROITE?|GAUCHE|DESTRA|SINISTRA|AXILA|Q[SI][EILM]"
    rf"|{_HOUR}(?:[:.][03]0)? ?(?:[O0] ?['’]? ?CLOCK|O['’]?C|UHR|H)|{_HOUR}:[03]0"
    rf"|(?:N ?\+? ?)?(?:{_NUMBER} ?[X×*] ?){{0,2}}{_NUMBER} ?(?:[CM]M[23]?|ML)(?: ?FN)?"
)
# These can also be a name, initials or part of a number, so they count only beside one of the above.
_DOUBTFUL = (
    r"LONG|TRANS|TRV|SAG|RAD|AR|FN|CFN|FROM|UPPER|LOWER|INNER|OUTER|MEDIAL|LATERAL|QUADRANT|TAIL|MASS|CYST|LESION|NODE"
    r"|PALP|PALPABLE|AREA|OF|CONCERN|SCAR|DUCT|DIST|DISTANCE|DEPTH|DIAM|VOL|SEIN|DIR|ESQ|D[1-9]?|[RLWHX]|[1-9]"
)
_TOKEN = re.compile(rf"(?:(?P<sure>{_SURE})|{_DOUBTFUL})(?![A-Z0-9])|(?P<glued>RT|LT|RIGHT|LEFT)(?=BREAST|AXILLA|\d)")
_BETWEEN = re.compile(r"[ +*×=:,.|()_#@-]*")


def is_clinical_label(line: str) -> bool:
    line = unicodedata.normalize("NFKC", line).upper()
    position, sure, digits = 0, False, 0
    while (gap := _BETWEEN.match(line, position)) and gap.end() < len(line):
        token = _TOKEN.match(line, gap.end())
        if not token:
            return False
        position, sure = token.end(), sure or bool(token["sure"] or token["glued"])
        digits += token[0].isdigit()
    # Lone digits number a lesion or a caliper. More of them could spell a date.
    return sure and digits <= 2
