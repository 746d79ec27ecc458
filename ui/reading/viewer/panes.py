"""The viewer: tools, the strip of images, and one, two or four panes."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QPushButton, QWidget

from cadx.app.studies import viewing
from cadx.domain.lesion import KeyImage
from cadx.domain.report import Report
from cadx.domain.study import Image, Study
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.viewer.canvas import Tools
from cadx.ui.reading.viewer.pane import Pane
from cadx.ui.reading.viewer.thumbnails import Thumbnails
from cadx.ui.widgets.blocks import Choice, button, column, keyless, panel, row

TOOLS = {"box": "Box  B", "caliper": "Measure  M", "outline": "Outline  O", "hand": "Hand  H"}
LAYOUTS = (1, 2, 4)


class Viewer(QWidget):
    # The active pane, its frame or its selection is another.
    changed = Signal()
    kept = Signal(object, int)

    def __init__(self) -> None:
        super().__init__()
        self.annotations: StudyAnnotations | None = None
        self.tools = Tools()
        self.panes = [Pane(self.tools) for _ in range(max(LAYOUTS))]
        self.active, self._count = self.panes[0], 1
        self._images: dict[int, list[Image]] = {}
        for pane in self.panes:
            pane.activated.connect(partial(self._activate, pane))
            pane.changed.connect(self.changed)
            pane.kept.connect(self.kept)
        self.studies, self.thumbnails = keyless(Choice()), keyless(Thumbnails())
        self.studies.activated.connect(self._study_picked)
        self.thumbnails.chosen.connect(self._thumbnail_picked)

        self._tool_buttons = self._radio(
            {tool: button(title, partial(self.use, tool)) for tool, title in TOOLS.items()}
        )
        self._layout_buttons = self._radio({str(n): button(str(n), partial(self.split, n)) for n in LAYOUTS})
        self._heat = button("Heat  G", self.toggle_heat)
        self._heat.setCheckable(True)
        self.bar = row(*self._tool_buttons.values(), self._heat, None, *self._layout_buttons.values(), spacing=3)
        for made in (self._heat, *self._tool_buttons.values(), *self._layout_buttons.values()):
            keyless(made)
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        for place, pane in enumerate(self.panes):
            self._grid.addWidget(pane, *divmod(place, 2))
        strip = panel(column(self.studies, self.thumbnails, spacing=3))
        strip.setFixedWidth(136)
        self.setLayout(row(strip, column(self.bar, self._grid, spacing=3), spacing=4))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.use("box")
        self.split(1)

    def show_annotations(self, annotations: StudyAnnotations | None, message: str = "") -> None:
        self.annotations, self._images, self.tools.bare = annotations, {}, False
        self.thumbnails.forget()
        self.studies.offer([])
        for pane in self.panes:
            pane.empty(message if pane is self.panes[0] else "")
        self._activate(self.panes[0])
        if annotations:
            self.reopen()

    def reopen(self) -> None:
        """Takes in the study's present images and priors, and leaves what is on screen in place."""
        if self.annotations:
            opened = self.annotations.opened
            self._images = {opened.study.id: opened.images} | {
                pane.study.id: self._images[pane.study.id] for pane in self.panes if pane.study and pane.is_prior
            }
            others = [(str(other.study.date or "No date"), other.study) for other in opened.others]
            self.studies.offer([("This study", opened.study), *others])
            self._fill_empty_panes()
            self.refresh()

    def refresh(self, report: Report | None = None) -> None:
        for pane in self.panes:
            pane.report = report or pane.report
            pane.refresh()
        if self.annotations:
            study = self.active.study or self.annotations.opened.study
            self.studies.setCurrentIndex(
                next((i for i, s in enumerate(self.studies.values) if getattr(s, "id", 0) == study.id), 0)
            )
            self.thumbnails.show_images(
                self.annotations, self._images[study.id], self.active.player.image if self.active.player else None
            )

    def use(self, tool: str) -> None:
        self.tools.tool = tool
        self._tool_buttons[tool].setChecked(True)

    def toggle_heat(self) -> None:
        self.tools.heat = not self.tools.heat
        self._heat.setChecked(self.tools.heat)
        self.refresh()

    def toggle_drawings(self) -> None:
        self.tools.bare = not self.tools.bare
        self.refresh()

    def split(self, count: int) -> None:
        self._count = count
        self._layout_buttons[str(count)].setChecked(True)
        for place, pane in enumerate(self.panes):
            pane.setVisible(place < count)
            if place >= count:
                pane.empty("")
        for line in (0, 1):
            self._grid.setColumnStretch(line, int(line < count))
            self._grid.setRowStretch(line, int(2 * line < count))
        self._fill_empty_panes()
        self._activate(self.active if self.active in self.panes[:count] else self.panes[0], always=True)

    def step_image(self, by: int) -> None:
        pane = self.active
        if pane.study and pane.player:
            images = self._images[pane.study.id]
            place = next((i for i, image in enumerate(images) if image.id == pane.player.image.id), 0) + by
            if 0 <= place < len(images):
                self._load(pane, pane.study, images[place])

    def show_study(self, study: Study, pane: Pane, key_image: KeyImage | None = None) -> None:
        """Show a study in a pane, at the key image or else at its first image."""
        annotations = self.annotations
        if annotations is None:
            return

        def load(images: list[Image]) -> None:
            if annotations is not self.annotations:
                return
            self._images[study.id] = images
            keyed = (image for image in images if key_image and image.id == key_image.image)
            if image := next(keyed, next(iter(images), None)):
                self._load(pane, study, image, key_image.frame if key_image and key_image.image == image.id else 0)
            else:
                pane.empty("This study has no images.")

        if study.id in self._images:
            load(self._images[study.id])
        else:
            annotations.jobs.run(annotations, lambda _: viewing.open_study(annotations.session, study.id).images, load)

    def show_beside(self, study: Study, key_image: KeyImage | None) -> None:
        self.split(max(2, self._count))
        self.show_study(study, self.panes[1], key_image)
        self._activate(self.panes[0])

    def _fill_empty_panes(self) -> None:
        if self.annotations is None:
            return
        opened = self.annotations.opened
        on_screen = {pane.player.image.id for pane in self.panes if pane.player}
        unseen = (image for image in opened.images if image.id not in on_screen)
        for pane in (pane for pane in self.panes[: self._count] if pane.player is None):
            if image := next(unseen, None):
                self._load(pane, opened.study, image)
            else:
                pane.empty("Click here, then on a thumbnail." if opened.images else "This study has no images.")

    def _load(self, pane: Pane, study: Study, image: Image, frame: int = 0) -> None:
        if self.annotations:
            pane.load(self.annotations, study, image, f"Image {self._images[study.id].index(image) + 1}", frame)
            self.refresh()
            self.changed.emit()

    def _activate(self, chosen: Pane, *, always: bool = False) -> None:
        if chosen is not self.active or always:
            self.active = chosen
            for pane in self.panes:
                pane.set_active(pane is chosen and self._count > 1)
            self.refresh()
            self.changed.emit()

    def _study_picked(self) -> None:
        if isinstance(study := self.studies.value, Study):
            self.show_study(study, self.active)

    def _thumbnail_picked(self, image: Image) -> None:
        if self.annotations:
            self._load(self.active, self.active.study or self.annotations.opened.study, image)

    def _radio(self, buttons: dict[str, QPushButton]) -> dict[str, QPushButton]:
        group = QButtonGroup(self)
        for made in buttons.values():
            made.setCheckable(True)
            group.addButton(made)
        return buttons
