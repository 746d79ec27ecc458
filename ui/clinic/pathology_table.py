"""A table whose selected row is acted on by a chord."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from cadx.ui.widgets.table import Table


class ChordlessTable(Table):
    """Leaves keys with Ctrl to its tab, and keeps its selection whatever is typed."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Do nothing: stray typing must not put another patient under the next Ctrl+Enter."""
