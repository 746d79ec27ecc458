"""Tell the keys that typing and dictation send from those that the user chose to press."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QGuiApplication, QKeyEvent, QWindow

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


class RepeatGuard(QObject):
    """Drops the repeats of a held chord that Qt takes for new presses, so that holding Ctrl+Enter cannot sign.

    X11 sends a repeat as a release and a press with one timestamp. Qt misses the pair if it reads them apart.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._released: tuple[int, int] | None = None
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.focusWindowChanged.connect(self._watch)

    def _watch(self, window: QWindow | None) -> None:
        if window:
            window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Events that a program makes up have no timestamp.
        if not isinstance(event, QKeyEvent) or event.isAutoRepeat() or not event.timestamp() or is_plain(event):
            return False
        stroke = event.key(), event.timestamp()
        if event.type() == QEvent.Type.KeyRelease:
            self._released = stroke
        elif stroke == self._released:
            event.accept()
            return True
        return False
