"""Run blocking calls on threads, and hand their results back to the Qt thread."""

import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from typing import Any, TypeVar

import shiboken6
from PySide6.QtCore import QObject, Qt, Signal

from cadx.domain.errors import CadxError, CancelledError, describe
from cadx.domain.progress import Progress

T = TypeVar("T")


class Lane(Enum):
    """Jobs in one lane run in order, and never wait for another lane's."""

    RECORDS = auto()
    FRAMES = auto()
    THUMBNAILS = auto()
    MODEL = auto()
    ANALYSIS = auto()
    SEARCH = auto()
    NETWORK = auto()
    BACKGROUND = auto()
    DELIVERY = auto()
    # Statistics, imports, exports and backups.
    LONG = auto()


def _give_way(lane: Lane) -> None:
    """Only Linux ranks threads this way. The networks' own threads inherit it, and so leave the window its core."""
    if sys.platform == "linux" and lane in (Lane.MODEL, Lane.ANALYSIS):
        os.nice(5)


class Jobs(QObject):
    failed = Signal(str)
    # (the job's Progress, activity, done, total). An empty activity means that the job has ended.
    progressed = Signal(object, str, int, int)
    _ended = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._lanes = {lane: ThreadPoolExecutor(1, f"cadx-{lane.name.lower()}", _give_way, (lane,)) for lane in Lane}
        self._running: dict[Progress, Lane] = {}
        self._closed = False
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not self._running

    def run(
        self,
        owner: QObject,
        work: Callable[[Progress], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        *,
        lane: Lane = Lane.RECORDS,
    ) -> Progress:
        """`done` or `failed` runs on the Qt thread, unless the owner is gone. `work` must not touch a widget.

        Reported progress appears in the status bar, with a cancel button. Without `failed`, so does an error.
        """
        progress = Progress(lambda activity, count, total: self._report(progress, activity, count, total))

        def job() -> None:
            outcome: tuple[Any, Any]
            try:
                progress.check()
                outcome = done, work(progress)
            except Exception as error:
                if os.environ.get("CADX_DEBUG") and not isinstance(error, CadxError):
                    traceback.print_exc()
                outcome = failed or self._complain, error
            self._ended.emit((owner, progress, *outcome))

        if not self._closed:
            self._running[progress] = lane
            self._lanes[lane].submit(job)
        return progress

    def _report(self, progress: Progress, activity: str, count: int, total: int) -> None:
        # Qt's integers have 32 bits, and a job may count bytes.
        scale = 1 + total // 2**30
        self.progressed.emit(progress, activity, count // scale, total // scale)

    def _deliver(self, ending: tuple[QObject, Progress, Callable[[Any], object] | None, Any]) -> None:
        owner, progress, callback, value = ending
        self.progressed.emit(progress, "", 0, 0)
        del self._running[progress]
        if callback and shiboken6.isValid(owner) and not self._closed:
            callback(value)

    def _complain(self, error: Exception) -> None:
        if not isinstance(error, CancelledError):
            self.failed.emit(describe(error))

    def cancel_all(self) -> None:
        """But for the writing of records."""
        for progress, lane in self._running.items():
            if lane is not Lane.RECORDS:
                progress.cancel()

    def close(self) -> None:
        self._closed = True
        self.cancel_all()
        for executor in self._lanes.values():
            executor.shutdown()
