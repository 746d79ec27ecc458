"""A table whose rows are settled one after another by a chord."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QDeadlineTimer, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from cadx.ui.widgets.table import Table


class ChordlessTable(Table):
    """Leaves keys with Ctrl to its tab, and keeps its selection whatever is typed."""

    def show_rows(self, rows: Sequence[Any], row_id: Callable[[Any], object] | None = None) -> None:
        """Replace the rows. If the selected one is gone, the next is selected."""
        if row_id and self.current is not None:
            place, staying = self.selectionModel().selectedRows()[0].row(), set(map(row_id, rows))
            onwards = [*range(place, len(self.rows)), *reversed(range(place))]
            with QSignalBlocker(self):
                self.selectRow(next((one for one in onwards if row_id(self.rows[one]) in staying), place))
        super().show_rows(rows, row_id)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Do nothing: stray typing must not put another patient under the next Ctrl+Enter."""


class DoublePress:
    """Tells the second half of a double click or press, which would settle the next row unread."""

    def __init__(self) -> None:
        self._until = QDeadlineTimer(0)

    def is_second(self) -> bool:
        is_soon = not self._until.hasExpired()
        self._until = QDeadlineTimer(QApplication.doubleClickInterval())
        return is_soon
