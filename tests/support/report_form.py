"""Work the report's form as a reader does, slips included."""

import threading
from contextlib import contextmanager

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cadx.domain.errors import WorkspaceError

_KEYS = {"\n": Qt.Key.Key_Return, "\t": Qt.Key.Key_Tab}


def dictate(user, text):
    """Send each character to wherever the keyboard then is."""
    for character in text:
        target = QApplication.activePopupWidget() or QApplication.focusWidget() or user.window
        QTest.keyClick(target.focusWidget() or target, _KEYS.get(character, character))
        QApplication.processEvents()
    user.settle()


def ask(user, open_dialog):
    """Open a dialog, and wait until it has the keyboard."""
    open_dialog()
    user.settle()
    dialog = user.dialog
    dialog.activateWindow()
    user.until(dialog.isActiveWindow)
    return dialog


def choose(user, choice, value):
    assert choice.isVisible()
    user.pick(choice, choice.values.index(value))


def turn_to(user, place):
    tabs = user.reading.report.tabs
    user.click(tabs, tabs.tabRect(place % tabs.count()).center().toPointF())


@contextmanager
def waiting(user):
    """Keep the database busy, so that what the block asks for is still under way when it ends."""
    go_on = threading.Event()
    user.window.jobs.run(user.window, lambda _: go_on.wait())
    try:
        yield
    finally:
        go_on.set()
    user.settle()


@contextmanager
def full_disk(module, name):
    def refuse(*_, **__):
        raise WorkspaceError("The disk is full.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, name, refuse)
        yield
