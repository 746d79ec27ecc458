"""A chart that is drawn off the Qt thread, and whose bars and points can be clicked."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from cadx.domain.clinic.figures import Table
from cadx.domain.progress import Progress
from cadx.ui import theme
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.widgets.blocks import to_qimage

if TYPE_CHECKING:
    from cadx.reports.charts import Spot


class ChartView(QWidget):
    # The row, and the cell within it.
    picked = Signal(int, int)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._table: Table | None = None
        self._image: QImage | None = None
        self._drawing = Progress()
        self._blank = False
        self.spots: list[Spot] = []
        self._resized = QTimer(self, singleShot=True, interval=150)
        self._resized.timeout.connect(self._draw)
        self.setMinimumSize(480, 180)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMouseTracking(True)

    def show_table(self, table: Table) -> None:
        self._table, self._image, self.spots, self._blank = table, None, [], False
        self.update()
        self._draw()

    def _draw(self) -> None:
        table, size, scale = self._table, self.size(), self.devicePixelRatioF()
        if table is None:
            return

        def work(_: Progress) -> tuple[QImage | None, list["Spot"]]:
            from cadx.reports import charts

            look = charts.Look(theme.BACKGROUND, theme.TEXT, theme.LINE)
            chart = charts.draw(table, size.width(), size.height(), look, scale)
            return (to_qimage(chart.pixels), chart.spots) if chart else (None, [])

        def done(drawn: tuple[QImage | None, list["Spot"]]) -> None:
            if table is self._table:
                self._image, self.spots = drawn
                self._blank = self._image is None
                if self._image is not None:
                    self._image.setDevicePixelRatio(scale)
                self.update()

        self._resized.stop()
        self._drawing.cancel()
        self._drawing = self._jobs.run(self, work, done, lane=Lane.LONG)

    def _spot_at(self, place: QPointF) -> "Spot | None":
        point = place * self.devicePixelRatioF()
        return next((spot for spot in self.spots if spot.box.holds((point.x(), point.y()))), None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._resized.start()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        over = self._spot_at(event.position())
        self.setCursor(Qt.CursorShape.PointingHandCursor if over else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if spot := self._spot_at(event.position()):
            self.picked.emit(spot.row, spot.cell)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._image is not None:
                painter.drawImage(0, 0, self._image)
            elif self._blank:
                painter.setPen(QColor(theme.MUTED))
                hint = "Nothing to chart yet. Sign reports and enter pathology, or widen the filters."
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, hint)
