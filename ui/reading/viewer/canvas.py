"""The image itself: zoom, pan, brightness, and drawing with the mouse."""

from dataclasses import dataclass

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QWidget

from cadx.domain.calibration import Calibration
from cadx.domain.geometry import Point
from cadx.domain.marks import Mark
from cadx.imaging.picture import Array
from cadx.ui import theme
from cadx.ui.reading.annotations import Annotation
from cadx.ui.reading.viewer import gestures, overlays
from cadx.ui.widgets.blocks import to_qimage

_REACH = 8


@dataclass
class Tools:
    """The chosen drawing tool and overlays, shared by all panes."""

    tool: str = "box"
    heat: bool = False
    bare: bool = False


class Canvas(QWidget):
    pressed = Signal()
    picked = Signal(object)
    # (the mark before, the mark after)
    drawn = Signal(object, object)

    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self.tools = tools
        self.message, self.frame, self.calibration = "", 0, Calibration()
        self.findings: list[tuple[Annotation, str]] = []
        self.selected: Annotation | None = None
        self.may_draw = False
        self._pixels: Array | None = None
        self._shown = QImage()
        self._gesture: gestures.Gesture | None = None
        self._live: Mark | None = None
        self._start = self._last = QPointF()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.reset()

    def reset(self) -> None:
        self.zoom, self._pan, self.brightness, self._contrast = 1.0, QPointF(), 0.0, 1.0
        self._render()

    def show_pixels(self, pixels: Array | None) -> None:
        if pixels is not self._pixels:
            self._pixels, self._gesture, self._live = pixels, None, None
            self._render()

    @property
    def has_image(self) -> bool:
        return self._pixels is not None

    @property
    def view(self) -> QTransform:
        """The transform from image pixels to the widget's."""
        width, height = max(1, self._shown.width()), max(1, self._shown.height())
        scale = self.zoom * min(self.width() / width, self.height() / height)
        centre = QRectF(self.rect()).center() + self._pan
        return QTransform(scale, 0, 0, scale, centre.x() - scale * width / 2, centre.y() - scale * height / 2)

    def _render(self) -> None:
        pixels = self._pixels
        if pixels is not None and (self.brightness, self._contrast) != (0, 1):
            levels = (np.arange(256) - 128) * self._contrast + 128 + self.brightness
            pixels = cv2.LUT(np.ascontiguousarray(pixels), levels.clip(0, 255).astype(np.uint8))
        self._shown = QImage() if pixels is None else to_qimage(pixels)
        self.update()

    def _in_image(self, place: QPointF) -> Point:
        point = self.view.inverted()[0].map(place)
        return (
            round(max(0, min(point.x(), self._shown.width())), 1),
            round(max(0, min(point.y(), self._shown.height())), 1),
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if not self.has_image:
                painter.setPen(QColor(theme.MUTED))
                painter.drawText(
                    self.rect().adjusted(20, 0, -20, 0),
                    Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                    self.message,
                )
                return
            view = self.view
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(view.mapRect(QRectF(self._shown.rect())), self._shown)
            if self.tools.bare:
                return
            if self.tools.heat and self.selected and (opinion := self.selected.opinion):
                painter.drawImage(
                    view.mapRect(QRectF(*opinion.heat_window)),
                    overlays.heat_image(opinion.heat),
                )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for finding, title in self.findings:
                if not (self._live and self._gesture and finding.mark and finding.mark == self._gesture.before):
                    overlays.paint_finding(
                        painter, view, finding, self.calibration, selected=finding == self.selected, title=title
                    )
            if self._live:
                overlays.paint_finding(
                    painter, view, Annotation(0, self._live, None), self.calibration, selected=True, title=""
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._start = self._last = event.position()
        self.pressed.emit()
        tool = self.tools.tool
        if event.button() != Qt.MouseButton.LeftButton or tool == "hand" or not (self.has_image and self.may_draw):
            return
        self.tools.bare = False
        point, reach = self._in_image(event.position()), _REACH / self.view.m11()
        # A caliper starts on a lesion's edge, so with that tool only calipers can be grabbed.
        grabbable = (
            f for f, _ in self.findings if (f.mark is not None and f.mark.kind == "caliper") == (tool == "caliper")
        )
        edits = (gestures.grab(finding, self.frame, point, reach) for finding in grabbable)
        self._gesture = next(filter(None, edits), None) or gestures.draw_new(tool, self.frame, point, reach)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, self._last = event.position() - self._last, event.position()
        if self._gesture:
            if self._live or (event.position() - self._start).manhattanLength() > 3:
                self._live = self._gesture.at(self._in_image(event.position()))
        elif event.buttons() & Qt.MouseButton.RightButton:
            self.brightness = float(np.clip(self.brightness - moved.y() / 2, -200, 200))
            self._contrast = float(np.clip(self._contrast * 1.005 ** moved.x(), 0.2, 6))
            self._render()
        elif event.buttons():
            self._pan += moved
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self.has_image:
            return
        gesture, mark, self._gesture, self._live = self._gesture, self._live, None, None
        if gesture and mark:
            self.drawn.emit(gesture.before, mark)
        elif (event.position() - self._start).manhattanLength() <= 3:
            point, reach = self._in_image(event.position()), _REACH / self.view.m11()
            touched = [finding for finding, _ in self.findings if gestures.touches(finding, point, reach)]
            if touched:
                # Clicking again reaches what lies underneath.
                self.picked.emit(
                    touched[(touched.index(self.selected) + 1) % len(touched) if self.selected in touched else 0]
                )
            elif gesture and self.tools.tool == "outline":
                self.drawn.emit(None, Mark(kind="spot", frame=self.frame, points=(point,)))
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        under = self.view.inverted()[0].map(event.position())
        self.zoom = float(np.clip(self.zoom * 1.0015 ** event.angleDelta().y(), 0.5, 20))
        self._pan += event.position() - self.view.map(under)
        self.update()
