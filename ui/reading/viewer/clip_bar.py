"""A clip's controls: play, scrub, and what the AI picked."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QGridLayout, QSlider, QWidget

from cadx.domain.suggestion import Sweep
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.viewer.frame_player import FramePlayer
from cadx.ui.reading.viewer.sweep_bar import Curve, KeyFrames
from cadx.ui.widgets.blocks import button, keyless, label

# In a narrower pane, the AI's frames would leave too little of the clip. The curve still marks them.
_ROOMY = 560


class _Scrubber(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Leaves the wheel to the pane, since these controls can come under the pointer as it turns."""
        event.ignore()


class ClipBar(QWidget):
    toggled = Signal()
    sought = Signal(int)
    kept = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.key_frames: KeyFrames | None = None
        self._play, self._counter = keyless(button("Play", self.toggled.emit)), label(style="muted")
        self._play.setFixedWidth(60)
        self._counter.setFixedWidth(130)
        self.scrubber, self.curve = keyless(_Scrubber(Qt.Orientation.Horizontal)), Curve()
        self.scrubber.actionTriggered.connect(lambda: self.sought.emit(self.scrubber.sliderPosition()))
        self.curve.sought.connect(self.sought)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(0)
        for place, widget in enumerate((self._play, self.scrubber, self._counter)):
            self._grid.addWidget(widget, 0, place)
        self._grid.addWidget(self.curve, 1, 1)
        self.curve.hide()

    def clear(self) -> None:
        self.hide()
        self._forget_sweep()

    def show_clip(self, annotations: StudyAnnotations, player: FramePlayer, sweep: Sweep | None) -> None:
        frames = player.image.frames
        self._play.setText("Pause" if player.playing else "Play")
        rate = f"{player.rate:.0f}/s" if player.rate else "rate unknown"
        self._counter.setText(f"{player.frame + 1}/{frames}  {rate}")
        self.scrubber.setRange(0, frames - 1)
        if not self.scrubber.isSliderDown():
            self.scrubber.setValue(player.frame)
        if sweep != self.curve.sweep:
            self._forget_sweep()
            if sweep:
                self.curve.sweep, self.key_frames = sweep, KeyFrames(annotations, player.image.id, sweep)
                self.key_frames.sought.connect(self.sought)
                self.key_frames.kept.connect(self.kept)
                self._grid.addWidget(self.key_frames, 2, 0, 1, 3)
                self.key_frames.setVisible(self.width() >= _ROOMY)
                self.curve.show()
        self.curve.frames, self.curve.frame = frames, player.frame
        self.curve.update()
        self.show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.key_frames:
            self.key_frames.setVisible(self.width() >= _ROOMY)

    def _forget_sweep(self) -> None:
        if self.key_frames:
            self.key_frames.hide()
            self.key_frames.deleteLater()
        self.key_frames = self.curve.sweep = None
        self.curve.hide()
