"""The check that follows every test."""

import threading

import pytest
from PySide6.QtWidgets import QLabel

from support.leaks import no_leaks


def test_a_thread_that_goes_on_fails_the_test():
    stop = threading.Event()
    with pytest.raises(AssertionError, match="Left behind: thread waiting"), no_leaks(grace=0):
        threading.Thread(target=stop.wait, name="waiting").start()
    stop.set()


def test_a_widget_that_is_not_deleted_fails_the_test(qapp):
    with pytest.raises(AssertionError, match="Left behind: widget QLabel"), no_leaks():
        label = QLabel()
    label.deleteLater()
