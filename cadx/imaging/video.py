"""Frames from MP4, AVI, MOV and the MPEG inside DICOM, read from a stream so that no readable copy touches the disk."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2

from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Stretch
from cadx.imaging.picture import Array, Picture

# FFmpeg would print its own complaints about a damaged file beside ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
# FFmpeg goes by content, and would open the network ports that a stream description names.
# An edit list would hide frames that the file holds, and that were counted.
os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "protocol_whitelist;file|ignore_editlist;1"
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

# Decoding forward is exact, and cheaper than a seek over this many frames.
_NEAR = 60
# How many frames a video may be short of its count and still be whole.
_SLACK = 2


class Video(Picture):
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        stream.seek(4)
        is_mp4 = stream.read(4) == b"ftyp"
        # In milliseconds, in the order of showing. A container's own count is often a guess from its duration.
        times = sorted(_times(self._opened(cv2.CAP_PROP_FORMAT, -1)))
        self._rewind()
        stated = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.width, self.height = (
            int(self._capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        )
        self.frames_per_second = self._capture.get(cv2.CAP_PROP_FPS) or None
        if not times or not self.width:
            raise BadInputError("The video holds no frames.")
        if len(times) > limits.FRAMES or self.width * self.height > limits.FRAME_PIXELS:
            raise BadInputError(f"The video is past the limit of {limits.FRAMES} frames or of frame size.")
        if max(len(times), times[-1] / 1000 * (self.frames_per_second or 0) + 1) < stated - _SLACK:
            raise BadInputError(f"The video is damaged: it ends at frame {len(times)} of {stated:.0f}.")
        self.calibrate(replace(self.calibration, stretch=self._stretch()))
        self.frames, self._times = len(times), times
        # Only MP4 and MOV carry an index to seek by. Where a seek has landed is known by the time of the frame there.
        places = {time: index for index, time in enumerate(times)}
        self._places = places if is_mp4 and len(places) == len(times) else {}

    def frame(self, index: int) -> Array:
        if not 0 <= index < self.frames:
            raise BadInputError(f"There is no frame {index}: the video has {self.frames}.")
        if self._places and not -1 <= index - self._next <= _NEAR:
            self._seek(index)
        elif index < self._next - 1:
            self._rewind()
        while self._next <= index:
            if not self._capture.grab():
                ended = self._next
                self._rewind()
                raise _EndedError(f"The video is damaged: it ends at frame {ended} of {self.frames}.")
            self._next += 1
        return cv2.cvtColor(self._capture.retrieve()[1], cv2.COLOR_BGR2RGB)

    def stream(self, step: int = 1) -> Iterator[tuple[int, Array]]:
        for index in range(0, self.frames, step):
            try:
                yield index, self.frame(index)
            except _EndedError:
                # A stream that was cut out of a longer one has a frame or two that cannot be decoded.
                if index == 0 or index < self.frames - _SLACK:
                    raise
                return

    def _opened(self, *settings: int) -> cv2.VideoCapture:
        self._stream.seek(0)
        capture = cv2.VideoCapture(self._stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1, *settings])
        if not capture.isOpened():
            raise BadInputError("The video is damaged or empty, or uses an unknown codec.")
        return capture

    def _rewind(self) -> None:
        self._capture, self._next = self._opened(), 0

    def _seek(self, index: int) -> None:
        """Go to a frame at or before this one. OpenCV assumes a steady rate, so it may land well past its aim."""
        for back in (0, _NEAR // 4, _NEAR, 4 * _NEAR):
            if back < index:
                self._capture.set(cv2.CAP_PROP_POS_MSEC, self._times[index - back])
                landed = self._places.get(_time(self._capture)) if self._capture.grab() else None
                if landed is not None and landed <= index:
                    self._next = landed + 1
                    return
        self._rewind()

    def _stretch(self) -> Stretch:
        across, down = (self._capture.get(side) for side in (cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN))
        if self._capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180:
            across, down = down, across
        return Stretch.of_pixel(across, down) if min(across, down) > 0 else Stretch()


class _EndedError(BadInputError):
    pass


def _time(capture: cv2.VideoCapture) -> float:
    return round(capture.get(cv2.CAP_PROP_POS_MSEC), 2)


def _times(capture: cv2.VideoCapture) -> list[float]:
    times: list[float] = []
    while len(times) <= limits.FRAMES and capture.grab():
        times.append(_time(capture))
    return times
