"""Find the lengths that a scanner prints for its calipers, among its depths, volumes and velocities."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cadx.domain.label_parser import parse_label
from cadx.domain.label_tokens import plain
from cadx.domain.screen_text import TextLine

_NUMBER = r"\d{1,3}(?:\.\d{1,3})?"
_LENGTHS = re.compile(
    rf"(?<![\d.:?~])((?:{_NUMBER} ?(?:[CM]M ?)?[X×*] ?){{0,2}}{_NUMBER}) ?([CM]M)(?![A-WYZ^]|[23](?![\d. ])| ?/ ?S)"
)
_CALIPER_NAME = re.compile(
    r"(?:[+×*]|\b(?:X|D ?\d|\d ?[DL]|[LWH]\d?|AP|DIST\w*(?: ?[A-D\d])?|DIAM\w*|LENGTH|WIDTH|HEIGHT|SIZE"
    r"|LANGE|BREITE|HOHE|ABSTAND))[ :=.]*$"
)
_OTHER_NAME = re.compile(
    r"\b(?:DEPTH|TIEFE|PROF\w*|FOC\w*|FOK\w*|SVD?|GATE|VOL\w*|AREA|CIRC\w*|C|PERI\w*|UMFANG|SKIN\w*|HAUT\w*"
    r"|R|ZOOM)[ :=.+]*$"
)
_LONGEST_MM = 200


class PrintedLength(NamedTuple):
    mm: float
    # It could not be a depth setting. A length that is not sure counts only where calipers agree with it.
    sure: bool


def printed_lengths(lines: Sequence[TextLine]) -> list[PrintedLength]:
    """List the lengths in reading order."""
    found = []
    for line in sorted(lines, key=lambda one: (min(o.box.y for o in lines if o.shares_a_row(one.box)), one.box.x)):
        text, start = _repaired(line.text), 0
        for match in _LENGTHS.finditer(text):
            name, start = text[start : match.start()], match.end()
            name = name if name or match.start() else _name_before(line, lines)
            numbers, scale = re.findall(_NUMBER, match[1]), 10 if match[2] == "CM" else 1
            millimetres = [round(float(number) * scale, 2) for number in numbers]
            distance = (line.label if match.start() else parse_label(f"{name} {text}")).distance_cm
            if _OTHER_NAME.search(name) or (distance and millimetres == [round(10 * distance, 2)]):
                continue
            # A depth is set in steps of a millimetre at the finest, and most often of five.
            finer = any(mm % 1 for mm in millimetres) or bool(re.search(r"\.\d\d" if scale == 10 else r"\.", match[1]))
            could_be_depth = millimetres[0] >= 20 and millimetres[0] % 5 == 0
            sure = len(numbers) > 1 or bool(_CALIPER_NAME.search(name)) or (finer and not could_be_depth)
            found += [PrintedLength(mm, sure) for mm in millimetres if 0 < mm <= _LONGEST_MM]
    return found


def _repaired(text: str) -> str:
    text = re.sub(r"(?<=\d) ?[.,] ?(?=\d)", ".", plain(text))
    text = re.sub(r"(?<![A-Z])O(?=\.\d)|(?<=\d\.)O|(?<=\.\d)O", "0", text)
    text = re.sub(r"(?<=\d)[ .]*M ?M\b", " MM", re.sub(r"(?<=\d)[ .]*[CEO] ?M", " CM", text))
    # The space between a caliper's name and its value was lost: D10.86cm.
    return re.sub(r"\b(D[1-9])(?=\d+\.\d)", r"\1 ", text)


def _name_before(line: TextLine, lines: Sequence[TextLine]) -> str:
    """In a table of results, a value's name stands well to its left."""
    reach = line.box.x - 8 * line.box.h
    before = [other for other in lines if other.shares_a_row(line.box) and reach < other.box.right <= line.box.x]
    # A lone letter is as likely an icon.
    before = [other for other in before if len(other.text) > 1 or other.text == "+"]
    return plain(max(before, key=lambda other: other.box.x).text) if before else ""
