"""Paint marks, outlines and heat maps over an image."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform

from cadx.domain.calibration import BY_READERS_SCALE, Calibration
from cadx.domain.geometry import Point
from cadx.domain.marks import Mark
from cadx.imaging.overlay_planes import Ink
from cadx.ui import theme
from cadx.ui.reading.grades import grade_colour
from cadx.ui.reading.viewer import gestures
from cadx.ui.reading.viewer.frame_overlays import Overlay

READER = "#ffe066"


@lru_cache(maxsize=32)
def heat_image(cells: tuple[tuple[int, ...], ...]) -> QImage:
    """Colour a heat map, and leave it clear where it is cold."""
    heat = cv2.resize(np.array(cells, np.uint8), (64, 64), interpolation=cv2.INTER_CUBIC)
    colours = np.dstack([cv2.applyColorMap(heat, cv2.COLORMAP_TURBO), (heat * 0.6).astype(np.uint8)])
    return QImage(colours.data, 64, 64, QImage.Format.Format_ARGB32).copy()


@lru_cache(maxsize=4)
def ink_image(ink: Ink) -> QImage | None:
    """The scanner's overlay planes in white with a dark edge, and clear elsewhere."""
    if ink.mask is None:
        return None
    white, edge = ink.mask * 255, cv2.dilate(ink.mask, np.ones((3, 3), np.uint8)) * 255
    height, width = ink.mask.shape
    layers = np.dstack([white, white, white, edge])
    return QImage(layers.data, width, height, QImage.Format.Format_ARGB32).copy()


def paint_caption(painter: QPainter, place: QPointF, text: str, colour: str, taken: Sequence[QRectF] = ()) -> QRectF:
    """Paint a caption with its lower left corner at `place`, and give its area.

    It moves as far as keeps it on screen, and off the areas that are taken.
    """
    metrics = painter.fontMetrics()
    width, height = metrics.horizontalAdvance(text) + 8, metrics.height() + 2
    left = max(0, min(place.x(), painter.viewport().width() / painter.device().devicePixelRatioF() - width))
    area = QRectF(left, max(0, place.y() - height), width, height)
    step = 2 if area.bottom() + height * len(taken) < painter.device().height() else -2
    while any(map(area.intersects, taken)):
        area.translate(0, step)
    painter.fillRect(area, QColor(0, 0, 0, 215))
    painter.setPen(QColor(colour))
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
    return area


def paint_overlay(painter: QPainter, view: QTransform, overlay: Overlay, *, selected: bool, current: bool) -> None:
    """Paint its lines. The current finding's are solid and heavier, and a selected box has handles."""
    mark, key_image = overlay.mark, overlay.key_image
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if mark and mark.kind != "outline":
        _paint_mark(painter, view, mark, selected=selected)
    is_readers = mark is not None and mark.kind == "outline"
    pen = QPen(QColor(READER if is_readers else _colour(overlay)), 2 if current else 1)
    if overlay.is_faint:
        pen.setStyle(Qt.PenStyle.DotLine)
    elif not (current or is_readers):
        pen.setStyle(Qt.PenStyle.DashLine)
    painter.setPen(pen)
    if overlay.outline:
        painter.drawPolygon(_placed(view, overlay.outline))
    elif key_image and key_image.box and not mark:
        _paint_corners(painter, view.mapRect(QRectF(*key_image.box)).adjusted(-6, -6, 6, 6))


def paint_title(painter: QPainter, place: QPointF, overlay: Overlay, *, selected: bool, current: bool) -> QRectF:
    """Paint its title, if it has one, and give the area that takes."""
    title = "Faint mark, not raised as a finding" if overlay.is_faint and selected else overlay.title
    if not title:
        return QRectF()
    area = paint_caption(painter, place, title, _colour(overlay))
    if current:
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(area, 3, 3)
    return area


def paint_length(
    painter: QPainter,
    view: QTransform,
    line: Mark,
    calibration: Calibration,
    taken: Sequence[QRectF],
    *,
    selected: bool,
) -> QRectF:
    """Paint a line's length where it covers no other, since 15 mm with one digit covered is 5 mm, and give its area."""
    place = _placed(view, line.points).boundingRect().bottomRight() + QPointF(6, 22)
    return paint_caption(painter, place, _length_words(line, calibration, selected=selected), READER, taken)


def _colour(overlay: Overlay) -> str:
    if overlay.finding and overlay.finding.verdict:
        return grade_colour(overlay.finding.verdict)
    return theme.TEXT


def _placed(view: QTransform, points: Sequence[Point]) -> QPolygonF:
    return view.map(QPolygonF([QPointF(*point) for point in points]))


def _paint_corners(painter: QPainter, area: QRectF) -> None:
    """Marks a place by its corners alone, which leaves the sonographer's calipers in sight."""
    pen = painter.pen()
    pen.setStyle(Qt.PenStyle.SolidLine)
    painter.setPen(pen)
    for corner in (area.topLeft(), area.topRight(), area.bottomLeft(), area.bottomRight()):
        inward = (area.center() - corner) * 0.35
        painter.drawPolyline([corner + QPointF(inward.x(), 0), corner, corner + QPointF(0, inward.y())])


def _paint_mark(painter: QPainter, view: QTransform, mark: Mark, *, selected: bool) -> None:
    width = 1.6 if selected else 1.0
    painter.setPen(QPen(QColor(READER), width))
    if mark.kind in ("caliper", "scale"):
        ends = _placed(view, mark.points)
        for end in ends.toList():
            painter.drawLine(end - QPointF(5, 0), end + QPointF(5, 0))
            painter.drawLine(end - QPointF(0, 5), end + QPointF(0, 5))
        painter.setPen(QPen(QColor(READER), width, Qt.PenStyle.DotLine))
        painter.drawPolyline(ends)
    elif mark.kind == "dismissal":
        frame = _placed(view, gestures.corners(mark))
        painter.setPen(QPen(QColor(theme.MUTED), width, Qt.PenStyle.DotLine))
        painter.drawPolygon(frame)
        paint_caption(painter, frame.boundingRect().topLeft() - QPointF(0, 6), "Not a lesion", theme.MUTED)
    elif mark.kind == "box":
        frame = _placed(view, gestures.corners(mark))
        painter.drawPolygon(frame)
        for corner in frame.toList() if selected else ():
            painter.fillRect(QRectF(corner - QPointF(3, 3), corner + QPointF(3, 3)), QColor(READER))
    else:
        painter.drawEllipse(_placed(view, mark.points).at(0), 2, 2)


def _length_words(line: Mark, calibration: Calibration, *, selected: bool) -> str:
    if line.mm:
        return f"Scale: {line.mm:g} mm"
    length = calibration.measure(*line.points)
    if length.mm is None:
        return f"{length} ({length.reason})" if selected else str(length)
    return f"{length} {BY_READERS_SCALE}" if calibration.by_reader else str(length)
