"""The large view of one item of an export, in which a reviewer erases more, puts tissue back, or holds it back."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QBoxLayout, QLabel, QPlainTextEdit, QSlider, QWidget

from cadx.app.research import review_steps, reviewing
from cadx.app.research.items import Item, Review
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.errors import describe
from cadx.domain.geometry import Box, Point
from cadx.domain.progress import Progress
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.research.contact_sheet import Canvas
from cadx.ui.widgets.blocks import button, column, label, row, to_qimage
from cadx.ui.widgets.dialogs import Question

_BEGIN = "Choose a folder and a cohort, then press Prepare. Nothing is written until you release it."
_BENEATH = QSize(640, 320)


class ItemView(QWidget):
    # An item, after a step that was saved.
    corrected = Signal(object)

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__()
        self._session, self._jobs, self._loading, self._may_look = session, jobs, Progress(), False
        self._review: Review | None = None
        self.item: Item | None = None
        self.canvas, self.text = Canvas(), QPlainTextEdit(readOnly=True)
        self.frame, self.caption = QSlider(Qt.Orientation.Horizontal), label(style="muted", wrap=True)
        self.hold = button("Hold back (H)", self.hold_back)
        self.undo = button("Undo", lambda: self._correct(self.item, review_steps.undo, held=False))
        self.put_back = button("Put back (P)", self._caption)
        self.put_back.setCheckable(True)
        self.frame.valueChanged.connect(self._load)
        self.canvas.boxed.connect(self._boxed)
        self.canvas.clicked.connect(self._clicked)
        controls = row(self.caption, self.put_back, self.undo, self.hold, wide=self.caption)
        whole = column(self.canvas, self.text, self.frame, controls)
        whole.setStretch(0, 1)
        whole.setStretch(1, 1)
        self.setLayout(whole)
        jobs.run(self, lambda _: session.user.may(Right.ADMINISTER), self._allow_looking)

    def _allow_looking(self, allowed: bool) -> None:
        self._may_look = allowed

    def open(self, review: Review | None, item: Item | None) -> None:
        self._review, self.item = review, item
        is_shown, reading = bool(item and item.frames and not item.held), bool(item and item.texts and not item.held)
        self.text.setPlainText("\n\n".join(item.texts) if item and reading else "")
        self.text.setVisible(reading)
        self.canvas.setVisible(not reading)
        self.frame.blockSignals(True)
        self.frame.setRange(0, max(0, item.frames - 1) if item else 0)
        self.frame.setValue(0)
        self.frame.blockSignals(False)
        self.frame.setVisible(is_shown and self.frame.maximum() > 0)
        for control in (self.hold, self.undo):
            control.setVisible(item is not None)
        self.hold.setEnabled(bool(item and not item.held))
        self.put_back.setChecked(False)
        self.put_back.setEnabled(is_shown)
        self.put_back.setVisible(is_shown)
        self._caption()
        if item is None:
            self.canvas.say("No study that may leave fits this cohort." if review else _BEGIN)
        elif item.held:
            self.canvas.say("Held back from every export. Undo lets it go again.")
        else:
            self.canvas.say("" if item.frames else "A report. Its coded findings leave, and its free text does not.")
        self._load()

    def _caption(self) -> None:
        hint = "Click or drag on what to put back" if self.put_back.isChecked() else "Drag to erase more"
        item = self.item
        self.caption.setText(item.name + f" · {hint}" * bool(item.frames and not item.held) if item else "")

    def _load(self) -> None:
        self._loading.cancel()
        review, item, frame = self._review, self.item, self.frame.value()
        if not (review and item and item.frames) or item.held:
            return

        def work(_: Progress) -> tuple[QImage, tuple[Box, ...]]:
            pixels, boxes = reviewing.preview(self._session, review, item, frame)
            return to_qimage(pixels), boxes

        def done(result: tuple[QImage, tuple[Box, ...]]) -> None:
            if not job.cancelled:
                self.canvas.display(*result)

        def failed(error: Exception) -> None:
            if not job.cancelled:
                self.canvas.say(describe(error))

        job = self._loading = self._jobs.run(self, work, done, failed, lane=Lane.FRAMES)

    def hold_back(self) -> None:
        self._correct(self.item, review_steps.hold_back, held=True)

    def _boxed(self, box: Box) -> None:
        if self.put_back.isChecked():
            self._put_back(box)
        else:
            self._correct(self.item, lambda session, item: review_steps.add_box(session, item, box), held=False)

    def _clicked(self, point: Point) -> None:
        beneath = [box for box in self.canvas.boxes if box.holds(point)]
        if beneath and self.put_back.isChecked():
            self._put_back(min(beneath, key=lambda box: box.area))

    def _put_back(self, box: Box) -> None:
        """Show an admin what lies beneath first. A researcher sees it once cadx has found no writing there."""
        item, frame = self.item, self.frame.value()
        assert item

        def restore(_: str) -> None:
            self._correct(item, lambda session, item: review_steps.restore(session, item, box), held=False)

        def ask(beneath: QImage) -> None:
            words = "This lies beneath the box. It will leave with every export" + ", on all frames" * (item.frames > 1)
            question = Question(self, "Put this back?", f"{words}. Go on only if it names nobody.", "Put back", restore)
            picture, layout = QLabel(alignment=Qt.AlignmentFlag.AlignCenter), question.layout()
            picture.setPixmap(QPixmap(beneath).scaled(_BENEATH, Qt.AspectRatioMode.KeepAspectRatio))
            assert isinstance(layout, QBoxLayout)
            layout.insertWidget(1, picture)
            question.setMinimumWidth(_BENEATH.width() + 32)
            question.adjustSize()

        self.put_back.setChecked(False)
        self._caption()
        if self._may_look:
            self._jobs.run(self, lambda _: to_qimage(review_steps.uncovered(self._session, item, box, frame)), ask)
        else:
            restore("")

    def _correct(self, item: Item | None, step: Callable[[Session, Item], None], held: bool) -> None:
        if item is None:
            return

        def done(_: None) -> None:
            self.corrected.emit(changed := replace(item, held=held))
            if changed == self.item:
                self._load()
            elif item == self.item:
                self.open(self._review, changed)

        self._jobs.run(self, lambda _: step(self._session, item), done)
