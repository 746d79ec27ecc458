"""A simulated scanner's screen: the banner, the sonographer's label, and calipers with their values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cadx.domain.geometry import Box, Point
from cadx.domain.lesion import Side
from cadx.domain.markup import Label, Measurement, Plane, Site
from cadx.imaging.picture import Array

LEFT, TOP = 40, 64
_RIGHT, _BOTTOM, _BANNER = 150, 40, 44
_INK = (240, 240, 240)


@dataclass(frozen=True)
class Style:
    """How one sonographer types, and how her scanner prints a length."""

    right: str
    left: str
    breast: str
    axilla: str
    clock: str
    distance: str
    # In the order of `Plane`.
    planes: tuple[str, str, str, str]
    length: str
    over_tissue: bool = False

    def typed(self, label: Label) -> str:
        words = [
            {Side.RIGHT: self.right, Side.LEFT: self.left, None: ""}[label.side],
            {Site.BREAST: self.breast, Site.AXILLA: self.axilla, None: ""}[label.site],
            self.clock.format(label.clock) if label.clock else label.area and label.area.upper(),
            label.distance_cm is not None and self.distance.format(label.distance_cm),
            label.plane and self.planes[list(Plane).index(label.plane)],
        ]
        return " ".join(word for word in words if word)

    def printed(self, number: int, mm: float) -> str:
        return self.length.format(number=number, mm=mm, cm=mm / 10)


STYLES = (
    Style(
        "RT", "LT", "BREAST", "AXILLA", "{}:00", "{:g} CM FN", ("RAD", "ARAD", "TRV", "SAG"), "D{number} {cm:.2f} cm"
    ),
    Style(
        "Right",
        "Left",
        "Breast",
        "Axilla",
        "{} o'clock",
        "{:g}cmFN",
        ("Rad", "Arad", "Trans", "Long"),
        "D{number} {mm:.1f}mm",
        over_tissue=True,
    ),
    Style(
        "RIGHT", "LEFT", "", "AXILLA", "{}:00", "{:g}CM", ("RADIAL", "ANTIRADIAL", "TRANS", "SAG"), "Dist {cm:.2f} cm"
    ),
)


def scan_area(frame: Array) -> Box:
    return Box(LEFT, TOP, frame.shape[1], frame.shape[0])


def as_screens(
    frames: Sequence[Array],
    banner: tuple[str, str],
    typed: str,
    measurements: Sequence[Measurement],
    style: Style,
    mm_per_pixel: float | None,
) -> list[Array]:
    """Put each frame on the screen. The measurements' ends are in the screen's pixels."""
    scan = scan_area(frames[0])
    shape = (scan.bottom + _BOTTOM, scan.right + _RIGHT, *frames[0].shape[2:])
    blank = np.zeros(shape, np.uint8)
    blank[:_BANNER] = 38
    _write(blank, banner[0], (10, 18), 0.45)
    _write(blank, banner[1], (10, 37), 0.45)
    for depth in np.arange(scan.y, scan.bottom, 5 / mm_per_pixel) if mm_per_pixel else ():
        blank[int(depth), scan.right + 8 : scan.right + 16] = 200
    for place, one in enumerate(measurements):
        if one.mm:
            _write(blank, style.printed(place + 1, one.mm), (scan.right + 28, scan.bottom - 60 + 24 * place), 0.55)
    screens = []
    for frame in frames:
        screen = blank.copy()
        screen[scan.slices] = frame
        _write(screen, typed, (scan.x + 10, scan.bottom + (-16 if style.over_tissue else 26)), 0.6)
        for place, one in enumerate(measurements):
            if one.ends:
                _draw_calipers(screen, *one.ends, cv2.MARKER_TILTED_CROSS if place % 2 else cv2.MARKER_CROSS)
        screens.append(screen)
    return screens


def _write(screen: Array, words: str, at: tuple[int, int], scale: float) -> None:
    cv2.putText(screen, words, at, cv2.FONT_HERSHEY_SIMPLEX, scale, _INK, 1, cv2.LINE_AA)


def _draw_calipers(screen: Array, start: Point, end: Point, marker: int) -> None:
    for x, y in (start, end):
        cv2.drawMarker(screen, (round(x), round(y)), (255, 255, 255), marker, 12 if marker == cv2.MARKER_CROSS else 10)
    for x, y in np.linspace(start, end, max(2, round(math.dist(start, end) / 10)))[1:-1].round().astype(int):
        screen[y, x] = 255
