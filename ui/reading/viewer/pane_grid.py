"""One, two or four panes, and which image goes into which."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from cadx.domain.lesion import KeyImage
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.viewer.canvas import Tools
from cadx.ui.reading.viewer.pane import Pane
from cadx.ui.reading.viewer.shown_study import ShownStudy
from cadx.ui.reading.viewer.toolbar import LAYOUTS

_NO_IMAGES = "This study has no images."


class PaneGrid(QWidget):
    # A pane has another image, or another pane is the active one.
    moved = Signal()

    def __init__(self, tools: Tools) -> None:
        super().__init__()
        self.annotations: StudyAnnotations | None = None
        self.own: ShownStudy | None = None
        self.panes = [Pane(tools) for _ in range(max(LAYOUTS))]
        self.active, self.count = self.panes[0], 1
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        for place, pane in enumerate(self.panes):
            self._grid.addWidget(pane, *divmod(place, 2))
            pane.activated.connect(partial(self.activate, pane))
            pane.scrolled.connect(partial(self._scroll, pane))
        self.split(1)

    def begin(self, annotations: StudyAnnotations | None, own: ShownStudy | None, message: str) -> None:
        self.annotations, self.own = annotations, own
        for pane in self.panes:
            pane.empty(message if pane is self.panes[0] else "")
        self._set_active(self.panes[0])

    def activate(self, pane: Pane) -> None:
        if pane is not self.active:
            self._set_active(pane)
            self.moved.emit()

    def split(self, count: int) -> None:
        """Change the number of panes. The image that the reader was on stays."""
        active, kept = self.active, self.panes[:count]
        if active not in kept and active.shown and active.player and not active.is_prior:
            self._load(kept[0], active.shown, KeyImage(image=active.player.image.id, frame=active.player.frame))
        self.count = count
        for pane in self.panes:
            pane.setVisible(pane in kept)
            if pane not in kept:
                pane.empty("")
        for line in (0, 1):
            self._grid.setColumnStretch(line, int(line < count))
            self._grid.setRowStretch(line, int(2 * line < count))
        self._set_active(active if active in kept else kept[0])
        self.fill()

    def fill(self) -> None:
        """Gives each empty pane the next image that is not on screen."""
        if own := self.own:
            taken = [pane.place for pane in self._panes_of(own) if pane.place is not None]
            last = max(taken, default=-1)
            places = (n for n in (*range(last + 1, len(own.images)), *range(last, -1, -1)) if n not in taken)
            for pane in (pane for pane in self.panes[: self.count] if pane.image is None):
                if (place := next(places, None)) is None:
                    pane.empty("No more images." if own.images else _NO_IMAGES)
                else:
                    self._load(pane, own, place)
        self.moved.emit()

    def show_in(self, pane: Pane, shown: ShownStudy, at: int | KeyImage) -> None:
        """Show a view, or the image at a place in the exam."""
        self._load(pane, shown, at)
        self.moved.emit()

    def go_to(self, shown: ShownStudy, place: int) -> None:
        """Make an image the active one: where it already is, else by turning the page, else in the active pane."""
        panes = self._panes_for(shown)
        if not any(pane.shown is shown and pane.place == place for pane in panes):
            if self._is_page(panes):
                self._show_page(shown, panes, place - (len(panes) - 1) * (place < (panes[0].place or 0)))
            else:
                self._load(self.active if self.active in panes else panes[0], shown, place)
        there = [pane for pane in panes if pane.shown is shown and pane.place == place]
        self._set_active(self.active if self.active in there else there[0])
        self.moved.emit()

    def choose(self, shown: ShownStudy, place: int) -> None:
        """Put an image into the active pane alone, so that any two can be compared."""
        if any(pane.place == place for pane in self._panes_of(shown)):
            self.go_to(shown, place)
        else:
            self.show_in(self.active, shown, place)

    def step_image(self, by: int) -> None:
        shown, place = self.active.shown, self.active.place
        if shown and place is not None:
            self.go_to(shown, max(0, min(place + by, len(shown.images) - 1)))

    def step_page(self, step: int) -> None:
        """Turns the panes that show the active study by as many images as they are. Another study's stay."""
        shown = self.active.shown
        panes = self._panes_of(shown)
        if shown and panes and (first := panes[0].place) is not None:
            is_page = self._is_page(panes) or step < 0
            # After views that lie apart, the page goes on from the first, so that no image is passed over.
            self._show_page(shown, panes, first + step * len(panes) if is_page else first + 1)
            self._set_active(panes[0])
            self.moved.emit()

    def show_views(self, views: Sequence[KeyImage]) -> None:
        """Shows views of the study being read side by side, as many as it has panes."""
        if own := self.own:
            held = [view for view in views if own.place_of(view.image) is not None]
            panes = self._panes_for(own)
            for pane, view in zip(panes, held, strict=False):
                self._load(pane, own, view)
            for pane in panes[len(held) :] if held else ():
                pane.empty("")
            self._set_active(panes[0])
            self.fill()

    def _scroll(self, pane: Pane, steps: int) -> None:
        self._set_active(pane)
        if self._is_page(self._panes_of(pane.shown)):
            self.step_page(steps)
        elif pane.shown and pane.place is not None:
            self.show_in(pane, pane.shown, max(0, min(pane.place + steps, len(pane.shown.images) - 1)))

    def _panes_of(self, shown: ShownStudy | None) -> list[Pane]:
        return [pane for pane in self.panes if shown and pane.shown is shown]

    def _panes_for(self, shown: ShownStudy) -> list[Pane]:
        return self._panes_of(shown) or [self.active if shown.is_prior else self.panes[0]]

    @staticmethod
    def _is_page(panes: Sequence[Pane]) -> bool:
        """Tell whether there are several panes, and their images follow one another."""
        first = panes[0].place if len(panes) > 1 else None
        return first is not None and all(pane.place == place for place, pane in enumerate(panes, first))

    def _show_page(self, shown: ShownStudy, panes: Sequence[Pane], first: int) -> None:
        first = max(0, min(first, len(shown.images) - len(panes)))
        for pane, place in zip(panes, range(first, len(shown.images)), strict=False):
            self._load(pane, shown, place)

    def _load(self, pane: Pane, shown: ShownStudy, at: int | KeyImage) -> None:
        if not shown.images:
            pane.empty(_NO_IMAGES)
        elif self.annotations:
            place, view = (at, None) if isinstance(at, int) else (shown.place_of(at.image), at)
            pane.load(self.annotations, shown, shown.images[place or 0], None if place is None else view)

    def _set_active(self, chosen: Pane) -> None:
        self.active = chosen
        for pane in self.panes:
            pane.set_active(pane is chosen and self.count > 1)
