"""The contact sheet of an export, and the large view in which a box is added."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from cadx.app.research.items import Item
from cadx.domain.geometry import Box
from cadx.ui import theme

TILE = QSize(184, 138)
_MOST_TILES = 600
_ROOT = QModelIndex()


class ContactSheet(QAbstractListModel):
    """The list model of an export's tiles. It asks for a tile's picture when that first comes into view."""

    def __init__(self, parent: QWidget, fetch: Callable[[Item], None]) -> None:
        super().__init__(parent)
        self.items: list[Item] = []
        self._fetch = fetch
        self._tiles: dict[str, QImage] = {}

    def show(self, items: Sequence[Item]) -> None:
        self.beginResetModel()
        self.items, self._tiles = list(items), {}
        self.endResetModel()

    def change(self, item: Item) -> None:
        self.items = [item if old.name == item.name else old for old in self.items]
        self._tiles.pop(item.name, None)
        self._repaint()

    def set_tile(self, item: Item, picture: QImage) -> None:
        if item in self.items:
            self._tiles[item.name] = _tile(picture, "")
            self._repaint()

    def _repaint(self) -> None:
        self.dataChanged.emit(self.index(0), self.index(len(self.items) - 1))

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.items)

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        item = self.items[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return item.name[:8] + (f" · {item.frames} frames" if item.frames > 1 else "")
        if role != Qt.ItemDataRole.DecorationRole:
            return None
        if item.name not in self._tiles:
            if len(self._tiles) >= _MOST_TILES:
                del self._tiles[next(iter(self._tiles))]
            words = "Held back" if item.held else "" if item.frames else "Report" + ": text to read" * bool(item.texts)
            self._tiles[item.name] = _tile(None, words)
            if not words:
                self._fetch(item)
        return self._tiles[item.name]


def _tile(picture: QImage | None, words: str) -> QImage:
    tile = QImage(TILE, QImage.Format.Format_RGB32)
    tile.fill(QColor(theme.BACKGROUND))
    with QPainter(tile) as painter:
        if picture:
            painter.drawImage(tile.rect().center() - picture.rect().center(), picture)
        painter.setPen(QColor(theme.MUTED if words == "Report" else theme.WARNING))
        painter.drawText(tile.rect(), Qt.AlignmentFlag.AlignCenter, words)
    return tile


class Canvas(QWidget):
    """Shows a cleaned frame, or else a sentence. A drag gives a box and a click a point, in the image's pixels."""

    boxed = Signal(object)
    clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(360, 260)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.say("")

    def say(self, words: str) -> None:
        self.picture: QImage | None = None
        self.boxes: Sequence[Box] = ()
        self.words = words
        self._drag: tuple[QPointF, QPointF] | None = None
        self.update()

    def display(self, picture: QImage, boxes: Sequence[Box]) -> None:
        self.picture, self.boxes = picture, boxes
        self.update()

    def _placing(self, picture: QImage) -> tuple[QPointF, float]:
        scale = min(self.width() / picture.width(), self.height() / picture.height())
        return QPointF(self.width() - picture.width() * scale, self.height() - picture.height() * scale) / 2, scale

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.PANEL))
            if self.picture is None:
                painter.setPen(QColor(theme.MUTED))
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(40, 0, -40, 0), centred, self.words)
                return
            corner, scale = self._placing(self.picture)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRectF(corner, self.picture.size().toSizeF() * scale), self.picture)
            painter.setPen(QColor(theme.DANGER))
            for box in self.boxes:
                painter.drawRect(QRectF(*(side * scale for side in box)).translated(corner))
            if self._drag:
                painter.setPen(QColor(theme.ACCENT))
                painter.drawRect(QRectF(*self._drag))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is not None and event.button() == Qt.MouseButton.LeftButton:
            self._drag = event.position(), event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag = self._drag[0], event.position()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag and self.picture is not None:
            corner, scale = self._placing(self.picture)
            start, end = ((point - corner) / scale for point in (self._drag[0], event.position()))
            box, self._drag = Box.between(start.x(), start.y(), end.x(), end.y()), None
            self.update()
            if min(box.w, box.h) >= 2:
                self.boxed.emit(box)
            else:
                self.clicked.emit((end.x(), end.y()))
