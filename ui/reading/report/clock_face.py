"""Both breasts as clock faces, seen from the front. A click sets a lesion's side and hour."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from cadx.domain.lesion import Lesion, Side
from cadx.ui import theme

_RADIUS = 43
_EDGE_CM = 10
_AREOLA_CM = 1.5
_HOURS_ON_THE_LEFT = {
    "axillary tail": 1.5,
    "upper outer": 1.5,
    "lower outer": 4.5,
    "lower inner": 7.5,
    "upper inner": 10.5,
}


class ClockFace(QWidget):
    # The lesion's fields that the click sets.
    placed = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self._lesions: Sequence[Lesion] = ()
        self._selected = 0
        self.setFixedSize(4 * _RADIUS + 12, 2 * _RADIUS + 4)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click where the lesion lies. Type its distance from the nipple.")

    def show_lesions(self, lesions: Sequence[Lesion], selected: int) -> None:
        self._lesions, self._selected = lesions, selected
        self.update()

    def point(self, side: Side, clock: float, centimetres: float) -> QPointF:
        """Where a place in the breast is drawn. The patient's right is on the viewer's left."""
        centre = QPointF(_RADIUS + 2 if side is Side.RIGHT else 3 * _RADIUS + 10, _RADIUS + 2)
        angle, reach = clock * math.pi / 6, _RADIUS * min(centimetres, _EDGE_CM) / _EDGE_CM
        return centre + QPointF(math.sin(angle), -math.cos(angle)) * reach

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for side in Side:
                centre = self.point(side, 0, 0)
                painter.setPen(QColor(theme.LINE))
                painter.setBrush(QColor(theme.FIELD))
                painter.drawEllipse(centre, _RADIUS, _RADIUS)
                for hour in range(12):
                    painter.drawLine(self.point(side, hour + 0.5, _AREOLA_CM), self.point(side, hour + 0.5, _EDGE_CM))
                painter.setPen(QColor(theme.MUTED))
                painter.drawEllipse(centre, _RADIUS * _AREOLA_CM / _EDGE_CM, _RADIUS * _AREOLA_CM / _EDGE_CM)
                corner = Qt.AlignmentFlag.AlignLeft if side is Side.RIGHT else Qt.AlignmentFlag.AlignRight
                painter.drawText(self.rect(), corner | Qt.AlignmentFlag.AlignBottom, side[0].upper())
            for index, lesion in enumerate(self._lesions):
                if spot := self._spot(lesion):
                    painter.setPen(QPen(Qt.PenStyle.NoPen))
                    painter.setBrush(QColor(theme.WARNING if index == self._selected else theme.MUTED))
                    painter.drawEllipse(spot, 7.5, 7.5)
                    painter.setPen(QColor(theme.BACKGROUND))
                    painter.drawText(
                        QRectF(spot.x() - 9, spot.y() - 9, 18, 18), Qt.AlignmentFlag.AlignCenter, str(index + 1)
                    )

    def _spot(self, lesion: Lesion) -> QPointF | None:
        if lesion.side is None or not (lesion.clock or lesion.area):
            return None
        if not lesion.clock and lesion.area in _HOURS_ON_THE_LEFT:
            hour = _HOURS_ON_THE_LEFT[lesion.area]
            reach = 9 if lesion.area == "axillary tail" else min(lesion.distance_cm or 6, 8.3)
            return self.point(lesion.side, hour if lesion.side is Side.LEFT else 12 - hour, reach)
        centimetres = lesion.distance_cm if lesion.distance_cm is not None else 0 if lesion.area else 6
        return self.point(lesion.side, lesion.clock or 0, min(centimetres, 8.3) if lesion.clock else 0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        side = Side.RIGHT if event.position().x() < self.width() / 2 else Side.LEFT
        offset = event.position() - self.point(side, 0, 0)
        centimetres = math.hypot(offset.x(), offset.y()) * _EDGE_CM / _RADIUS
        # The diagram has no scale, so the distance stays the reader's to type.
        if centimetres <= _AREOLA_CM:
            self.placed.emit({"side": side.value, "clock": None, "area": "retroareolar"})
        elif centimetres <= 1.1 * _EDGE_CM:
            hour = round(math.atan2(offset.x(), -offset.y()) * 6 / math.pi) % 12 or 12
            self.placed.emit({"side": side.value, "clock": hour, "area": None})
