"""The viewer as the page sees it: the panes under their toolbar, and the contact sheet that goes with them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from cadx.app.studies import exam, viewed, viewing
from cadx.domain.exam import ExamAnswer, Finding
from cadx.domain.lesion import KeyImage
from cadx.domain.progress import Progress
from cadx.domain.report import Report
from cadx.domain.study import Image, Study
from cadx.ui.jobs import Lane
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.viewer.canvas import Tools
from cadx.ui.reading.viewer.contact_sheet import ContactSheet
from cadx.ui.reading.viewer.own_window import OwnWindow
from cadx.ui.reading.viewer.pane import Pane
from cadx.ui.reading.viewer.pane_grid import PaneGrid
from cadx.ui.reading.viewer.shown_study import Adjustment, ShownStudy
from cadx.ui.reading.viewer.toolbar import LAYOUTS, TOOLS, Toolbar
from cadx.ui.widgets.blocks import column, panel

__all__ = ["LAYOUTS", "TOOLS", "Viewer"]


class Viewer(QWidget):
    # The active pane, its frame or its selection is another.
    changed = Signal()
    kept = Signal(object, int)
    # The reader has clicked or drawn this view of the study being read.
    picked = Signal(object)
    viewed_changed = Signal()
    # The viewer's own window, when it is first used.
    detached = Signal(QWidget)

    def __init__(self) -> None:
        super().__init__()
        self.annotations: StudyAnnotations | None = None
        self.viewed: frozenset[int] = frozenset()
        self.tools = Tools()
        self.bar, self.grid, self.contact_sheet = Toolbar(), PaneGrid(self.tools), ContactSheet()
        self.panes = self.grid.panes
        self.detached_window = OwnWindow(self, panel(column(self.bar, self.grid, spacing=3)))
        self._priors: dict[int, ShownStudy] = {}
        self._labelling: list[Progress] = []
        self._was_detached = False
        # A click on an image takes the keyboard out of a field. The viewer handles no key, so all reach the page.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._connect()
        self.use("box")
        self.split(1)

    @property
    def active(self) -> Pane:
        return self.grid.active

    @property
    def count(self) -> int:
        """How many panes there are."""
        return self.grid.count

    @property
    def covers_page(self) -> bool:
        return self.detached_window.covers_page

    def show_annotations(self, annotations: StudyAnnotations | None, message: str = "") -> None:
        """Begin afresh with a study, or with a message. With neither, the next study is on its way."""
        for progress in self._labelling:
            progress.cancel()
        self.annotations, self.viewed, self._priors, self._labelling = annotations, frozenset(), {}, []
        self.tools.bare, self.tools.current = False, None
        self.contact_sheet.forget()
        self.bar.reset.setEnabled(False)
        self.grid.begin(annotations, ShownStudy(annotations.opened.study, []) if annotations else None, message)
        if annotations is None:
            self.detached_window.show_study(None, more_to_come=not message)
            return
        session, study = annotations.session, annotations.opened.study.id
        earlier = partial(self._add_viewed, annotations)
        annotations.jobs.run(annotations, lambda _: viewed.viewed_images(session, study), earlier)
        self.reopen()

    def reopen(self) -> None:
        """Takes in the study's present images and priors, and leaves what is on screen in place."""
        if self.annotations and (own := self.grid.own):
            opened = self.annotations.opened
            own.study, own.images = opened.study, opened.images
            on_screen = {pane.study.id for pane in self.panes if pane.study}
            self._priors = {study: shown for study, shown in self._priors.items() if study in on_screen}
            self.detached_window.show_study(opened.study)
            self.contact_sheet.offer(opened)
            self.grid.fill()

    def refresh(self, report: Report | None = None) -> None:
        if not (self.annotations and (own := self.grid.own)):
            return
        own.answer, own.report = self.annotations.answer, report or own.report
        for pane in self.panes:
            pane.refresh()
        self.bar.reset.setEnabled(any(pane.canvas.adjustment.words for pane in self.panes))
        current, on_screen = self.active.image, {pane.image.id for pane in self.panes if pane.image}
        self.contact_sheet.show_study(
            self.annotations, self.active.shown or own, self.viewed, current.id if current else None, on_screen
        )

    def highlight(self, finding: Finding | None) -> None:
        """Set a finding apart wherever it is on screen."""
        if finding != self.tools.current:
            self.tools.current = finding
            self.refresh()

    def show_finding(self, finding: Finding) -> None:
        """Show its best view, or with several panes one of each plane and then the others."""
        self.tools.current, self.tools.bare = finding, False
        views = [*finding.key_images, *(view.key_image for view in finding.views)]
        frames = [(view.image, view.frame) for view in views]
        self.grid.show_views([view for place, view in enumerate(views) if frames.index(frames[place]) == place])

    def show_unviewed(self) -> None:
        """Go to the next image that has not been viewed, and from the last round to the first."""
        if own := self.grid.own:
            here = self.active.place if self.active.shown is own else None
            places = [place for place, image in enumerate(own.images) if image.id not in self.viewed]
            if places:
                self.grid.go_to(own, next((place for place in places if here is None or place > here), places[0]))

    def step_image(self, by: int) -> None:
        self.grid.step_image(by)

    def step_page(self, step: int) -> None:
        self.grid.step_page(step)

    def show_study(self, study: Study, pane: Pane, key_image: KeyImage | None = None) -> None:
        """Show a study in a pane, at the key image or else at its first image."""

        def show(shown: ShownStudy) -> None:
            if pane in self.panes[: self.count]:
                self.grid.show_in(pane, shown, key_image or 0) if shown.images else pane.empty("It has no images.")

        self._with_study(study, show)

    def show_beside(self, study: Study, key_image: KeyImage | None) -> None:
        self.split(max(2, self.count))
        self.show_study(study, self.panes[1], key_image)
        self.grid.activate(self.panes[0])

    def use(self, tool: str) -> None:
        self.tools.tool = tool
        self.bar.tools[tool].setChecked(True)

    def split(self, count: int) -> None:
        self.bar.layouts[count].setChecked(True)
        self.grid.split(count)

    def toggle_heat(self) -> None:
        self.tools.heat = not self.tools.heat
        self.bar.heat.setChecked(self.tools.heat)
        self.refresh()

    def toggle_drawings(self) -> None:
        self.tools.bare = not self.tools.bare
        self.refresh()

    def reset_view(self) -> None:
        """Put zoom, pan and brightness at rest."""
        for shown in filter(None, (self.grid.own, *self._priors.values())):
            shown.adjustment = Adjustment()
        for pane in self.panes:
            pane.canvas.recentre()
        self.refresh()

    def toggle_full_screen(self) -> None:
        self._own_window().toggle_full_screen()

    def toggle_second_screen(self) -> None:
        self._own_window().toggle_second_screen()

    def leave_full_screen(self) -> None:
        if self.covers_page:
            self.detached_window.give_back()

    def say(self, message: str) -> None:
        """Repeat a message of the page's in the viewer's own window, until the reader moves on."""
        self.detached_window.say(message)

    def _connect(self) -> None:
        for pane in self.panes:
            pane.changed.connect(self.changed)
            pane.kept.connect(self.kept)
            pane.picked.connect(self.picked)
            pane.canvas.adjusted.connect(self.refresh)
            pane.dwell.viewed.connect(self._image_viewed)
        self.grid.moved.connect(self._moved)
        self.contact_sheet.study_chosen.connect(lambda study: self.show_study(study, self.active))
        self.contact_sheet.unviewed_asked.connect(self.show_unviewed)
        self.contact_sheet.grid.chosen.connect(self._thumbnail_chosen)
        self.bar.tool_chosen.connect(self.use)
        self.bar.layout_chosen.connect(self.split)
        self.bar.heat_asked.connect(self.toggle_heat)
        self.bar.reset_asked.connect(self.reset_view)
        self.bar.full_screen_asked.connect(self.toggle_full_screen)
        self.bar.second_screen_asked.connect(self.toggle_second_screen)

    def _own_window(self) -> OwnWindow:
        if not self._was_detached:
            self._was_detached = True
            self.detached.emit(self.detached_window)
        return self.detached_window

    def _moved(self) -> None:
        self.say("")
        self.refresh()
        self.changed.emit()

    def _thumbnail_chosen(self, image: Image) -> None:
        if (shown := self.active.shown or self.grid.own) and (place := shown.place_of(image.id)) is not None:
            self.grid.choose(shown, place)

    def _image_viewed(self, image: int) -> None:
        annotations, own = self.annotations, self.grid.own
        if annotations and own and own.place_of(image) is not None and image not in self.viewed:
            annotations.jobs.run(annotations, lambda _: viewed.record_viewing(annotations.session, image))
            self._add_viewed(annotations, frozenset([image]))

    def _add_viewed(self, annotations: StudyAnnotations, images: frozenset[int]) -> None:
        if annotations is self.annotations:
            self.viewed |= images
            self.refresh()
            self.viewed_changed.emit()

    def _with_study(self, study: Study, use: Callable[[ShownStudy], None]) -> None:
        """Calls `use` at once for a study that is held, and else once its images are listed."""
        annotations, own = self.annotations, self.grid.own
        if not (annotations and own):
            return

        def listed(opened: viewing.OpenStudy) -> None:
            if annotations is self.annotations:
                if study.id not in self._priors:
                    report = opened.report.latest.report if opened.report.latest else Report()
                    self._priors[study.id] = ShownStudy(opened.study, opened.images, is_prior=True, report=report)
                    self._read_labels(annotations, self._priors[study.id])
                use(self._priors[study.id])

        if shown := (own if study.id == own.study.id else self._priors.get(study.id)):
            use(shown)
        else:
            annotations.jobs.run(annotations, lambda _: viewing.open_study(annotations.session, study.id), listed)

    def _read_labels(self, annotations: StudyAnnotations, prior: ShownStudy) -> None:
        def read(answer: ExamAnswer) -> None:
            prior.answer = ExamAnswer(images=answer.images)
            self.refresh()

        def work(progress: Progress) -> ExamAnswer:
            return exam.read_labels(annotations.session, prior.study.id, progress.quiet())

        self._labelling.append(annotations.jobs.run(annotations, work, read, lane=Lane.ANALYSIS))
