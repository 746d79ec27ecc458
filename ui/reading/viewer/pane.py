"""One pane of the viewer: a caption, an image, and a clip's controls."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QSizePolicy, QSlider

from cadx.domain.marks import Mark
from cadx.domain.report import Report
from cadx.domain.study import Image, Study
from cadx.domain.suggestion import Analysis, Sweep
from cadx.ui import theme
from cadx.ui.reading.annotations import Annotation, StudyAnnotations
from cadx.ui.reading.viewer.canvas import Canvas, Tools
from cadx.ui.reading.viewer.frame_player import FramePlayer
from cadx.ui.reading.viewer.sweep_bar import Curve, KeyFrames
from cadx.ui.widgets.blocks import button, column, keyless, label, panel, restyle


class Pane(QFrame):
    activated = Signal()
    # The frame or the selection is another.
    changed = Signal()
    kept = Signal(object, int)

    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self.setObjectName("pane")
        self.annotations: StudyAnnotations | None = None
        self.study: Study | None = None
        self.player: FramePlayer | None = None
        self.report = Report()
        self.key_frames: KeyFrames | None = None
        self._place = ""
        self._picked: Annotation | None = None
        self.caption, self.canvas = label(style="muted"), Canvas(tools)
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.canvas.pressed.connect(self._pressed)
        self.canvas.picked.connect(self._pick)
        self.canvas.drawn.connect(self._drawn)

        self._play, self._counter, self.curve = keyless(button("Play", self.toggle_play)), label(style="muted"), Curve()
        self._play.setFixedWidth(60)
        self._counter.setFixedWidth(130)
        self.scrubber = keyless(QSlider(Qt.Orientation.Horizontal))
        self.scrubber.actionTriggered.connect(lambda: self.seek(self.scrubber.sliderPosition()))
        self.curve.sought.connect(self.seek)
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        for widget, line, place in (
            (self._play, 0, 0),
            (self.scrubber, 0, 1),
            (self._counter, 0, 2),
            (self.curve, 1, 1),
        ):
            grid.addWidget(widget, line, place)
        self._controls = panel(grid)
        self._layout = column(self.caption, self.canvas, self._controls, margin=2, spacing=2)
        self._layout.setStretch(1, 1)
        self.setLayout(self._layout)
        self.empty("")

    @property
    def is_prior(self) -> bool:
        return (
            self.annotations is not None
            and self.study is not None
            and self.study.id != self.annotations.opened.study.id
        )

    @property
    def selected(self) -> Annotation | None:
        return self.canvas.selected

    def set_active(self, active: bool) -> None:
        self.setStyleSheet(f"#pane {{ border: 1px solid {theme.ACCENT if active else theme.PANEL}; }}")

    def empty(self, message: str) -> None:
        if self.player:
            self.player.close()
        self.annotations = self.study = self.player = self._picked = self.canvas.selected = None
        self.canvas.message, self.canvas.findings = message, []
        self.canvas.show_pixels(None)
        self.canvas.reset()
        self.caption.clear()
        self._controls.hide()
        self._show_sweep(None)

    def load(self, annotations: StudyAnnotations, study: Study, image: Image, place: str, frame: int = 0) -> None:
        self.empty("")
        self.annotations, self.study, self._place = annotations, study, place
        self.player = FramePlayer(self, annotations.session, annotations.jobs, image, frame)
        self.player.shown.connect(self._frame_shown)
        self.scrubber.setRange(0, image.frames - 1)
        self._controls.setVisible(image.frames > 1)
        annotations.look_at(image)
        self.refresh()

    def toggle_play(self) -> None:
        if self.player:
            self.player.play(not self.player.playing)

    def step_frame(self, by: int) -> None:
        if self.player:
            self.player.step(by)

    def delete_selected(self) -> None:
        if self.annotations and self.selected:
            self.annotations.change_mark(self.selected.image, self.selected.mark, None)

    def seek(self, frame: int) -> None:
        if self.player:
            self.player.seek(frame)
            self.activated.emit()

    def refresh(self) -> None:
        annotations, player, study, canvas = self.annotations, self.player, self.study, self.canvas
        if not (annotations and player and study):
            return
        image = player.image
        found = annotations.findings(image.id, player.frame)
        canvas.findings = [(finding, self._title(finding)) for finding in found]
        same = (f for f in found if self._picked and (f.mark == self._picked.mark if f.mark else f == self._picked))
        canvas.selected = next(same, None) or self.lesion_annotation
        canvas.frame, canvas.calibration, canvas.message = player.frame, player.calibration, player.problem
        canvas.may_draw = annotations.opened.may_report and image.id in annotations.marks
        canvas.show_pixels(player.pixels)
        canvas.update()

        when = f"OTHER STUDY, {study.date or 'no date'}" if self.is_prior else str(study.date or "")
        when = f"PHOTOGRAPHED, {study.date}" if study.photographed else when
        scale = (
            ""
            if player.calibration.regions or player.pixels is None
            else f"Not calibrated: {player.calibration.reason}"
        )
        self.caption.setText("  ·  ".join(filter(None, [when, self._place, image.side and image.side.upper(), scale])))
        restyle(self.caption, "warning" if self.is_prior else "muted")
        if image.frames > 1:
            self._play.setText("Pause" if player.playing else "Play")
            rate = f"{player.rate:.0f}/s" if player.rate else "rate unknown"
            self._counter.setText(f"{player.frame + 1}/{image.frames}  {rate}")
            if not self.scrubber.isSliderDown():
                self.scrubber.setValue(player.frame)
            analysis = annotations.analyses.get(image.id)
            self._show_sweep(analysis.sweep if isinstance(analysis, Analysis) else None)
            self.curve.frames, self.curve.frame = image.frames, player.frame
            self.curve.update()

    @property
    def lesion_annotation(self) -> Annotation | None:
        """The lesion that the AI panel and the report keys are about: the one last picked, else the newest."""
        lesions = [f for f, _ in self.canvas.findings if not f.mark or f.mark.shows_lesion]
        return self.canvas.selected if self.canvas.selected in lesions and self._picked else next(iter(lesions), None)

    def _title(self, finding: Annotation) -> str:
        key_image = finding.key_image
        index = self.report.lesion_at(key_image) if key_image and not self.is_prior else None
        return "" if index is None else f"Lesion {index + 1}"

    def _show_sweep(self, sweep: Sweep | None) -> None:
        self.curve.setVisible(sweep is not None)
        if sweep == self.curve.sweep:
            return
        self.curve.sweep = sweep
        if self.key_frames:
            self.key_frames.hide()
            self.key_frames.deleteLater()
        self.key_frames = None
        if sweep and self.annotations and self.player:
            image = self.player.image
            self.key_frames = KeyFrames(self.annotations, image.id, sweep)
            self.key_frames.sought.connect(self.seek)
            self.key_frames.kept.connect(lambda frame: self.kept.emit(image, frame))
            self._layout.addWidget(self.key_frames)

    def _frame_shown(self) -> None:
        self.refresh()
        if self.player and not self.player.playing:
            self.changed.emit()

    def _pressed(self) -> None:
        if self.player and self.player.playing:
            self.player.play(False)
        self.activated.emit()

    def _pick(self, finding: Annotation) -> None:
        self._picked = finding
        self.refresh()
        self.changed.emit()

    def _drawn(self, before: Mark | None, after: Mark) -> None:
        if self.annotations and self.player:
            self._picked = Annotation(self.player.image.id, after, None)
            self.annotations.change_mark(self.player.image.id, before, after)
