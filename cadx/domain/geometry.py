"""Boxes and points, in the pixels of a whole image."""

from collections.abc import Iterable
from typing import NamedTuple

from cadx.domain.errors import BadInputError

Point = tuple[float, float]
SMALLEST_BOX = 4
# Scanners round the scales of the two axes apart.
_NEARLY_SQUARE = 1.02


class Box(NamedTuple):
    x: int
    y: int
    w: int
    h: int

    @property
    def right(self) -> int:
        return self.x + self.w

    @property
    def bottom(self) -> int:
        return self.y + self.h

    @property
    def area(self) -> int:
        return self.w * self.h

    @property
    def centre(self) -> Point:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.bottom), slice(self.x, self.right)

    @classmethod
    def between(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        x, y = round(min(left, right)), round(min(top, bottom))
        return cls(x, y, round(max(left, right)) - x, round(max(top, bottom)) - y)

    def holds(self, point: Point) -> bool:
        return self.x <= point[0] <= self.right and self.y <= point[1] <= self.bottom

    def grown(self, across: float, down: float) -> "Box":
        return Box.between(self.x - across, self.y - down, self.right + across, self.bottom + down)

    def moved(self, across: int, down: int) -> "Box":
        return Box(self.x + across, self.y + down, self.w, self.h)

    def overlap(self, other: "Box") -> "Box":
        """The shared part, which has no area when the boxes are apart."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        return Box(x, y, max(0, min(self.right, other.right) - x), max(0, min(self.bottom, other.bottom) - y))

    def iou(self, other: "Box") -> float:
        shared = self.overlap(other).area
        return shared / max(1, self.area + other.area - shared)

    def clipped(self, width: int, height: int) -> "Box":
        return self.overlap(Box(0, 0, width, height))

    def checked(self, width: int, height: int) -> "Box":
        """The part inside the image. A hand slips over the edge, but a box mostly outside is a mistake."""
        name = ",".join(map(str, self))
        if min(self.w, self.h) < SMALLEST_BOX:
            raise BadInputError(f"The box {name} is too small: it needs {SMALLEST_BOX} pixels a side.")
        inside = self.clipped(width, height)
        if inside.area < self.area / 2 or min(inside.w, inside.h) < SMALLEST_BOX:
            raise BadInputError(f"The box {name} lies outside the image, which is {width}×{height} pixels.")
        return inside

    def without(self, other: "Box") -> "Box":
        """The largest box inside this one that lies clear of the other."""
        cut = self.overlap(other)
        if not cut.area:
            return self
        sides = (
            Box.between(self.x, self.y, self.right, cut.y),
            Box.between(self.x, cut.bottom, self.right, self.bottom),
            Box.between(self.x, self.y, cut.x, self.bottom),
            Box.between(cut.right, self.y, self.right, self.bottom),
        )
        return max(sides, key=lambda side: side.area)


class Stretch(NamedTuple):
    """How much an image is enlarged along each axis to give its true shape, where its pixels are not square."""

    across: float = 1
    down: float = 1

    @classmethod
    def of_pixel(cls, width: float, height: float) -> "Stretch":
        """The stretch for pixels of this shape. It never shrinks an axis, so no detail is lost."""
        shorter = min(width, height)
        return cls() if max(width, height) < _NEARLY_SQUARE * shorter else cls(width / shorter, height / shorter)

    @property
    def inverse(self) -> "Stretch":
        return Stretch(1 / self.across, 1 / self.down)

    def point(self, point: Point) -> Point:
        return point[0] * self.across, point[1] * self.down

    def points(self, points: Iterable[Point]) -> tuple[Point, ...]:
        return tuple(map(self.point, points))

    def box(self, box: Box) -> Box:
        return Box.between(*self.point((box.x, box.y)), *self.point((box.right, box.bottom)))

    def size(self, width: int, height: int) -> tuple[int, int]:
        return round(width * self.across), round(height * self.down)


SQUARE = Stretch()
