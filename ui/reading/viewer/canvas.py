"""The image with its overlays, and drawing on it with the mouse."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent

from cadx.domain.exam import Finding
from cadx.domain.geometry import Point
from cadx.domain.marks import Mark
from cadx.imaging.overlay_planes import Ink
from cadx.ui import theme
from cadx.ui.reading.annotations import Annotation
from cadx.ui.reading.viewer import gestures, overlays
from cadx.ui.reading.viewer.frame_overlays import Overlay
from cadx.ui.reading.viewer.image_view import ImageView

_REACH = 8
_CLICK = 3
# With less of an image than this in the pane, the reader has not viewed it.
_ENOUGH = 0.5


@dataclass
class Tools:
    """What all panes share: the drawing tool, what is shown over the images, and the finding that is set apart."""

    tool: str = "box"
    heat: bool = False
    bare: bool = False
    current: Finding | None = None


class Canvas(ImageView):
    pressed = Signal()
    picked = Signal(object)
    # (the mark before, the mark after)
    drawn = Signal(object, object)
    # Enough of this frame was painted to view it.
    painted = Signal(int)

    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self.tools = tools
        self.message, self.frame, self.ink = "", 0, Ink()
        self.overlays: list[Overlay] = []
        self.selected: Overlay | None = None
        self.may_draw = False
        # Where each title was last painted.
        self.titles: list[tuple[QRectF, Overlay]] = []
        self._gesture: gestures.Gesture | None = None
        self._live: Mark | None = None
        self._start = self._last = QPointF()
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCursor(Qt.CursorShape.CrossCursor)

    @property
    def notice(self) -> str:
        """Says that the image is not shown as it came, and what that hides."""
        words = self.adjustment.words
        boxes = [one.key_image.box for one in self.overlays if one.key_image and one.key_image.box and one.finding]
        if any(not self.in_sight.contains(QPointF(*box.centre)) for box in boxes):
            words.append("A finding is out of sight")
        elif self.share_in_sight < 0.999:
            words.append("Edges hidden" if self.share_in_sight >= _ENOUGH else "Mostly hidden")
        words += ["An overlay of the scanner's is damaged"] * self.ink.is_damaged
        hidden = "Drawings hidden" if self.ink.mask is None else "Drawings and the scanner's overlay hidden"
        return " · ".join([*words, *[hidden] * self.tools.bare])

    @property
    def _reach(self) -> float:
        return _REACH / min(self.view.m11(), self.view.m22())

    def abandon_drawing(self) -> None:
        self._gesture = self._live = None

    def paintEvent(self, event: QPaintEvent) -> None:
        self.titles = []
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            if not self.has_image:
                painter.setPen(QColor(theme.MUTED))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, self.message)
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self.view.mapRect(QRectF(self.picture.rect())), self.picture)
            if not self.tools.bare:
                self._paint_overlays(painter)
            if notice := self.notice:
                overlays.paint_caption(painter, QPointF(0, self.height()), notice, theme.WARNING)
        if self.share_in_sight >= _ENOUGH:
            self.painted.emit(self.frame)

    def _paint_overlays(self, painter: QPainter) -> None:
        view = self.view
        if ink := overlays.ink_image(self.ink):
            painter.drawImage(view.mapRect(QRectF(self.picture.rect())), ink)
        if self.tools.heat and self.selected and (opinion := self.selected.annotation.opinion):
            painter.drawImage(view.mapRect(QRectF(*opinion.heat_window)), overlays.heat_image(opinion.heat))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        moved = self._gesture.before if self._gesture and self._live else None
        line = painter.fontMetrics().height() + 4
        drawn = [overlay for overlay in self.overlays if moved is None or overlay.mark != moved]
        for overlay in drawn:
            selected, current = overlay is self.selected, overlay.is_of(self.tools.current)
            overlays.paint_overlay(painter, view, overlay, selected=selected, current=current)
            box = overlay.key_image.box if overlay.key_image else None
            place = view.map(QPointF(box.x, box.y)) - QPointF(0, 8) if box else QPointF(2, line)
            room = QRectF(place.x(), place.y() - line, painter.fontMetrics().horizontalAdvance(overlay.title), line)
            step = -2 if room.top() > line * len(self.titles) else 2
            while any(area.intersects(room) for area, _ in self.titles):
                room.translate(0, step)
            area = overlays.paint_title(painter, room.bottomLeft(), overlay, selected=selected, current=current)
            self.titles.append((area, overlay))
        marks = [(overlay.mark, overlay is self.selected) for overlay in drawn]
        if self._live:
            live = Overlay(Annotation(0, self._live, None))
            overlays.paint_overlay(painter, view, live, selected=True, current=True)
            marks.append((self._live, True))
        taken = [area for area, _ in self.titles]
        for mark, selected in marks:
            if mark and mark.kind in ("caliper", "scale"):
                taken.append(overlays.paint_length(painter, view, mark, self.calibration, taken, selected=selected))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._start = self._last = event.position()
        self.pressed.emit()
        tool = self.tools.tool
        if event.button() != Qt.MouseButton.LeftButton or tool == "hand" or not (self.has_image and self.may_draw):
            return
        point, reach = self._in_image(event.position()), self._reach
        # A caliper starts on a lesion's edge, so with that tool only calipers can be grabbed.
        grabbable = (
            one
            for one in self.overlays
            if not self.tools.bare and (one.mark is not None and one.mark.kind == "caliper") == (tool == "caliper")
        )
        edits = (gestures.grab(overlay, self.frame, point, reach) for overlay in grabbable)
        self._gesture = next(filter(None, edits), None) or gestures.draw_new(tool, self.frame, point, reach)
        self.tools.bare = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, self._last = event.position() - self._last, event.position()
        if self._gesture:
            if self._live or (event.position() - self._start).manhattanLength() > _CLICK:
                self._live = self._gesture.at(self._in_image(event.position()))
        elif event.buttons() & Qt.MouseButton.RightButton:
            self.change_levels(moved)
        elif event.buttons():
            self.pan(moved)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self.has_image:
            return
        gesture, mark = self._gesture, self._live
        self.abandon_drawing()
        if gesture and mark:
            self.drawn.emit(gesture.before, mark)
        elif (event.position() - self._start).manhattanLength() <= _CLICK:
            if overlay := self._overlay_at(event.position()):
                self.picked.emit(overlay)
            elif gesture and self.tools.tool == "outline":
                self.drawn.emit(None, Mark(kind="spot", frame=self.frame, points=(self._in_image(event.position()),)))
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zooms with Ctrl. Any other turn goes on to the pane, unless the reader is in the middle of a drawing."""
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_at(event.position(), 1.0015 ** event.angleDelta().y())
        elif not self._gesture:
            event.ignore()

    def _overlay_at(self, place: QPointF) -> Overlay | None:
        if titled := next((overlay for area, overlay in reversed(self.titles) if area.contains(place)), None):
            return titled
        point, reach = self._in_image(place), self._reach
        touched = [overlay for overlay in self.overlays if gestures.touches(overlay, point, reach)]
        if self.selected in touched:
            # Clicking again reaches what lies underneath.
            return touched[(touched.index(self.selected) + 1) % len(touched)]
        return next(iter(touched), None)

    def _in_image(self, place: QPointF) -> Point:
        point = self.view.inverted()[0].map(place)
        return (
            round(max(0, min(point.x(), self.picture.width())), 1),
            round(max(0, min(point.y(), self.picture.height())), 1),
        )
