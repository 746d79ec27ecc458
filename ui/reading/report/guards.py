"""Keep typing and dictation out of the coded fields."""

import re
from collections.abc import Callable
from typing import cast

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QInputMethodEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QApplication, QComboBox, QMenu, QWidget

from cadx.ui.widgets.keys import ENTER, TAB, is_plain

_KEY_EVENTS = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
_EDITING = (
    QKeySequence.StandardKey.Copy,
    QKeySequence.StandardKey.Cut,
    QKeySequence.StandardKey.Paste,
    QKeySequence.StandardKey.SelectAll,
)
_REST_SECONDS = 5
# What is said after a number, and belongs to it.
_TIMES = ("x", "×", "*", "by")
_UNITS = ("cm from the nipple", "cm from nipple", "cm fn", "cm", "mm")


def is_the_pages(event: QEvent) -> bool:
    """Whether an event is of a chord that a text field must leave to the page, as Ctrl+Z is to the one history."""
    if event.type() not in _KEY_EVENTS:
        return False
    key = cast(QKeyEvent, event)
    is_chord = bool(key.modifiers() & Qt.KeyboardModifier.ControlModifier) and not is_plain(key)
    is_letter = Qt.Key.Key_A <= key.key() <= Qt.Key.Key_Z
    return is_chord and is_letter and not any(map(key.matches, _EDITING))


def leave(field: QWidget) -> None:
    """Hand the keyboard from a field to the plain widget around it, through which keys go up to the panel."""
    if field.hasFocus() and (around := field.parentWidget()):
        around.setFocus()


class PopupGuard(QObject):
    """Closes an open list or menu when text arrives, and sends the text on. Enter chooses only after an arrow."""

    def __init__(self, popup: QMenu | QAbstractItemView) -> None:
        super().__init__(popup)
        self._popup, self._steered = popup, False
        popup.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self._steered = False
        if event.type() not in _KEY_EVENTS:
            return False
        key = cast(QKeyEvent, event)
        if key.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._steered = True
        if not is_plain(key):
            return False
        if event.type() == QEvent.Type.KeyPress:
            chosen = self._highlighted() if self._steered and key.key() in ENTER else None
            while popup := QApplication.activePopupWidget():
                popup.close()
            if chosen:
                chosen()
            elif (focus := QApplication.focusWidget()) and focus is not watched:
                QApplication.sendEvent(focus, key)
        event.accept()
        return True

    def _highlighted(self) -> Callable[[], object] | None:
        """Give the call that chooses the entry under the arrow.

        Qt's own list would choose before the key is pressed, and the Enter would then fall into a text.
        """
        if isinstance(self._popup, QMenu):
            return entry.trigger if (entry := self._popup.activeAction()) else None
        box, index = cast(QComboBox, self._popup.window().parent()), self._popup.currentIndex().row()

        def choose() -> None:
            box.setCurrentIndex(index)
            box.activated.emit(index)

        return choose


class NumberGuard(QObject):
    """Lets a field take a number only from when the reader chose it until other text, or a pause, follows.

    Only a click gives it the keyboard, or Tab in the field before it.
    """

    def __init__(self, field: QWidget, characters: str) -> None:
        super().__init__(field)
        self._field, self._characters = field, characters
        self.following: QWidget | None = None
        self._after = ""
        self.rest = QTimer(self, singleShot=True, interval=_REST_SECONDS * 1000)
        self.rest.timeout.connect(lambda: leave(field))
        field.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        field.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusOut, QEvent.Type.MouseButtonPress):
            self.rest.stop()
            self._after = ""
        if event.type() == QEvent.Type.Wheel or is_the_pages(event):
            event.ignore()
            return True
        if isinstance(event, QInputMethodEvent) and event.commitString().strip(self._characters):
            leave(self._field)
            return True
        if event.type() != QEvent.Type.KeyPress or not is_plain(key := cast(QKeyEvent, event)):
            return False
        is_digit = key.key() == Qt.Key.Key_Backspace or (key.text() and key.text() in self._characters)
        if is_digit and not self._after:
            self.rest.start()
            return False
        if key.key() == Qt.Key.Key_Tab and self.following:
            self.following.setFocus(Qt.FocusReason.TabFocusReason)
        elif key.key() in (*TAB, *ENTER, Qt.Key.Key_Backspace):
            leave(self._field)
        else:
            self._hear(key.text())
        event.accept()
        return True

    def _hear(self, character: str) -> None:
        """Take the "x" or the unit after a number. Anything else goes up to the panel, as the start of a text."""
        # A space before the number is no end of it.
        if character == " " and not self.rest.isActive():
            return
        self._after += character
        self.rest.start()
        heard = self._after.lstrip().casefold()
        if self.following and heard in _TIMES:
            self.following.setFocus(Qt.FocusReason.TabFocusReason)
        elif not any(words.startswith(heard) for words in (*_UNITS, *_TIMES)):
            text = re.sub(rf"(?i)^\s*(?:(?:{'|'.join(_UNITS)})\b[.,]?)?\s*", "", self._after)
            leave(self._field)
            for letter in text:
                typed = QKeyEvent(QEvent.Type.KeyPress, 0, Qt.KeyboardModifier.NoModifier, letter)
                QApplication.sendEvent(self._field.window().focusWidget(), typed)
