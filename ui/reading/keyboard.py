"""Bind the table of keys, and keep keys that were pressed ahead from the study that opens next."""

from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from cadx.ui.reading.shortcuts import ACTS

# Nobody can have seen a new patient and chosen a key for her sooner than this.
REST_MS = 400
# In a field, these move the cursor or choose a value.
_ON_THE_IMAGES_ONLY = ("Up", "Down")


class Keyboard(QObject):
    # An act, and which of its keys was pressed.
    pressed = Signal(str, int)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rest = QTimer(self, singleShot=True)

    def bind(self, page: QWidget, images: QWidget | None = None) -> None:
        for key in ACTS.values():
            for place, sequence in enumerate(key.keys):
                is_local = images is not None and sequence in _ON_THE_IMAGES_ONLY
                shortcut = QShortcut(QKeySequence(sequence), images if images and is_local else page)
                if is_local:
                    shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                shortcut.setAutoRepeat(key.repeats)
                shortcut.activated.connect(partial(self.pressed.emit, key.act, place))

    def begin_rest(self) -> None:
        self.rest.start(REST_MS)

    def swallows(self) -> bool:
        """Tell whether a key comes too soon after a study opened. A run of such keys is swallowed to its end."""
        if is_resting := self.rest.isActive():
            self.begin_rest()
        return is_resting
