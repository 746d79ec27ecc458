"""Pieces of other streams, read as one."""

import bisect
import io
import itertools
from dataclasses import dataclass
from typing import Any, BinaryIO


@dataclass(frozen=True)
class Span:
    start: int
    end: int

    def __len__(self) -> int:
        return self.end - self.start


class SeekableReader(io.RawIOBase):
    """The bookkeeping of a read-only stream of known size. A subclass supplies `read_at`."""

    size = 0
    _position = 0

    def read_at(self, position: int, most: int) -> bytes | memoryview:
        raise NotImplementedError

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self.size:
            return 0
        data = self.read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Joined(SeekableReader):
    def __init__(self, pieces: list[tuple[BinaryIO, Span]]) -> None:
        self._pieces = pieces
        self._starts = [0, *itertools.accumulate(len(span) for _, span in pieces)]
        self.size = self._starts[-1]

    def read_at(self, position: int, most: int) -> bytes:
        index = bisect.bisect_right(self._starts, position) - 1
        stream, span = self._pieces[index]
        start = stream.seek(span.start + position - self._starts[index])
        return stream.read(min(most, span.end - start))
