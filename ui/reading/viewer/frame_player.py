"""One open image: its frames are decoded off the Qt thread, and a clip plays by the clock."""

import time
from contextlib import ExitStack
from dataclasses import replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from cadx.app.session import Session
from cadx.app.studies import viewing
from cadx.domain.calibration import Calibration
from cadx.domain.errors import describe
from cadx.domain.study import Image
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.overlay_planes import Ink
from cadx.imaging.picture import Array
from cadx.ui.jobs import Jobs, Lane

_USUAL_RATE = 30.0


class FramePlayer(QObject):
    shown = Signal()

    def __init__(self, parent: QObject, session: Session, jobs: Jobs, image: Image, frame: int = 0) -> None:
        super().__init__(parent)
        self._session, self._jobs, self.image = session, jobs, image
        self.pixels: Array | None = None
        self.frame, self.problem = frame, ""
        self.calibration, self.ink = Calibration(), Ink()
        self.rate: float | None = None
        # The frames lane alone touches these two.
        self._open = ExitStack()
        self._picture: DicomPicture | None = None
        self._wanted, self._decoding, self._closed = frame, False, False
        self._clock = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        self._started = 0.0
        self._decode()

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    def play(self, playing: bool) -> None:
        if playing and self.image.frames > 1:
            rate = self.rate or _USUAL_RATE
            self._started = time.monotonic() - self.frame / rate
            # Ticking faster than the frames come keeps rounding from dropping any.
            self._clock.start(max(2, int(250 / rate)))
        else:
            self._clock.stop()
            self._wanted = self.frame
        self.shown.emit()

    def seek(self, frame: int) -> None:
        self._clock.stop()
        self._want(max(0, min(frame, self.image.frames - 1)))

    def step(self, by: int) -> None:
        self.seek(self._wanted + by)

    def close(self) -> None:
        self._closed = True
        self._clock.stop()
        self.blockSignals(True)
        self._jobs.run(self, lambda _: self._open.close(), lane=Lane.FRAMES)
        self.deleteLater()

    def _tick(self) -> None:
        self._want(int((time.monotonic() - self._started) * (self.rate or _USUAL_RATE)) % self.image.frames)

    def _want(self, frame: int) -> None:
        self._wanted = frame
        if frame != self.frame and not self._decoding:
            self._decode()

    def _decode(self) -> None:
        frame = self._wanted

        def work(_: object) -> tuple[DicomPicture, Array, Ink] | None:
            if self._closed:
                return None
            self._picture = self._picture or self._open.enter_context(viewing.open_image(self._session, self.image.id))
            return self._picture, self._picture.frame(frame), self._picture.ink(frame)

        def ended(outcome: tuple[DicomPicture, Array, Ink] | Exception | None) -> None:
            self._decoding, self.frame = False, frame
            if isinstance(outcome, tuple):
                picture, self.pixels, self.ink = outcome
                # An earlier release may have stored too few frames, and opening the image has just mended that.
                self.image = replace(self.image, frames=picture.frames)
                self.calibration, self.rate, self.problem = picture.calibration, picture.frames_per_second, ""
            elif outcome:
                self.pixels, self.problem = None, describe(outcome)
                self._clock.stop()
            self.shown.emit()
            if not self._closed:
                self._want(self._wanted)

        self._decoding = True
        self._jobs.run(self, work, ended, ended, lane=Lane.FRAMES)
