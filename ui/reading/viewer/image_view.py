"""An image on black, with its zoom, pan and brightness."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QTransform, QWheelEvent
from PySide6.QtWidgets import QWidget

from cadx.domain.calibration import Calibration
from cadx.domain.geometry import Box
from cadx.imaging.picture import Array
from cadx.ui.reading.viewer.shown_study import Adjustment
from cadx.ui.widgets.blocks import to_qimage

# One notch of a wheel, in Qt's eighths of a degree. A touchpad sends many small parts of it.
_NOTCH = 120
_MIDDLE = QPointF(0.5, 0.5)


class Notches:
    """Adds up the turns of a wheel or the strokes on a touchpad to whole steps."""

    def __init__(self) -> None:
        self._turned = 0

    def steps(self, event: QWheelEvent) -> int:
        """Gives how many steps forward the event completes. A touchpad's coasting makes none."""
        if event.phase() == Qt.ScrollPhase.ScrollMomentum:
            return 0
        # Some systems turn the wheel sideways while Shift is held.
        sideways = event.modifiers() & Qt.KeyboardModifier.ShiftModifier and event.angleDelta().x()
        turn = -(event.angleDelta().y() or sideways or 0)
        self._turned = turn + (self._turned if turn * self._turned >= 0 else 0)
        steps = int(self._turned / _NOTCH)
        self._turned -= steps * _NOTCH
        return steps


class ImageView(QWidget):
    adjusted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.adjustment, self.calibration = Adjustment(), Calibration()
        # The point of the image that is in the middle, as fractions of its size.
        self.centre = _MIDDLE
        self.picture = QImage()
        self._pixels: Array | None = None
        self._levels = (0.0, 1.0)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def has_image(self) -> bool:
        return self._pixels is not None

    @property
    def view(self) -> QTransform:
        """The transform from the file's pixels to the widget's: true in shape, hiding no more than the zoom must."""
        width, height = self.calibration.stretch.point((max(1, self.picture.width()), max(1, self.picture.height())))
        scale = self.adjustment.zoom * min(self.width() / width, self.height() / height)
        across, down = self.calibration.stretch.point((scale, scale))
        left = _offset(self.width(), scale * width, self.centre.x())
        return QTransform(across, 0, 0, down, left, _offset(self.height(), scale * height, self.centre.y()))

    @property
    def in_sight(self) -> QRectF:
        """The part of the image that is on screen."""
        return self.view.inverted()[0].mapRect(QRectF(self.rect())) & QRectF(self.picture.rect())

    @property
    def share_in_sight(self) -> float:
        part = self.in_sight
        return part.width() * part.height() / max(1, self.picture.width() * self.picture.height())

    def show_pixels(self, pixels: Array | None) -> None:
        brightness, contrast = levels = self.adjustment.brightness, self.adjustment.contrast
        if pixels is not self._pixels or levels != self._levels:
            self._pixels, self._levels = pixels, levels
            if pixels is not None and levels != (0, 1):
                table = (np.arange(256) - 128) * contrast + 128 + brightness
                pixels = cv2.LUT(np.ascontiguousarray(pixels), table.clip(0, 255).astype(np.uint8))
            self.picture = QImage() if pixels is None else to_qimage(pixels)
        self.update()

    def recentre(self) -> None:
        self.centre = _MIDDLE

    def bring_into_sight(self, box: Box) -> None:
        if not self.in_sight.contains(QRectF(*box)):
            self._centre_on(QPointF(*box.centre))

    def pan(self, by: QPointF) -> None:
        self._centre_on(self.view.inverted()[0].map(QRectF(self.rect()).center() - by))

    def zoom_at(self, place: QPointF, factor: float) -> None:
        under = self.view.inverted()[0].map(place)
        zoom = self.adjustment.zoom * factor
        self.adjustment.zoom = 1.0 if zoom < 1.001 else min(zoom, 20)
        self.pan(place - self.view.map(under))
        self.adjusted.emit()

    def change_levels(self, by: QPointF) -> None:
        adjustment = self.adjustment
        adjustment.brightness = float(np.clip(adjustment.brightness - by.y() / 2, -200, 200))
        adjustment.contrast = float(np.clip(adjustment.contrast * 1.005 ** by.x(), 0.2, 6))
        self.adjusted.emit()

    def _centre_on(self, point: QPointF) -> None:
        if self.has_image:
            self.centre = QPointF(point.x() / self.picture.width(), point.y() / self.picture.height())
            self.update()


def _offset(room: float, length: float, centre: float) -> float:
    """Where the image begins along one axis."""
    return (room - length) / 2 if length <= room else min(0, max(room - length, room / 2 - centre * length))
