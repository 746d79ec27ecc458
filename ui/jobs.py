"""Run blocking calls on threads, and hand their results back to the Qt thread."""

import os
import sys
import traceback
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from typing import Any, TypeVar

import shiboken6
from PySide6.QtCore import QObject, Qt, Signal

from cadx.domain.errors import CadxError, CancelledError, describe
from cadx.domain.progress import Progress

T = TypeVar("T")
# A job's owner, its callback, and its result or error.
_Answer = tuple[QObject, Callable[[Any], object] | None, Any]


class Lane(Enum):
    """A queue of jobs, which run in order and never wait for another lane's."""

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
    """Lower the priority of a lane that runs networks, whose own threads inherit it. Only Linux ranks threads so."""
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
        self._unheld: Collection[QObject] | None = None
        self._held: list[_Answer] = []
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
        """Queue `work`, which must not touch a widget, on a lane.

        `done` or `failed` then runs on the Qt thread, unless the owner is gone.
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
            self._ended.emit((progress, (owner, *outcome)))

        if not self._closed:
            self._running[progress] = lane
            self._lanes[lane].submit(job)
        return progress

    def _report(self, progress: Progress, activity: str, count: int, total: int) -> None:
        # Qt's integers have 32 bits, and a job may count bytes.
        scale = 1 + total // 2**30
        self.progressed.emit(progress, activity, count // scale, total // scale)

    def _deliver(self, ending: tuple[Progress, _Answer]) -> None:
        progress, answer = ending
        self.progressed.emit(progress, "", 0, 0)
        del self._running[progress]
        self._answer(answer)

    def _answer(self, answer: _Answer) -> None:
        owner, callback, value = answer
        if not (callback and shiboken6.isValid(owner)) or self._closed:
            return
        if self._unheld is None or owner in self._unheld:
            callback(value)
        else:
            self._held.append(answer)

    def hold(self, but: Collection[QObject]) -> None:
        """Keep back the callbacks of all other owners until `resume`. The jobs themselves go on."""
        self._unheld = but

    def discard_held(self) -> None:
        self._held.clear()

    def resume(self) -> None:
        """Run the callbacks that were kept back, in order."""
        held, self._held, self._unheld = self._held, [], None
        for answer in held:
            self._answer(answer)

    def _complain(self, error: Exception) -> None:
        if not isinstance(error, CancelledError):
            self.failed.emit(describe(error))

    def cancel_all(self) -> None:
        """Cancel every job except database writes."""
        for progress, lane in self._running.items():
            if lane is not Lane.RECORDS:
                progress.cancel()

    def close(self) -> None:
        self._closed = True
        self.cancel_all()
        for executor in self._lanes.values():
            executor.shutdown()
