"""Paint marks, outlines and heat maps over an image."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform

from cadx.domain.calibration import Calibration
from cadx.domain.geometry import Point
from cadx.ui import theme
from cadx.ui.reading.annotations import Annotation
from cadx.ui.reading.viewer import gestures

READER = "#ffe066"


@lru_cache(maxsize=32)
def heat_image(cells: tuple[tuple[int, ...], ...]) -> QImage:
    """Colour a heat map, and leave it clear where it is cold."""
    heat = cv2.resize(np.array(cells, np.uint8), (64, 64), interpolation=cv2.INTER_CUBIC)
    colours = np.dstack([cv2.applyColorMap(heat, cv2.COLORMAP_TURBO), (heat * 0.6).astype(np.uint8)])
    return QImage(colours.data, 64, 64, QImage.Format.Format_ARGB32).copy()


def paint_caption(painter: QPainter, place: QPointF, text: str, colour: str) -> None:
    """Paint a caption with its lower left corner at `place`, or as near as keeps it on screen."""
    metrics = painter.fontMetrics()
    width, height = metrics.horizontalAdvance(text) + 8, metrics.height() + 2
    left = max(0, min(place.x(), painter.viewport().width() / painter.device().devicePixelRatioF() - width))
    area = QRectF(left, max(0, place.y() - height), width, height)
    painter.fillRect(area, QColor(0, 0, 0, 170))
    painter.setPen(QColor(colour))
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)


def paint_finding(
    painter: QPainter, view: QTransform, finding: Annotation, calibration: Calibration, *, selected: bool, title: str
) -> None:
    def placed(points: Sequence[Point]) -> QPolygonF:
        return view.map(QPolygonF([QPointF(*point) for point in points]))

    mark, opinion = finding.mark, finding.opinion
    width = 1.6 if selected else 1.0
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if outline := gestures.outline_of(finding):
        is_readers = mark is not None and mark.kind == "outline"
        style = Qt.PenStyle.SolidLine if is_readers or selected else Qt.PenStyle.DashLine
        painter.setPen(QPen(QColor(READER if is_readers else theme.ACCENT), width, style))
        painter.drawPolygon(placed(outline))

    painter.setPen(QPen(QColor(READER), width))
    if mark and mark.kind == "caliper":
        ends = placed(mark.points)
        for end in ends.toList():
            painter.drawLine(end - QPointF(5, 0), end + QPointF(5, 0))
            painter.drawLine(end - QPointF(0, 5), end + QPointF(0, 5))
        painter.setPen(QPen(QColor(READER), width, Qt.PenStyle.DotLine))
        painter.drawPolyline(ends)
        length = calibration.measure(*mark.points)
        text = f"{length} ({length.reason})" if length.reason and selected else str(length)
        paint_caption(painter, ends.boundingRect().bottomRight() + QPointF(6, 22), text, READER)
        return
    if mark and mark.kind == "dismissal":
        frame = placed(gestures.corners(mark))
        painter.setPen(QPen(QColor(theme.MUTED), width, Qt.PenStyle.DotLine))
        painter.drawPolygon(frame)
        text = "Not a lesion · Del takes that back" if selected else "Not a lesion"
        paint_caption(painter, frame.boundingRect().topLeft() - QPointF(0, 6), text, theme.MUTED)
        return
    if mark and mark.kind == "box":
        frame = placed(gestures.corners(mark))
        painter.drawPolygon(frame)
        for corner in frame.toList() if selected else ():
            painter.fillRect(QRectF(corner - QPointF(3, 3), corner + QPointF(3, 3)), QColor(READER))
    elif mark and mark.kind == "spot" and not opinion:
        painter.drawEllipse(placed(mark.points).at(0), 4, 4)

    words = " · ".join(filter(None, [title, f"AI {opinion.category}" if opinion else ""]))
    if words and (key_image := finding.key_image) and key_image.box:
        colour = theme.category_colour(opinion.category) if opinion else READER
        paint_caption(painter, view.map(QPointF(key_image.box.x, key_image.box.y)) - QPointF(0, 6), words, colour)
