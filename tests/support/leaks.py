"""Find the threads and widgets that a test leaves behind. They would crash or slow some later test."""

import sys
import threading
from contextlib import contextmanager


def _threads():
    # A download's progress bar starts one monitor for the life of the process.
    return {thread for thread in threading.enumerate() if not type(thread).__module__.startswith("tqdm")}


def _windows():
    # Most tests never load Qt.
    if "PySide6.QtWidgets" not in sys.modules:
        return set()
    from PySide6.QtCore import QEvent
    from PySide6.QtWidgets import QApplication

    if not QApplication.instance():
        return set()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return {widget for widget in QApplication.topLevelWidgets() if widget.parent() is None}


@contextmanager
def no_leaks(grace=5):
    """A thread that was told to stop has `grace` seconds to do so."""
    threads, windows = _threads(), _windows()
    yield
    for thread in _threads() - threads:
        thread.join(grace)
    leaked = [f"thread {thread.name}" for thread in _threads() - threads]
    leaked += [f"widget {type(widget).__name__}" for widget in _windows() - windows]
    assert not leaked, f"Left behind: {', '.join(sorted(leaked))}"
