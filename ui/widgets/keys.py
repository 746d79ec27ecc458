"""Tell the keys that typing and dictation send from those that the user chose to press."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

_Modifier = Qt.KeyboardModifier
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
TAB = (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)


def is_plain(event: QKeyEvent) -> bool:
    """Whether a key is part of a text: a character, Enter, Tab or Backspace, with at most Shift or AltGr."""
    held = event.modifiers() & (_Modifier.ControlModifier | _Modifier.AltModifier | _Modifier.MetaModifier)
    is_character = event.text() != "" and event.text().isprintable()
    # Windows reports AltGr as Ctrl+Alt.
    if held == _Modifier.ControlModifier | _Modifier.AltModifier:
        return is_character
    return not held and (is_character or event.key() in (*ENTER, *TAB, Qt.Key.Key_Backspace))


def is_confirmation(event: QKeyEvent) -> bool:
    """Whether a key is a fresh press of Ctrl+Enter."""
    held = event.modifiers() & ~_Modifier.KeypadModifier
    return event.key() in ENTER and held == _Modifier.ControlModifier and not event.isAutoRepeat()
