"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from cadx.domain import limits
from cadx.domain.calibration import Calibration
from cadx.domain.geometry import SQUARE, Stretch

Array = NDArray[Any]


def true_shape(pixels: Array, stretch: Stretch) -> Array:
    """Resample a frame to square pixels."""
    if stretch == SQUARE:
        return pixels
    import cv2

    return cv2.resize(pixels, stretch.size(pixels.shape[1], pixels.shape[0]), interpolation=cv2.INTER_CUBIC)


class Picture(ABC):
    """A still or a clip. Frames are 8-bit, grey or RGB, and decoded one at a time. Use it from one thread at a time.

    Sizes and places are in the file's own pixels. Whoever draws or analyses a frame applies `calibration.stretch`.
    """

    width: int
    height: int
    frames: int = 1
    frames_per_second: float | None = None
    calibration = Calibration(reason="this kind of file has no scale")
    # Why the header rules out analysis as B-mode breast ultrasound, if it does.
    unsuitable: str | None = None
    # One panel of a paper report, already cut out and upright.
    photographed = False

    @abstractmethod
    def frame(self, index: int) -> Array: ...

    def calibrate(self, calibration: Calibration) -> None:
        """Take the file's scale and shape. Past any true shape, the frames are shown as stored and are not rated."""
        aspect = max(calibration.stretch)
        if aspect > limits.PIXEL_ASPECT or aspect * self.width * self.height > limits.FRAME_PIXELS:
            reason = f"the file gives its pixels a shape of {aspect:.0f} to 1, which cannot be drawn"
            calibration, self.unsuitable = Calibration(reason=reason), f"The true shape is not known: {reason}."
        self.calibration = calibration

    def stream(self, step: int = 1) -> Iterator[tuple[int, Array]]:
        for index in range(0, self.frames, step):
            yield index, self.frame(index)


class Squared(Picture):
    """Another picture in its true shape, with square pixels."""

    def __init__(self, source: Picture) -> None:
        self._source, self._stretch = source, source.calibration.stretch
        self.width, self.height = self._stretch.size(source.width, source.height)
        self.frames, self.frames_per_second = source.frames, source.frames_per_second
        self.calibration, self.unsuitable = source.calibration.squared(), source.unsuitable

    def frame(self, index: int) -> Array:
        return true_shape(self._source.frame(index), self._stretch)

    def stream(self, step: int = 1) -> Iterator[tuple[int, Array]]:
        return ((index, true_shape(pixels, self._stretch)) for index, pixels in self._source.stream(step))


class Still(Picture):
    def __init__(self, pixels: Array) -> None:
        self._pixels = pixels
        self.height, self.width = pixels.shape[:2]

    def frame(self, index: int) -> Array:
        return self._pixels
