"""The cells of a table of past reports, as people write them. What is not understood is an error, never a guess."""

import re

from cadx.domain.categories import Category, Management
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import AREAS, BOUNDARIES, Side, quadrant
from cadx.domain.order import read_order
from cadx.domain.report import Indication
from cadx.domain.study import folded

AXILLA = "axillary"
_NOTHING = ("", "n a", "na", "null", "none", "nil", "unknown", "not stated")
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6"}
_CATEGORY = re.compile(
    r"(?:acr |us |bi ?rads ?|br ?|category ?|cat ?)*([0-6]|iv|vi?|i{1,3})(?: 0| ?([abc]))?(?: (.+))?"
)
_MANAGEMENT = {
    Management.BIOPSY: r"tissue diagnosis|biopsy|core|fnac?|bx|excision",
    Management.MORE_IMAGING: r"(more|additional|further) imaging|recall|work ?up|priors?|mammogra\w+|mri",
    Management.TREATMENT: r"treatment|surgery|oncology",
    Management.ROUTINE: r"routine( screening| follow ?up| recall)?|annual screening",
    Management.RECHECK: r"short (interval|term)|recheck|follow ?up",
}
_SHORT_PLACES = {"uoq": "upper outer", "uiq": "upper inner", "loq": "lower outer", "liq": "lower inner"}
_OTHER_PLACES = {"subareolar": "retroareolar", "axilla": AXILLA, AXILLA: AXILLA}
_LARGEST_MM = 500


def is_empty(cell: str) -> bool:
    return folded(cell) in _NOTHING


def read_category(cell: str) -> Category:
    """Read 4B, BI-RADS 4b, IVb or "3 - probably benign". Words after it must be the category's own."""
    found = _CATEGORY.fullmatch(folded(cell[:100]))
    name = found and _ROMAN.get(found[1], found[1]) + (found[2] or "").upper()
    if found and name in list(Category):
        category = Category(str(name))
        if any(one.meaning.startswith(found[3] or "") for one in (category, category.undivided)):
            return category
    raise BadInputError(f'"{cell[:40]}" is not a BI-RADS category. Write one of: {", ".join(Category)}.')


def read_sides(cell: str) -> frozenset[Side]:
    sides = read_order("both" if folded(cell) == "b" else cell[:100]).sides
    if not (sides or is_empty(cell)):
        raise BadInputError(f'The side "{cell[:40]}" is not left, right or both.')
    return sides


def read_indication(cell: str) -> Indication | None:
    short = {"s": Indication.SCREENING, "d": Indication.DIAGNOSTIC}
    indication = short.get(folded(cell)) or read_order(cell[:200]).indication
    if not (indication or is_empty(cell)):
        raise BadInputError(f'The indication "{cell[:40]}" is neither screening nor diagnostic.')
    return indication


def read_management(cell: str) -> Management | None:
    if is_empty(cell):
        return None
    words, said = folded(cell[:200]), []
    # Routine follow-up is neither a recheck nor a recall, so its words are taken out first.
    for management in sorted(_MANAGEMENT, key=lambda one: one is not Management.ROUTINE):
        words, times = re.subn(rf"\b(?:{_MANAGEMENT[management]})\b", "", words)
        said += [management] if times else []
    if len(said) != 1 or re.search(r"\b(no|not|without|declined|refused)\b", words):
        raise BadInputError(f'The management "{cell[:40]}" is not one of: {", ".join(Management)}.')
    return said[0]


def read_place(cell: str, side: Side | None) -> str | None:
    """Give the quadrant or area that a cell names, by its words or by a clock position."""
    if is_empty(cell):
        return None
    words = folded(cell[:200])
    for name, place in ({area: area for area in AREAS} | _SHORT_PLACES | _OTHER_PLACES).items():
        if re.search(rf"\b{name}\b", words):
            return place
    if words in BOUNDARIES:
        return words
    clock = re.match(r"(?:(?:left|right|l|r) )?(\d\d?)(?:$| [03]?0\b| ?(?:o ?clock|oc|h|uhr)\b)", words)
    if not (clock and 1 <= int(clock[1]) <= 12):
        raise BadInputError(f'The place "{cell[:40]}" is neither a clock position, such as 2:00, nor a quadrant.')
    return quadrant(side, int(clock[1]))


def read_size(cell: str, heading: str) -> float | None:
    """Give the largest diameter in millimetres, which is the unit unless the cell or its heading says cm."""
    if is_empty(cell):
        return None
    text, number = re.sub(r",(?!\d{3})", ".", cell.casefold()), r"(?:\d{1,3}(?:\.\d{1,20})?|\.\d{1,20})"
    units = set(re.findall("[mc]m", text)) or {"cm" if "cm" in folded(heading).split() else "mm"}
    if len(units) == 1 and re.fullmatch(rf"{number} ?([mc]m)?( ?[x×*] ?{number} ?([mc]m)?){{0,2}}", text):
        largest = max(map(float, re.findall(number, text))) * (10 if "cm" in units else 1)
        if largest <= _LARGEST_MM:
            return round(largest, 1) or None
    raise BadInputError(f'"{cell[:40]}" is not a size. Write it as 12, 12 x 8 mm or 1.2 cm.')


def read_name(whole: str, last: str, first: str) -> str:
    """Give a name as DICOM spells it. Without a comma, nothing says which word is the family name."""
    parts = [last, first] if last else [part.strip() for part in whole.split(",", 1)]
    return "^".join(parts).rstrip("^")
