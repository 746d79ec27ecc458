"""What a PDF is made of, before it is set on pages. Lengths on the page are in tenths of a millimetre."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cadx.domain.geometry import Point
from cadx.imaging.picture import Array

INK, GREY, RULE, ACCENT, ALERT, MARK = "#16191d", "#5b6470", "#c9ced6", "#1f4e79", "#b3261e", "#ffd24a"
WIDTH = 1740


@dataclass(frozen=True)
class Text:
    words: str
    size: int = 34
    bold: bool = False
    colour: str = INK
    right: bool = False
    # Matches the opening words of a paragraph that are set in bold.
    lead: re.Pattern[str] | None = None
    # Whether its whole first paragraph is in bold.
    headline: bool = False


@dataclass(frozen=True)
class Line:
    """Texts side by side, each with its share of the width. Long ones flow over pages."""

    cells: Sequence[tuple[float, Text]]
    before: int = 0
    after: int = 10
    ruled: bool = False
    # Room that must be left on the page, so that a heading is not parted from what follows.
    needs: int = 0
    # The colour of a band behind it, which sets it apart from the page.
    shade: str = ""


@dataclass(frozen=True)
class Outline:
    points: Sequence[Point]
    colour: str
    filled: bool = False


@dataclass(frozen=True)
class Illustration:
    """Pixels, outlines and centred labels, all in the figure's own units."""

    size: tuple[int, int]
    pixels: Array | None = None
    outlines: Sequence[Outline] = ()
    labels: Sequence[tuple[Point, Text]] = ()
    caption: str = ""
    # A scan is shrunk to what print can show and stored as a JPEG, which would blur a chart.
    is_scan: bool = False


@dataclass(frozen=True)
class Figures:
    """One row of figures, which stays on one page."""

    figures: Sequence[Illustration]
    columns: int
    height: int
    # Stays on the page of the figures.
    heading: Line | None = None


Block = Line | Figures


@dataclass(frozen=True)
class Printout:
    """A document that starts on a page of its own. Each of its pages has the head and the foot."""

    head: Sequence[Line]
    foot: Text
    blocks: Iterable[Block]


def paragraph(text: Text, before: int = 0, after: int = 10, needs: int = 0, ruled: bool = False) -> Line:
    return Line([(1, text)], before, after, ruled, needs)
