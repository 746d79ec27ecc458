"""Research export: choose a cohort, look through what would leave, correct it, and release it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QKeySequence, QShortcut
from PySide6.QtWidgets import QListView, QPlainTextEdit, QSlider

from cadx.app.research import releasing, reviewing
from cadx.app.research.releasing import Released
from cadx.app.research.reviewing import Item, Review
from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.deid.contact_sheet import outlined
from cadx.domain.errors import BadInputError, CancelledError, describe
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.research.contact_sheet import TILE, Canvas, ContactSheet
from cadx.ui.research.form import ExportForm
from cadx.ui.widgets.blocks import button, column, label, row, to_qimage
from cadx.ui.widgets.dialogs import Question, show_failures
from cadx.ui.widgets.page import Page

_BEGIN = "Choose a folder and a cohort, then press Prepare. Nothing is written until you release it."


class ResearchPage(Page):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.review: Review | None = None
        self._loading = Progress()
        self.form, self.canvas, self.sheet = ExportForm(), Canvas(), ContactSheet(self, self._fetch_tile)
        self.tiles = QListView()
        self.tiles.setModel(self.sheet)
        self.tiles.setViewMode(QListView.ViewMode.IconMode)
        self.tiles.setMovement(QListView.Movement.Static)
        self.tiles.setUniformItemSizes(True)
        self.tiles.setIconSize(TILE)
        self.tiles.setGridSize(TILE + QSize(12, 30))
        self.tiles.setResizeMode(QListView.ResizeMode.Adjust)
        self.tiles.setMinimumWidth(2 * TILE.width() + 48)
        self.text = QPlainTextEdit(readOnly=True)
        self.frame = QSlider(Qt.Orientation.Horizontal)
        self.caption, self.summary = label(style="muted"), label(wrap=True)
        self.prepare = button("Prepare", self._prepare, "primary")
        self.hold = button("Hold back (H)", self._hold)
        self.undo = button("Undo", lambda: self._correct(lambda item: reviewing.undo(session, item), held=False))
        self.publish = button("Release…", self._ask, "primary")

        self.form.changed.connect(lambda: self._show(None))
        self.tiles.selectionModel().currentChanged.connect(self._open)
        self.frame.valueChanged.connect(self._load)
        self.canvas.boxed.connect(self._add_box)
        QShortcut(QKeySequence("H"), self, self._hold)
        left = column(label("Research export", "title"), self.form, self.prepare, self.summary, None, self.publish)
        left.setSpacing(10)
        self.summary.setFixedWidth(self.form.width())
        right = column(self.canvas, self.text, self.frame, row(self.caption, None, self.undo, self.hold))
        right.setStretch(0, 1)
        right.setStretch(1, 1)
        whole = row(left, self.tiles, right, margin=12, spacing=12)
        whole.setStretch(1, 2)
        whole.setStretch(2, 3)
        self.setLayout(whole)
        self._show(None)

    def refresh(self) -> None:
        self.jobs.run(self, lambda _: [a.name for a in archives.list_archives(self.session)], self.form.offer_archives)

    @property
    def item(self) -> Item | None:
        index = self.tiles.currentIndex()
        return self.sheet.items[index.row()] if index.isValid() else None

    def _prepare(self) -> None:
        try:
            request = self.form.request()
        except BadInputError as error:
            self.complained.emit(str(error))
            return
        self._show(None)
        self._set_busy(True)
        self.jobs.run(
            self, lambda p: reviewing.prepare(self.session, *request, p), self._prepared, self._failed, lane=Lane.LONG
        )

    def _prepared(self, review: Review) -> None:
        self._show(review)
        self._set_busy(False)
        show_failures(self, "Set aside", review.failures)

    def _failed(self, error: Exception) -> None:
        self._set_busy(False)
        if not isinstance(error, CancelledError):
            self.complained.emit(describe(error))

    def _set_busy(self, busy: bool) -> None:
        """Disable the page while files are being written, when a correction would come too late."""
        self.setEnabled(not busy)

    def _show(self, review: Review | None) -> None:
        self.review = review
        self.sheet.show(review.items if review else [])
        self.tiles.setVisible(bool(review and review.items))
        self.tiles.setCurrentIndex(self.sheet.index(0))
        self.publish.setEnabled(review is not None)
        self._count()
        self._open()

    def _count(self) -> None:
        going = [item for item in self.sheet.items if not item.held]
        counts = self.review and {
            "Images": sum(item.frames > 0 for item in going),
            "Reports": sum(item.frames == 0 for item in going),
            "Held back": len(self.sheet.items) - len(going),
            "Set aside": len(self.review.failures),
            "Studies opted out": self.review.opted_out,
        }
        self.summary.setText("\n".join(f"{name}: {count}" for name, count in (counts or {}).items()))

    def _open(self) -> None:
        item = self.item
        reading = bool(item and item.texts and not item.held)
        self.text.setPlainText("\n\n".join(item.texts) if item and reading else "")
        self.text.setVisible(reading)
        self.canvas.setVisible(not reading)
        self.frame.blockSignals(True)
        self.frame.setRange(0, max(0, item.frames - 1) if item else 0)
        self.frame.setValue(0)
        self.frame.blockSignals(False)
        self.frame.setVisible(bool(item and item.frames > 1 and not item.held))
        for control in (self.hold, self.undo):
            control.setVisible(item is not None)
        self.hold.setEnabled(bool(item and not item.held))
        self.caption.setText(item.name + " · Drag to erase more" * bool(item.frames and not item.held) if item else "")
        if item is None:
            self.canvas.say("No study that may leave fits this cohort." if self.review else _BEGIN)
        elif item.held:
            self.canvas.say("Held back from every export. Undo lets it go again.")
        else:
            self.canvas.say("" if item.frames else "A report. Its coded findings leave, and its free text does not.")
        self._load()

    def _load(self) -> None:
        self._loading.cancel()
        review, item, frame = self.review, self.item, self.frame.value()
        if not (review and item and item.frames) or item.held:
            return

        def work(_: Progress) -> tuple[QImage, tuple[Box, ...]]:
            pixels, boxes = reviewing.preview(self.session, review, item, frame)
            return to_qimage(pixels), boxes

        def done(result: tuple[QImage, tuple[Box, ...]]) -> None:
            if not job.cancelled:
                self.canvas.display(*result)

        def failed(error: Exception) -> None:
            if not job.cancelled:
                self.canvas.say(describe(error))

        job = self._loading = self.jobs.run(self, work, done, failed, lane=Lane.FRAMES)

    def _fetch_tile(self, item: Item) -> None:
        review = self.review

        def work(_: Progress) -> QImage:
            assert review
            pixels, boxes = reviewing.preview(self.session, review, item)
            return to_qimage(np.asarray(outlined(pixels, boxes, (TILE.width(), TILE.height()))))

        # The large view says why a picture cannot be shown.
        self.jobs.run(self, work, lambda tile: self.sheet.set_tile(item, tile), lambda _: None, lane=Lane.THUMBNAILS)

    def _hold(self) -> None:
        self._correct(lambda item: reviewing.hold_back(self.session, item), held=True)

    def _add_box(self, box: Box) -> None:
        self._correct(lambda item: reviewing.add_box(self.session, item, box), held=False)

    def _correct(self, change: Callable[[Item], None], held: bool) -> None:
        if (item := self.item) is None:
            return

        def done(_: None) -> None:
            self.sheet.change(replace(item, held=held))
            self._count()
            if held == item.held:
                self._load()
            else:
                self._open()

        self.jobs.run(self, lambda _: change(item), done)

    def _ask(self) -> None:
        if review := self.review:
            texts = sum(bool(item.texts) and not item.held for item in self.sheet.items)
            words = (
                f"The export is written to {review.project.folder}. Software can miss a name, so look at every image"
            )
            words += f" and read the free text of all {texts} reports first." if texts else " first."
            Question(self, "Release the export?", words, "Release", lambda _: self._release(review))

    def _release(self, review: Review) -> None:
        def start(_: None) -> None:
            self.jobs.run(
                self,
                lambda progress: releasing.release(self.session, review, progress),
                self._released,
                self._failed,
                lane=Lane.LONG,
            )

        self._set_busy(True)
        # Behind any correction that is still being saved.
        self.jobs.run(self, lambda _: None, start, self._failed)

    def _released(self, result: Released) -> None:
        self._set_busy(False)
        self.summary.setText(result.summary)
        self.said.emit("The export was released.")
        show_failures(self, "Set aside", result.failures)
