"""One pane of the viewer: a caption, an image, and a clip's controls."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QWheelEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from cadx.domain.lesion import KeyImage
from cadx.domain.marks import Mark
from cadx.domain.study import Image, Study
from cadx.domain.suggestion import Analysis
from cadx.ui import theme
from cadx.ui.reading.annotations import Annotation, StudyAnnotations
from cadx.ui.reading.viewer.canvas import Canvas, Tools
from cadx.ui.reading.viewer.clip_bar import ClipBar
from cadx.ui.reading.viewer.dwell import Dwell
from cadx.ui.reading.viewer.frame_overlays import Overlay, overlays_on
from cadx.ui.reading.viewer.frame_player import FramePlayer
from cadx.ui.reading.viewer.image_view import Notches
from cadx.ui.reading.viewer.shown_study import Adjustment, ShownStudy
from cadx.ui.widgets.blocks import column, label, restyle

# How long the last image may stay on screen while the next is decoded, so that scrolling does not flash black.
_HOLD_MS = 150


class Pane(QFrame):
    activated = Signal()
    # The frame or the selection is another.
    changed = Signal()
    kept = Signal(object, int)
    picked = Signal(object)
    scrolled = Signal(int)

    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self.setObjectName("pane")
        self.annotations: StudyAnnotations | None = None
        self.shown: ShownStudy | None = None
        self.player: FramePlayer | None = None
        self._picked: Overlay | None = None
        # What the reader has just drawn, until the AI's outline of it has been told of too.
        self._drawn: Mark | None = None
        # What to bring into sight once the image is there.
        self._sought: KeyImage | None = None
        self._notches = Notches()
        self._hold = QTimer(self, singleShot=True, interval=_HOLD_MS)
        self._hold.timeout.connect(lambda: self.setUpdatesEnabled(True))
        self.caption, self.conflict = label(style="muted"), label(style="warning", wrap=True)
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.canvas, self.clip, self.dwell = Canvas(tools), ClipBar(), Dwell(self)
        self.canvas.pressed.connect(self._pressed)
        self.canvas.picked.connect(self._pick)
        self.canvas.drawn.connect(self._draw)
        self.canvas.painted.connect(self.dwell.painted)
        self.clip.toggled.connect(self.toggle_play)
        self.clip.sought.connect(self.seek)
        self.clip.kept.connect(lambda frame: self.kept.emit(self.image, frame))
        layout = column(self.caption, self.conflict, self.canvas, self.clip, margin=2, spacing=2)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.empty("")

    @property
    def study(self) -> Study | None:
        return self.shown.study if self.shown else None

    @property
    def image(self) -> Image | None:
        return self.player.image if self.player else None

    @property
    def place(self) -> int | None:
        """Its image's place in the order of the exam, from 0."""
        return self.shown.place_of(self.image.id) if self.shown and self.image else None

    @property
    def is_prior(self) -> bool:
        return self.shown is not None and self.shown.is_prior

    @property
    def selected(self) -> Annotation | None:
        """The mark or outline last picked, else the lesion's."""
        return _annotation_of(self.canvas.selected)

    @property
    def caliper(self) -> Mark | None:
        """The reader's caliper that is selected, else her newest on this frame."""
        marks = (one.mark for one in (self.selected, *self.canvas.overlays) if one)
        return next((mark for mark in marks if mark and mark.kind == "caliper"), None)

    @property
    def lesion_annotation(self) -> Annotation | None:
        return _annotation_of(self._lesion)

    @property
    def key_image(self) -> KeyImage | None:
        """The lesion's view, even where only the exam's answer or the report knows of it."""
        return self._lesion.key_image if self._lesion else None

    @property
    def _lesion(self) -> Overlay | None:
        """The lesion that the report's keys are about: the one picked, else the current finding's, else the newest."""
        lesions = [one for one in self.canvas.overlays if not one.mark or one.mark.shows_lesion]
        picked = [one for one in lesions if self._picked and one.is_same(self._picked)]
        current = [one for one in lesions if one.is_of(self.canvas.tools.current)]
        return next(iter(picked or current or [one for one in lesions if not one.is_faint]), None)

    def set_active(self, active: bool) -> None:
        style = f"#pane {{ border: 1px solid {theme.ACCENT if active else theme.PANEL}; }}"
        if style != self.styleSheet():
            self.setStyleSheet(style)

    def empty(self, message: str) -> None:
        self._close_image()
        self.annotations = self.shown = None
        self.canvas.message, self.canvas.adjustment = message, Adjustment()
        self.canvas.recentre()
        self.caption.clear()
        self.conflict.hide()
        self.setUpdatesEnabled(True)

    def load(self, annotations: StudyAnnotations, shown: ShownStudy, image: Image, at: KeyImage | None = None) -> None:
        """Show an image, at the frame and the place of a view of it if one is given."""
        if shown is not self.shown:
            self.empty("")
        self.annotations, self.shown = annotations, shown
        if self.player and image == self.image and not self.player.problem:
            self._picked = self._drawn = None
            self.player.seek(at.frame if at else self.player.frame)
        else:
            if self.canvas.has_image:
                self.setUpdatesEnabled(False)
                self._hold.start()
            self._close_image()
            self.player = FramePlayer(self, annotations.session, annotations.jobs, image, at.frame if at else 0)
            self.player.shown.connect(self._frame_shown)
            self.dwell.watch(image.id, image.frames)
        self._sought = at
        annotations.look_at(image)

    def toggle_play(self) -> None:
        if self.player:
            self.player.play(not self.player.playing)

    def step_frame(self, by: int) -> None:
        if self.player:
            self.player.step(by)

    def seek(self, frame: int) -> None:
        if self.player:
            self.player.seek(frame)
            self.activated.emit()

    def delete_selected(self) -> None:
        if self.annotations and self.selected:
            self.annotations.change_mark(self.selected.image, self.selected.mark, None)

    def refresh(self) -> None:
        annotations, player, shown, canvas = self.annotations, self.player, self.shown, self.canvas
        if not (annotations and player and shown):
            return
        image = player.image
        if canvas.frame != player.frame:
            canvas.abandon_drawing()
        canvas.overlays = overlays_on(shown, image.id, player.frame, annotations.findings(image.id, player.frame))
        picked = (one for one in canvas.overlays if self._picked and one.is_same(self._picked))
        canvas.selected = next(picked, None) or self._lesion
        canvas.frame, canvas.ink, canvas.message = player.frame, player.ink, player.problem
        canvas.may_draw = annotations.opened.may_report and image.id in annotations.marks
        canvas.adjustment = shown.adjustment
        canvas.show_pixels(player.pixels)
        size = canvas.picture.width(), canvas.picture.height()
        canvas.calibration = player.calibration.with_scale(annotations.marks.get(image.id, ()), *size)
        if canvas.has_image and self._sought and self._sought.box:
            canvas.bring_into_sight(self._sought.box)
            self._sought = None
        self._show_caption(shown, player)
        if image.frames > 1:
            analysis = None if shown.answer.withheld else annotations.analyses.get(image.id)
            self.clip.show_clip(annotations, player, analysis.sweep if isinstance(analysis, Analysis) else None)
        if self._drawn and (drawn := self.selected) and drawn.mark == self._drawn and drawn.opinion:
            # The finding is made of that outline, which a loose box or a click does not match.
            self._drawn = None
            self._tell_of(drawn.key_image)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """The wheel passes over a clip as over a still. With Shift, it steps its frames."""
        if not (steps := self._notches.steps(event)):
            return
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.step_frame(steps)
        else:
            self.scrolled.emit(steps)

    def hideEvent(self, event: QHideEvent) -> None:
        self.dwell.stop()
        if self.player and self.player.playing:
            self.player.play(False)

    def _close_image(self) -> None:
        if self.player:
            self.player.close()
        self.player = self._picked = self._drawn = self._sought = self.canvas.selected = None
        self.canvas.overlays, self.canvas.titles = [], []
        self.canvas.abandon_drawing()
        self.canvas.show_pixels(None)
        self.clip.clear()
        self.dwell.watch(None)

    def _show_caption(self, shown: ShownStudy, player: FramePlayer) -> None:
        study, read = shown.study, shown.answer.label_of(player.image.id)
        other = "PHOTOGRAPHED" if study.photographed else "OTHER STUDY" * shown.is_prior
        calibration = self.canvas.calibration
        is_calibrated = calibration.regions or player.pixels is None
        words = [
            other and f"{other}, {study.date or 'no date'}",
            "" if self.place is None else f"Image {self.place + 1} of {len(shown.images)}",
            read.place,
            read.plane,
            "Scale set by the reader" * calibration.by_reader,
            "" if is_calibrated else f"Not calibrated: {calibration.reason}",
        ]
        self.caption.setText("  ·  ".join(filter(None, words)))
        restyle(self.caption, "warning" if shown.is_prior else "muted")
        self.conflict.setText(" ".join(read.conflicts))
        self.conflict.setVisible(bool(read.conflicts))

    def _frame_shown(self) -> None:
        self.refresh()
        self.setUpdatesEnabled(True)
        if self.player and not self.player.playing:
            self.changed.emit()

    def _pressed(self) -> None:
        if self.player and self.player.playing:
            self.player.play(False)
        self.activated.emit()

    def _pick(self, overlay: Overlay) -> None:
        self._picked, self._drawn = overlay, None
        self.refresh()
        self.changed.emit()
        key_image = overlay.key_image
        if overlay.finding and key_image and not overlay.finding.shows(key_image):
            key_image = next(view.key_image for view in overlay.finding.views if view.image == key_image.image)
        elif overlay.mark and overlay.mark.kind == "dismissal":
            key_image = overlay.mark.view_on(overlay.annotation.image)
        self._tell_of(key_image)

    def _draw(self, before: Mark | None, after: Mark) -> None:
        if self.annotations and self.image:
            annotation = Annotation(self.image.id, after, None)
            self._picked, self._drawn = Overlay(annotation), after
            self.annotations.change_mark(annotation.image, before, after)
            if self._drawn:
                self._tell_of(annotation.key_image)

    def _tell_of(self, key_image: KeyImage | None) -> None:
        # Another study's image must never become a key image of this report.
        if key_image and not self.is_prior:
            self.picked.emit(key_image)


def _annotation_of(overlay: Overlay | None) -> Annotation | None:
    return overlay.annotation if overlay and (overlay.mark or overlay.annotation.opinion) else None
