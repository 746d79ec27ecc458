"""The progress-and-cancel object that every long job takes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from cadx.domain.errors import CancelledError

T = TypeVar("T")


class Progress:
    """Carries progress from a job to its watcher, and a cancel back. Safe across threads."""

    def __init__(self, watcher: Callable[[str, int, int], None] | None = None) -> None:
        self._watcher = watcher
        self._cancelled = threading.Event()

    def quiet(self) -> "Progress":
        """Return a Progress that reports nothing, and is cancelled with this one."""
        silent = Progress()
        silent._cancelled = self._cancelled
        return silent

    def cancel(self) -> None:
        self._cancelled.set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def check(self) -> None:
        if self.cancelled:
            raise CancelledError

    def report(self, activity: str, done: int = 0, total: int = 0) -> None:
        """Tell the watcher how far the job has come. A total of 0 means that it is unknown."""
        if self._watcher:
            self._watcher(activity, done, total)

    def track(self, activity: str, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            self.check()
            self.report(activity, done, len(items))
            yield item
        self.report(activity, len(items), len(items))
