"""Decide when an image has been viewed."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

# Longer than an image stays while the wheel spins or an arrow key is held.
MOMENT_MS = 250
# A clip is viewed once a frame of each of so many equal stretches was shown, which allows for dropped frames.
_STRETCHES = 20


class Dwell(QTimer):
    """Times one pane's image, from the paint that leaves nothing of it unseen."""

    viewed = Signal(int)

    def __init__(self, pane: QWidget) -> None:
        super().__init__(pane, singleShot=True)
        self._pane = pane
        self._image: int | None = None
        self._frames = 1
        self._seen: set[int] = set()
        self.timeout.connect(self._ended)

    def watch(self, image: int | None, frames: int = 1) -> None:
        self.stop()
        self._image, self._frames, self._seen = image, frames, set()

    def painted(self, frame: int) -> None:
        if self._image is not None and not self.isActive() and self._is_on_screen:
            stretches = min(self._frames, _STRETCHES)
            self._seen.add(frame * stretches // self._frames)
            if len(self._seen) == stretches:
                self.start(MOMENT_MS if self._frames == 1 else 0)

    @property
    def _is_on_screen(self) -> bool:
        return self._pane.isVisible() and not self._pane.window().isMinimized()

    def _ended(self) -> None:
        if self._image is not None and self._is_on_screen:
            image, self._image = self._image, None
            self.viewed.emit(image)
