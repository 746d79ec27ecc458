"""Distances on an image: millimetres only where the scale is sound."""

import math
from dataclasses import dataclass

from cadx.domain.geometry import Box, Point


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

    def measure(self, start: Point, end: Point) -> Length:
        across, down = end[0] - start[0], end[1] - start[1]
        pixels = math.hypot(across, down)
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
