"""A read-only table of any objects."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QTableView

from cadx.ui import theme

Index = QModelIndex | QPersistentModelIndex
Columns = dict[str, Callable[[Any], object]]


class _Rows(QAbstractTableModel):
    def __init__(self, columns: Columns, colour: Callable[[Any], str | None] | None) -> None:
        super().__init__()
        self.titles, self.cells, self.colour = list(columns), list(columns.values()), colour
        self.rows: Sequence[Any] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        return self.titles[section] if role == 0 and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: Index, role: int = 0) -> object:
        if role == 0:
            value = self.cells[index.column()](self.rows[index.row()])
            return "" if value is None else str(value)
        if role == _FOREGROUND and self.colour and (colour := self.colour(self.rows[index.row()])):
            return QColor(colour)
        return None


_FOREGROUND = int(Qt.ItemDataRole.ForegroundRole)


class Table(QTableView):
    """A table of objects, one to a row.

    `columns` maps each title to a function of the row. `empty` says what to do while there are no rows.
    """

    # A double click or Enter, with the row's object.
    opened = Signal(object)
    selected = Signal()

    def __init__(self, columns: Columns, empty: str = "", colour: Callable[[Any], str | None] | None = None) -> None:
        super().__init__()
        self.empty = empty
        self._rows = _Rows(columns, colour)
        self.setModel(self._rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.doubleClicked.connect(lambda index: self.opened.emit(self.rows[index.row()]))
        self.selectionModel().selectionChanged.connect(lambda *_: self.selected.emit())

    @property
    def rows(self) -> Sequence[Any]:
        return self._rows.rows

    @property
    def current(self) -> Any:
        """The selected row's object, or None."""
        chosen = self.selectionModel().selectedRows()
        return self.rows[chosen[0].row()] if chosen else None

    def show_rows(self, rows: Sequence[Any], row_id: Callable[[Any], object] | None = None) -> None:
        """Replace the rows. With `row_id` the selection stays on its row, and otherwise the first is selected."""
        kept = row_id(self.current) if row_id and self.current is not None else None
        self._rows.beginResetModel()
        self._rows.rows = rows
        self._rows.endResetModel()
        self._fit_columns()
        if rows:
            self.selectRow(next((i for i, row in enumerate(rows) if row_id(row) == kept), 0) if row_id else 0)
        else:
            self.selected.emit()

    def _fit_columns(self) -> None:
        # Qt's own fitting asks for seven roles of every cell, which takes too long through Python.
        metrics = self.fontMetrics()
        for place, (title, cell) in enumerate(zip(self._rows.titles[:-1], self._rows.cells, strict=False)):
            longest = max([f"{title}   ", *(str(cell(row) or "") for row in self.rows[:200])], key=len)
            self.setColumnWidth(place, min(420, int(metrics.horizontalAdvance(longest) * 1.05) + 26))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current is not None:
            self.opened.emit(self.current)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.MUTED))
                area = self.viewport().rect().adjusted(24, 0, -24, 0)
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.empty)
