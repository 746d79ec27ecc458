"""Frames from MP4, AVI, MOV and the MPEG inside DICOM, read from a stream so that no readable copy touches the disk."""

import os
from collections.abc import Iterator
from typing import Any

import cv2

from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.imaging.picture import Array, Picture

# FFmpeg would print its own complaints about a damaged file beside ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
# FFmpeg goes by content, and would open the network ports that a stream description names.
os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "protocol_whitelist;file"
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

# Decoding forward is exact, and cheaper than a seek over this many frames.
_NEAR = 60


class Video(Picture):
    def __init__(self, stream: Any, frames: int | None = None) -> None:
        self._stream = stream
        self._rewind()
        self.width, self.height = (
            int(self._capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        )
        self.frames = frames or int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        self.frames_per_second = self._capture.get(cv2.CAP_PROP_FPS) or None
        if self.frames < 1 or not self.width:
            raise BadInputError("The video holds no frames.")
        if self.frames > limits.FRAMES or self.width * self.height > limits.FRAME_PIXELS:
            raise BadInputError(f"The video is past the limit of {limits.FRAMES} frames or of frame size.")
        position = stream.tell()
        stream.seek(4)
        # Only MP4 and MOV carry an index that makes a seek land on the right frame.
        self._indexed = stream.read(4) == b"ftyp"
        stream.seek(position)

    def _rewind(self) -> None:
        self._stream.seek(0)
        self._capture = cv2.VideoCapture(self._stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        self._next = 0
        if not self._capture.isOpened():
            raise BadInputError("The video is damaged or empty, or uses an unknown codec.")

    def frame(self, index: int) -> Array:
        if self._indexed and not 0 <= index - self._next <= _NEAR:
            self._capture.set(cv2.CAP_PROP_POS_FRAMES, index)
            self._next = index
        elif index < self._next:
            self._rewind()
        while self._next <= index:
            if not self._capture.grab():
                raise BadInputError(f"The video is damaged: it ends at frame {self._next} of {self.frames}.")
            self._next += 1
        return cv2.cvtColor(self._capture.retrieve()[1], cv2.COLOR_BGR2RGB)

    def stream(self, step: int = 1) -> Iterator[tuple[int, Array]]:
        for index in range(0, self.frames, step):
            try:
                yield index, self.frame(index)
            except BadInputError:
                # Containers estimate their length from the duration, which can be a frame or two out.
                if index == 0 or self._next < self.frames - 2:
                    raise
                return
