"""Research export: choose a cohort, look through what would leave, correct it, and release it."""

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QImage, QKeySequence, QShortcut
from PySide6.QtWidgets import QListView

from cadx.app.admin.opt_out_register import restore_warning
from cadx.app.research import releasing, reviewing
from cadx.app.research.history import history_of
from cadx.app.research.items import Item, Review
from cadx.app.research.releasing import Released
from cadx.app.research.scope import Scope, WideningError
from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.deid.contact_sheet import outlined
from cadx.domain.errors import BadInputError, CancelledError, describe
from cadx.domain.progress import Progress
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.research.contact_sheet import TILE, ContactSheet
from cadx.ui.research.form import ExportForm
from cadx.ui.research.item_view import ItemView
from cadx.ui.research.project_bar import ProjectBar
from cadx.ui.widgets.blocks import button, column, label, row, to_qimage
from cadx.ui.widgets.dialogs import Question, show_failures
from cadx.ui.widgets.page import Page


class ResearchPage(Page):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session, jobs)
        self.review: Review | None = None
        self.form, self.view, self.sheet = ExportForm(), ItemView(session, jobs), ContactSheet(self, self._fetch_tile)
        self.bar, self.summary = ProjectBar(self, self.form), label(wrap=True)
        self.restored = label(style="warning", wrap=True)
        self.restored.hide()
        self.tiles = QListView()
        self.tiles.setModel(self.sheet)
        self.tiles.setViewMode(QListView.ViewMode.IconMode)
        self.tiles.setMovement(QListView.Movement.Static)
        self.tiles.setUniformItemSizes(True)
        self.tiles.setIconSize(TILE)
        self.tiles.setGridSize(TILE + QSize(12, 30))
        self.tiles.setResizeMode(QListView.ResizeMode.Adjust)
        self.tiles.setMinimumWidth(2 * TILE.width() + 48)
        self.prepare = button("Prepare", self._prepare, "primary")
        self.publish = button("Release…", self._ask, "primary")

        self.form.changed.connect(self._discard)
        self.tiles.selectionModel().currentChanged.connect(self._open)
        self.view.corrected.connect(self._corrected)
        QShortcut(QKeySequence("H"), self, self.view.hold_back)
        QShortcut(QKeySequence("P"), self, self.view.put_back.click)
        left = column(label("Research export", "title"), self.form, self.prepare, None, self.publish, spacing=10)
        middle = row(self.tiles, self.view, spacing=12)
        middle.setStretch(0, 2)
        middle.setStretch(1, 3)
        right = column(self.restored, self.bar, middle, self.summary, spacing=10)
        right.setStretch(2, 1)
        self.setLayout(row(left, right, margin=12, spacing=12, wide=right))
        self._show(None)

    def refresh(self) -> None:
        self.jobs.run(self, lambda _: [a.name for a in archives.list_archives(self.session)], self.form.offer_archives)
        self.jobs.run(self, lambda _: restore_warning(self.session), self._warn)

    def _warn(self, words: str) -> None:
        self.restored.setText(f"Nothing can be exported yet. {words}")
        self.restored.setVisible(bool(words))

    def _prepare(self, widen: bool = False) -> None:
        place = self.form.place
        try:
            if place is None:
                raise BadInputError("Choose a folder for the export.")
            request = self.form.request()
        except BadInputError as error:
            self.complained.emit(str(error))
            return

        def work(progress: Progress) -> Review:
            kept = history_of(self.session, *place).scope or Scope()
            options, layouts = kept.options(request.plain, request.free_text), request.layouts(kept)
            return reviewing.prepare(
                self.session, *place, request.cohort, options, progress, layouts=layouts, widen=widen
            )

        self._show(None)
        self._set_busy(True)
        self.jobs.run(self, work, self._prepared, self._failed, lane=Lane.LONG)

    def _prepared(self, review: Review) -> None:
        self._show(review)
        self.bar.show_prepared(review.scope)
        self._set_busy(False)
        show_failures(self, "Set aside", review.failures)

    def _failed(self, error: Exception) -> None:
        self._set_busy(False)
        if isinstance(error, WideningError):
            words = f"{error} Go on only if the project's approval allows that."
            Question(self, "Widen the project?", words, "Widen", lambda _: self._prepare(widen=True))
        elif not isinstance(error, CancelledError):
            self.complained.emit(describe(error))

    def _set_busy(self, busy: bool) -> None:
        """Disable the page while files are being written, when a correction would come too late."""
        self.setEnabled(not busy)

    def _discard(self) -> None:
        if self.review:
            self._show(None)
            self.bar.words.clear()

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
        self.summary.setText(" ".join(f"{name}: {count}." for name, count in (counts or {}).items()))

    def _open(self) -> None:
        index = self.tiles.currentIndex()
        self.view.open(self.review, self.sheet.items[index.row()] if index.isValid() else None)

    def _corrected(self, item: Item) -> None:
        self.sheet.change(item)
        self._count()

    def _fetch_tile(self, item: Item) -> None:
        review = self.review

        def work(_: Progress) -> QImage:
            assert review
            pixels, boxes = reviewing.preview(self.session, review, item)
            return to_qimage(np.asarray(outlined(pixels, boxes, (TILE.width(), TILE.height()))))

        # The large view says why a picture cannot be shown.
        self.jobs.run(self, work, lambda tile: self.sheet.set_tile(item, tile), lambda _: None, lane=Lane.THUMBNAILS)

    def _ask(self) -> None:
        if review := self.review:
            texts = sum(map(review.has_new_text, self.sheet.items))
            words = (
                f"The export is written to {review.project.folder}. Software can miss a name, so look at every image"
            )
            words += f" and read the new free text of {texts} reports first." if texts else " first."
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
        self.summary.setText(result.summary.replace("\n", " "))
        self.bar.look_up()
        self.said.emit("The export was released.")
        show_failures(self, "Check before the hand-over", [*result.warnings, *result.failures])
