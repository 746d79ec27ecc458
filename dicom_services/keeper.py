"""Keep arriving instances on a thread of its own, so that the archive can send the next meanwhile.

The archive still has what we asked for, so its Success need not wait for our disk. Only what was flushed is counted.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cadx.domain.errors import CadxError, CancelledError
from cadx.domain.progress import Progress
from cadx.imaging.dicom_file import DicomFile, text

# It may return what tells an instance from another under the same UID.
Sink = Callable[[DicomFile], object]
# Makes all that the sink has taken safe on disk.
Flush = Callable[[], object]

_WAITING_BYTES = _GROUP_BYTES = 32 * 2**20
_GROUP_SECONDS = 0.25


class Keeper:
    def __init__(self, sink: Sink, flush: Flush, progress: Progress) -> None:
        self._sink, self._flush, self._progress = sink, flush, progress
        self.expected: int | None = None
        self.kept: set[tuple[str, object]] = set()
        self.faults: Counter[str] = Counter()
        # A bug in the sink, to be raised on the thread that asked for the study.
        self.crash: Exception | None = None
        self._waiting: deque[DicomFile] = deque()
        self._group: list[tuple[str, object]] = []
        self._group_bytes = 0
        # The first image is flushed at once, so that the reader can begin.
        self._flush_at = 0.0
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="dicom-keeper", daemon=True)
        self._thread.start()

    @property
    def _has_stopped(self) -> bool:
        return self.crash is not None or self._progress.cancelled

    def put(self, file: DicomFile) -> bool:
        """Queue an instance once there is room, or say False if no more are taken."""
        with self._changed:
            self._changed.wait_for(lambda: sum(one.size for one in self._waiting) < _WAITING_BYTES)
            if self._closed or self._has_stopped:
                return False
            self._waiting.append(file)
            self._changed.notify_all()
        return True

    def close(self) -> None:
        """Keep what is queued. Once this returns, the sink is not running and is never called again."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def _work(self) -> None:
        while not self._closed or self._waiting:
            with self._changed:
                wait = self._flush_at - time.monotonic() if self._group else None
                self._changed.wait_for(lambda: self._waiting or self._closed, wait)
            if self._waiting:
                self._take(self._waiting[0])
                with self._changed:
                    self._waiting.popleft()
                    self._changed.notify_all()
            if time.monotonic() >= self._flush_at or self._group_bytes >= _GROUP_BYTES:
                self._end_group()
        self._end_group()

    def _take(self, file: DicomFile) -> None:
        if self._has_stopped:
            return
        with self._failing(1):
            self._group.append((text(file.header, "SOPInstanceUID"), self._sink(file)))
            self._group_bytes += file.size

    def _end_group(self) -> None:
        group, self._group, self._group_bytes = self._group, [], 0
        if group:
            with self._failing(len(group)):
                self._flush()
                self.kept.update(group)
                self._progress.report("Retrieving", len(self.kept), self.expected or 0)
            self._flush_at = time.monotonic() + _GROUP_SECONDS

    @contextmanager
    def _failing(self, count: int) -> Iterator[None]:
        """Record an error as the loss of so many instances."""
        try:
            yield
        except CancelledError:
            self._progress.cancel()
        except CadxError as error:
            self.faults[str(error)] += count
        except OSError as error:
            self.faults[f"It could not be saved: {error.strerror or error}."] += count
        except Exception as error:
            self.crash = error
