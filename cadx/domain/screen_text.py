"""Find the label among all the text on a scanner's screen: the banner, the settings and the measurements."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from cadx.domain.geometry import Box
from cadx.domain.label_parser import label_of, merged
from cadx.domain.label_tokens import UNKNOWN, plain, tokens
from cadx.domain.markup import Label, Site

_ACOUSTIC_INDEX = r"\b(?:MI|TI[SBC]?)[ :=<]*\d\.\d"
# A date, a time of day, an ID or an acoustic index.
_BANNER = re.compile(rf"\d[/.-]\d\d?[/.-]\d\d|\d:\d\d:\d\d|\d ?[AP]M\b|\d{{6}}|\b(?:19|20)\d\d\b|{_ACOUSTIC_INDEX}")
_OPERATOR = re.compile(r"\b(?:OP|OPER|OPERATOR|TECH|SONO|SONOGRAPHER|REF|PHYS|BY|DR) ?[:.] ?\w+", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d| ?[AP]M\b)(?: ?[AP]M\b)?", re.IGNORECASE)
# The meanings of a line that says nothing alone, but may beside a side.
_FRAGMENT = re.compile(
    r"\d\d?(?:-\d\d?)?|\d\d? cm|nipple \d\d?"
    r"|(?:\d\d?:\d\d\S*|breast|upper|lower|outer|inner|other|lesion|from_nipple|oclock)(?: (?!maybe).*)?"
)
_SIDE_AND_SITE = re.compile(r"(?:right|left) (?:breast|axilla)|(?:breast|axilla) (?:right|left)")
# A banner lies in this share of the screen, from the top.
_BANNER_DEPTH = 0.12


@dataclass(frozen=True)
class TextLine:
    text: str
    box: Box

    @cached_property
    def meanings(self) -> list[str]:
        return tokens(_OPERATOR.sub(" OPERATOR ", _TIME_OF_DAY.sub(" ? ", self.text)))

    @cached_property
    def label(self) -> Label:
        return label_of(self.meanings)

    def shares_a_row(self, other: Box) -> bool:
        return abs(self.box.centre[1] - other.centre[1]) < max(self.box.h, other.h) / 2


def label_on_screen(lines: Sequence[TextLine], height: int, names: Collection[str] = ()) -> Label:
    """Read the label. `names` are the words of the names in the header, which a banner may show."""
    # The Breast of a clinic's name is still a label's word.
    names = {plain(name) for name in names if len(name) > 1 and tokens(name) in ([UNKNOWN], ["right"], ["left"])}
    in_banner = _banner(lines, height, names)
    usable = [line for line in lines if _is_surely_label(line) or (line not in in_banner and _may_be_label(line))]
    usable = [line for line in usable if not _on_a_ruler(line, lines)]
    parts = [_label_of_block(block) for block in _blocks(usable)]
    parts += [line.label for line in usable if line.label.side or line.label.both_sides]
    label = merged(parts)
    if (label.side or label.both_sides) and not (
        label.area or label.site is Site.AXILLA or any(p.clock for p in parts)
    ):
        # The hour was typed apart from the side. At the top or the foot it could be the time of day.
        apart = [
            label_of(line.meanings, beside_a_label=True)
            for line in usable
            if _BANNER_DEPTH < line.box.y / height < 1 - _BANNER_DEPTH / 2
            or any(o.label.side and o.shares_a_row(line.box) for o in usable)
        ]
        label = merged([label, *(part for part in apart if part.clock)])
    rights, lefts = ([line for line in usable if line.text == letter] for letter in "RL")
    split = any(right.shares_a_row(left.box) for right in rights for left in lefts)
    return label.but(side=None, both_sides=True) if split else label


def _label_of_block(block: Sequence[TextLine]) -> Label:
    meanings = [meaning for line in block for meaning in line.meanings]
    label = label_of(meanings)
    if label.clock or label.area or label.site is Site.AXILLA or any(line.label.side for line in block):
        return label
    # A preset called Breast beside a lone letter, or beside an icon that looks like one.
    return label_of([meaning for meaning in meanings if not meaning.startswith("maybe_")])


def _on_a_ruler(line: TextLine, lines: Sequence[TextLine]) -> bool:
    column = [other for other in lines if abs(other.box.centre[0] - line.box.centre[0]) < line.box.h]
    numbers = [other for other in column if re.fullmatch(r"\W*[\d.]+\W*", other.text)]
    return line in numbers and len(numbers) > 1


def _is_surely_label(line: TextLine) -> bool:
    """Tell whether a line says too much to be a name, such as LINKS BREAST CLINIC, or a time."""
    if re.search(_ACOUSTIC_INDEX, plain(line.text)):
        return False
    label = line.label
    where = label.clock or label.area or (label.site and UNKNOWN not in line.meanings)
    return sum(map(bool, (label.side or label.both_sides, where, label.distance_cm is not None, label.plane))) > 1


def _may_be_label(line: TextLine) -> bool:
    """Tell whether a line could be part of a label: it has no strange word, or says more than a name could."""
    label = line.label
    strange = line.meanings.count(UNKNOWN)
    if label.clock or label.distance_cm is not None or ("lesion" in line.meanings and label.side):
        return True
    if strange:
        return bool(label.site) and (strange == 1 or bool(_SIDE_AND_SITE.search(" ".join(line.meanings))))
    return label != Label() or line.text in ("R", "L") or bool(_FRAGMENT.fullmatch(" ".join(line.meanings)))


def _is_name(line: TextLine, names: Collection[str]) -> bool:
    words = re.findall(r"[^\W\d_]+", plain(line.text))
    return bool(words) and all(word in names for word in words) and not line.label.clock


def _banner(lines: Sequence[TextLine], height: int, names: Collection[str]) -> list[TextLine]:
    """List the lines that are in a row with a date, an ID or a name, or are near the top among them."""
    at_top = [line for line in lines if line.box.centre[1] < _BANNER_DEPTH * height]
    certain = [line for line in lines if _BANNER.search(plain(line.text)) or _is_name(line, names)]
    wordy = [line for line in at_top if line.meanings.count(UNKNOWN) > 1]
    beside = [line for line in lines if any(other.shares_a_row(line.box) for other in certain + wordy)]
    return beside + [
        line for line in at_top if any(abs(line.box.y - other.box.y) < 3 * line.box.h for other in certain)
    ]


def _blocks(lines: Sequence[TextLine]) -> list[list[TextLine]]:
    """Gather the lines that stand together, each block in reading order."""
    blocks: list[list[TextLine]] = []
    for line in lines:
        near = [block for block in blocks if any(_together(line, other) for other in block)]
        blocks = [*(block for block in blocks if block not in near), [line, *(one for b in near for one in b)]]
    return [
        sorted(block, key=lambda line: (min(o.box.y for o in block if o.shares_a_row(line.box)), line.box.x))
        for block in blocks
    ]


def _together(one: TextLine, other: TextLine) -> bool:
    size = max(one.box.h, other.box.h)
    # A depth, or a number on the ruler, may lie in a label's row.
    bare = any(re.fullmatch(r"[\d.]+(?: cm)?", " ".join(line.meanings)) for line in (one, other))
    across = (3 if bare else 8) * size if one.shares_a_row(other.box) else 0 if bare else size
    first = min(one, other, key=lambda line: line.box.x if one.shares_a_row(other.box) else line.box.y)
    if first.meanings[1:] == ["cm"] and "from_nipple" not in one.meanings + other.meanings:
        return False
    alike = min(one.box.h, other.box.h) > 0.6 * size
    return alike and one.box.grown(across, 1.6 * size).overlap(other.box).area > 0
