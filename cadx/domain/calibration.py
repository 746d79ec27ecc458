"""Distances on an image: millimetres only where the scale is sound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from cadx.domain.errors import BadInputError
from cadx.domain.geometry import SQUARE, Box, Point, Stretch
from cadx.domain.marks import Mark

BY_READERS_SCALE = "by the reader's scale"
# How many points of a line are tried against the traces.
_STEPS = 32


@dataclass(frozen=True)
class Region:
    box: Box
    mm_across: float
    mm_down: float


@dataclass(frozen=True)
class Length:
    pixels: float
    mm: float | None = None
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.pixels:.0f} px" if self.mm is None else f"{self.mm:.1f} mm"


@dataclass(frozen=True)
class Calibration:
    regions: tuple[Region, ...] = ()
    # Why there are no regions.
    reason: str = "the image has no ultrasound region with a scale"
    # Doppler spectra and M-mode strips, whose axes are not distances. They may cover part of a region.
    traces: tuple[Box, ...] = ()
    stretch: Stretch = SQUARE
    # The file has no scale, and a reader set this one from the ruler.
    by_reader: bool = False

    def clear_of_traces(self, box: Box) -> Box:
        return reduce(Box.without, self.traces, box)

    def measure(self, start: Point, end: Point) -> Length:
        across, down = end[0] - start[0], end[1] - start[1]
        pixels = math.hypot(across, down)
        along = [(start[0] + across * step / _STEPS, start[1] + down * step / _STEPS) for step in range(_STEPS + 1)]
        if any(trace.holds(point) for trace in self.traces for point in along):
            return Length(pixels, reason="the line lies on a Doppler or M-mode trace")
        if not self.regions:
            return Length(pixels, reason=self.reason)
        under = [[region for region in self.regions if region.box.holds(point)] for point in (start, end)]
        if not all(under):
            return Length(pixels, reason="the line leaves the calibrated region")
        if len({(round(r.mm_across, 5), round(r.mm_down, 5)) for r in under[0] + under[1]}) > 1:
            return Length(pixels, reason="the line crosses regions with different scales")
        if not set(under[0]) & set(under[1]):
            return Length(pixels, reason="the line joins two separate scans")
        return Length(pixels, math.hypot(across * under[0][0].mm_across, down * under[0][0].mm_down))

    def size_of(self, box: Box) -> tuple[float, float] | None:
        """A box's width and height in millimetres, if both can be measured."""
        x, y = box.centre
        width, height = self.measure((box.x, y), (box.right, y)).mm, self.measure((x, box.y), (x, box.bottom)).mm
        return (width, height) if width and height else None

    def squared(self) -> "Calibration":
        """The same calibration, for the image once it is stretched to its true shape."""
        stretch = self.stretch
        regions = (
            Region(stretch.box(one.box), one.mm_across / stretch.across, one.mm_down / stretch.down)
            for one in self.regions
        )
        return replace(self, regions=tuple(regions), traces=tuple(map(stretch.box, self.traces)), stretch=SQUARE)

    def with_scale(self, marks: Sequence[Mark], width: int, height: int) -> "Calibration":
        """Take the last scale among an image's marks. It never displaces the file's own."""
        scale = next((mark for mark in reversed(marks) if mark.mm), None)
        if self.regions or not (scale and scale.mm):
            return self
        mm = scale.mm / math.dist(*self.stretch.points(scale.points))
        whole = Region(Box(0, 0, width, height), mm * self.stretch.across, mm * self.stretch.down)
        return replace(self, regions=(whole,), by_reader=True)

    def check_scale(self, scale: Mark, width: int, height: int) -> None:
        """Refuse a reader's scale that could not be used."""
        if self.regions and not self.by_reader:
            raise BadInputError("This image has a scale of its own, which cannot be replaced.")
        if not all(map(Box(0, 0, width, height).holds, scale.points)):
            raise BadInputError(f"The line leaves the image, which is {width}×{height} pixels.")
        if any(trace.holds(point) for trace in self.traces for point in scale.points):
            raise BadInputError("The line lies on a Doppler or M-mode trace. Draw it along the ruler of the scan.")
