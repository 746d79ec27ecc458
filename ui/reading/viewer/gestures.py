"""Turn a drag into a mark. Points are in image pixels, and `reach` is how near counts as touching."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cadx.domain.geometry import SMALLEST_BOX, Point
from cadx.domain.marks import Mark
from cadx.ui.reading.viewer.frame_overlays import Overlay


@dataclass(frozen=True)
class Gesture:
    # The saved mark that the drag changes, if any.
    before: Mark | None
    # The mark as it stands with the pointer at a point, or None while it is too small to mean anything.
    at: Callable[[Point], Mark | None]


def corners(mark: Mark) -> list[Point]:
    """A box's corners, clockwise, so that a corner's opposite is two further on."""
    box = mark.box
    return [(box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom)]


def draw_new(tool: str, frame: int, start: Point, reach: float) -> Gesture:
    trail = [start]

    def at(point: Point) -> Mark | None:
        if tool == "caliper":
            return (
                Mark(kind="caliper", frame=frame, points=(start, point))
                if math.dist(start, point) > reach / 2
                else None
            )
        if tool == "outline" and math.dist(trail[-1], point) > reach:
            trail.append(point)
        if tool == "outline" and len(trail) < 3:
            return None
        kind, points = ("outline", trail) if tool == "outline" else ("box", [start, point])
        return _large_enough(Mark.parse({"kind": kind, "frame": frame, "points": points}))

    return Gesture(None, at)


def grab(overlay: Overlay, frame: int, start: Point, reach: float) -> Gesture | None:
    """The edit that begins at a handle or an edge of the overlay, if the pointer is on one."""
    mark, outline = overlay.mark, overlay.outline
    if mark and mark.kind in ("box", "caliper"):
        handles = corners(mark) if mark.kind == "box" else list(mark.points)
        nearest = min(range(len(handles)), key=lambda index: math.dist(handles[index], start))
        if math.dist(handles[nearest], start) <= reach:
            anchor = handles[(nearest + len(handles) // 2) % len(handles)]
            return Gesture(mark, lambda point: _large_enough(mark.but(points=(anchor, point))))
        if abs(_depth(handles, start)) <= reach / 2:
            return Gesture(mark, lambda point: mark.but(points=np.add(mark.points, np.subtract(point, start)).tolist()))
    if len(outline) > 2 and abs(_depth(outline, start)) <= reach * 0.7:
        corrected = Mark(kind="outline", frame=frame, points=tuple(outline))
        corrected = corrected.but(key=mark.key) if mark else corrected
        return Gesture(mark, lambda point: _large_enough(corrected.but(points=_pulled(outline, start, point))))
    return None


def touches(overlay: Overlay, point: Point, reach: float) -> bool:
    mark, key_image = overlay.mark, overlay.key_image
    shapes: list[Sequence[Point]] = [overlay.outline]
    if mark:
        shapes.append(corners(mark) if mark.kind in ("box", "dismissal") else mark.points)
    elif key_image and key_image.box and not overlay.outline:
        shapes.append(corners(Mark.around(key_image.box)))
    return any(_depth(shape, point) >= -reach for shape in shapes if shape)


def _depth(polygon: Sequence[Point], point: Point) -> float:
    """The distance to the edge: positive inside."""
    return float(cv2.pointPolygonTest(np.array(polygon, np.float32), point, True))


def _pulled(outline: Sequence[Point], start: Point, end: Point) -> list[list[float]]:
    """Drag a point of an outline. Its neighbours follow, so that one drag mends a stretch of the margin."""
    points = np.array(outline, float)
    distances = np.linalg.norm(points - start, axis=1)
    pull = np.exp(-(((distances - distances.min()) / (0.16 * np.ptp(points, axis=0).max() + 1)) ** 2))
    pulled: list[list[float]] = (points + pull[:, None] * np.subtract(end, start)).round(1).tolist()
    return pulled


def _large_enough(mark: Mark) -> Mark | None:
    return mark if mark.kind == "caliper" or min(mark.box.w, mark.box.h) >= SMALLEST_BOX else None
