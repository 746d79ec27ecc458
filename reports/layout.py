"""What a PDF is made of, before it is set on pages. Lengths on the page are in tenths of a millimetre."""

from collections.abc import Sequence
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


@dataclass(frozen=True)
class Line:
    """Texts side by side, each with its share of the width. Long ones flow over pages."""

    cells: Sequence[tuple[float, Text]]
    before: int = 0
    after: int = 10
    ruled: bool = False
    # Room that must be left on the page, so that a heading is not parted from what follows.
    needs: int = 0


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


@dataclass(frozen=True)
class Figures:
    """One row of figures, which stays on one page."""

    figures: Sequence[Illustration]
    columns: int
    height: int


Block = Line | Figures


def paragraph(text: Text, before: int = 0, after: int = 10, needs: int = 0, ruled: bool = False) -> Line:
    return Line([(1, text)], before, after, ruled, needs)
