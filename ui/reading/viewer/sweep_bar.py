"""Under a clip's scrubber: the suspicion curve, and the frames that the AI picked."""

import itertools

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QLayout, QPushButton, QSizePolicy, QToolButton, QWidget

from cadx.domain.suggestion import Sweep
from cadx.ui import theme
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.viewer.thumbnails import load_thumbnail
from cadx.ui.widgets.blocks import button, column, keyless, row

# Half a slider's handle, so that a frame lies under its place on the scrubber.
_INSET = 7


class Curve(QWidget):
    sought = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.sweep: Sweep | None = None
        self.frames, self.frame = 1, 0
        self.setFixedHeight(34)

    def _x(self, frame: float) -> float:
        return _INSET + frame * (self.width() - 2 * _INSET) / max(1, self.frames - 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.sweep is None:
            return
        with QPainter(self) as painter:
            floor = self.height() - 1
            painter.fillRect(QRectF(_INSET, 0, self.width() - 2 * _INSET, self.height()), QColor(theme.PANEL))
            # Bars rather than a line, so that frames which did not vote show as gaps.
            voted = [frame for frame, _ in self.sweep.curve]
            step = min((b - a for a, b in itertools.pairwise(voted)), default=1)
            width = max(1.0, self._x(step) - self._x(0))
            for frame, suspicion in self.sweep.curve:
                height = 2 + suspicion * (floor - 9)
                painter.fillRect(
                    QRectF(self._x(frame) - width / 2, floor - height, width, height), QColor(theme.ACCENT)
                )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for frames, colour in ((self.sweep.benign_frames, theme.GOOD), (self.sweep.key_frames, theme.DANGER)):
                painter.setBrush(QColor(colour))
                for x in map(self._x, frames):
                    painter.drawPolygon(QPolygonF([QPointF(x - 4, 0), QPointF(x + 4, 0), QPointF(x, 7)]))
            painter.setPen(QPen(QColor(theme.TEXT), 1))
            painter.drawLine(QPointF(self._x(self.frame), 0), QPointF(self._x(self.frame), floor))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.sought.emit(round((event.position().x() - _INSET) / (self.width() - 2 * _INSET) * (self.frames - 1)))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)


class KeyFrames(QWidget):
    sought = Signal(int)
    kept = Signal(int)

    def __init__(self, annotations: StudyAnnotations, image: int, sweep: Sweep) -> None:
        super().__init__()
        picks = [(frame, f"Key {rank}") for rank, frame in enumerate(sweep.key_frames[:4], 1)]
        picks += [(sweep.largest_frame, "Largest"), *((frame, "For benign") for frame in sweep.benign_frames[:2])]
        self.keep_buttons: list[QPushButton] = []
        self.setLayout(
            row(None, *(self._tile(annotations, image, frame, title) for frame, title in picks), None, spacing=4)
        )
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def _tile(self, annotations: StudyAnnotations, image: int, frame: int, title: str) -> QLayout:
        tile = keyless(QToolButton(autoRaise=True))
        tile.setText(title)
        tile.setIconSize(QSize(80, 50))
        tile.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        tile.setToolTip(f"Go to frame {frame + 1}")
        tile.clicked.connect(lambda: self.sought.emit(frame))
        load_thumbnail(tile, annotations, image, frame, lambda made: tile.setIcon(QIcon(QPixmap(made))))
        self.keep_buttons.append(keyless(button("+ Key image", lambda: self.kept.emit(frame), "tight")))
        return column(tile, self.keep_buttons[-1], spacing=0)
