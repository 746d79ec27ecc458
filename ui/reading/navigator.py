"""The reader's place among an exam's findings. The current finding is always one that is on screen."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Signal

from cadx.domain.exam import Finding, Origin, View
from cadx.domain.lesion import KeyImage
from cadx.domain.markup import Source
from cadx.domain.suggestion import Opinion
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.viewer.panes import Viewer


def _drawn(finding: Finding) -> list[KeyImage]:
    return [view.key_image for view in finding.drawn]


def is_same(one: Finding | None, other: Finding | None) -> bool:
    """Tell whether both are one finding, which may have gained views or a verdict in between."""
    return bool(one and other and any(mine.is_same_view(theirs) for mine in _drawn(one) for theirs in _drawn(other)))


class Navigator(QObject):
    """Keeps the list, the images and the selected lesion in step. A finding is known by its views, not by its row."""

    changed = Signal()

    def __init__(self, annotations: StudyAnnotations, draft: Draft, viewer: Viewer) -> None:
        super().__init__(annotations)
        self.annotations, self.draft, self.viewer = annotations, draft, viewer
        self.current: Finding | None = None
        self.shows_faint = False
        # The last two findings that were current, the latest last.
        self._visited: list[Finding] = []
        # What the reader pointed at. While its image is the one in front, no other finding becomes current.
        self._pointed: KeyImage | None = None
        self._has_pointed_at_nothing: int | None = None
        self._is_untouched = True
        self._is_moving = False
        self._selected = draft.selected
        self._before_undo: list[tuple[Finding, object]] = []
        annotations.changed.connect(self._follow_answer)
        draft.changed.connect(self._follow_draft)
        viewer.changed.connect(self._follow_viewer)
        viewer.picked.connect(self._pick)

    def close(self) -> None:
        self.viewer.changed.disconnect(self._follow_viewer)
        self.viewer.picked.disconnect(self._pick)

    @property
    def faint(self) -> list[Finding]:
        return [self.lone(view) for view in self.annotations.answer.faint]

    @property
    def rows(self) -> list[Finding]:
        """The findings, then the faint marks that were asked for or that the reader has made something of."""
        kept = (
            one
            for one in self.faint
            if self.shows_faint or self.lesion_of(one) is not None or is_same(one, self.current)
        )
        return [*self.annotations.answer.findings, *kept]

    @property
    def before(self) -> Finding | None:
        """The finding that was shown before the current one."""
        earlier = [one for one in self._visited if not is_same(one, self.current)]
        return self._again(earlier[-1]) if earlier else None

    @property
    def view(self) -> KeyImage | None:
        """What the active pane shows: its selected outline, else its frame. It is None on another study's image."""
        pane = self.viewer.active
        if pane.player is None or pane.is_prior:
            return None
        return pane.key_image or KeyImage(image=pane.player.image.id, frame=pane.player.frame)

    def lesion_of(self, finding: Finding) -> int | None:
        return finding.lesion_in(self.draft.report)

    def is_open(self, finding: Finding) -> bool:
        return not finding.dismissed and self.lesion_of(finding) is None

    @property
    def is_elsewhere(self) -> bool:
        """Whether the finding on screen is not the selected lesion."""
        finding = self.current
        return finding is not None and not finding.dismissed and self.lesion_of(finding) != self.draft.selected

    def is_faint(self, finding: Finding) -> bool:
        return finding.views[0] in self.annotations.answer.faint

    def number_of(self, image: int) -> int:
        """The image's place in the exam, from 1."""
        return next((n for n, one in enumerate(self.annotations.opened.images, 1) if one.id == image), 0)

    def name_of(self, finding: Finding) -> str:
        label, image = finding.label, f"image {self.number_of(finding.views[0].image)}"
        is_placed = label.clock or label.area or label.site == "axilla"
        return label.place if is_placed else ", ".join(filter(None, [label.place, image])).capitalize()

    def opinion_at(self, view: KeyImage) -> Opinion | None:
        here = self.annotations.findings(view.image, view.frame) if view.box else []
        return next((one.opinion for one in here if one.key_image and one.key_image.is_same_view(view)), None)

    def lone(self, view: View) -> Finding:
        """Make a finding of one view that belongs to none."""
        finding = Finding(views=(view,), label=self.annotations.answer.label_of(view.image), verdict=view.verdict)
        if (opinion := self.opinion_at(view.key_image)) is None:
            return finding
        if opinion.size_mm and min(opinion.size_mm) > 0:
            finding = finding.but(size_mm=(*opinion.size_mm, None), size_source=Source.OUTLINE)
        caveats = [opinion.caveat] if opinion.caveat else []
        return finding.but(descriptors=opinion.descriptors, verdict=opinion.verdict, caveats=caveats)

    def begin(self) -> None:
        """Show the first finding that is still open, or else the first."""
        findings = self.annotations.answer.findings
        if first := next(filter(self.is_open, findings), next(iter(findings), None)):
            self.show(first)

    def touch(self) -> None:
        """Note that the reader has taken over, so that nothing is shown unasked from now on."""
        self._is_untouched = False

    def show(self, finding: Finding) -> None:
        with self.moving():
            self.viewer.show_finding(finding)
            self._point_at(_drawn(finding)[0], finding)

    def step(self, by: int) -> bool:
        """Go to the next or the previous row, and round from the last to the first."""
        return self._step_through(self.rows, by)

    def step_faint(self) -> bool:
        self.shows_faint = True
        return self._step_through(self.faint, 1)

    def advance(self) -> bool:
        """Go to the next finding that is still open, if there is one."""
        rows = self.rows
        here = self._place_in(rows)
        following = rows if here is None else [*rows[here + 1 :], *rows[:here]]
        if due := next(filter(self.is_open, following), None):
            self.show(due)
        return due is not None

    def show_lesion(self, key_image: KeyImage | None = None) -> None:
        """Bring the selected lesion on screen, at one of its key images."""
        if (lesion := self.draft.lesion) is None:
            return
        own = next((one for one in self.rows if self.lesion_of(one) == self.draft.selected), None)
        if own and key_image is None:
            self.show(own)
            return
        with self.moving():
            if key_image := key_image or next(iter(lesion.key_images), None):
                self.viewer.show_study(self.draft.study, self.viewer.panes[0], key_image)
                self.viewer.grid.activate(self.viewer.panes[0])
            self.let_go(own if own and key_image and key_image.image in own.images else None)

    def let_go(self, keep: Finding | None = None) -> None:
        """Leave the keys to the selected lesion, whatever else this image shows."""
        self._pointed, self._has_pointed_at_nothing = None, None if keep else self._image
        self._make_current(keep)

    @contextmanager
    def showing_what_changes(self) -> Iterator[None]:
        """Show the finding or the lesion that an undo or a redo within changes, as soon as the answer has it."""
        before, selected = [(finding, self._state(finding)) for finding in self.rows], self.draft.selected
        with self.moving():
            yield
        self._before_undo, self._selected = before, selected
        self._follow_draft()

    @contextmanager
    def moving(self) -> Iterator[None]:
        """Keep the viewer and the draft from being followed, while the caller puts them in step itself."""
        was_moving, self._is_moving, self._is_untouched = self._is_moving, True, False
        try:
            yield
        finally:
            self._is_moving, self._selected = was_moving, self.draft.selected
        self.changed.emit()

    @property
    def _image(self) -> int | None:
        """The study's own image that is in front: the active pane's, or the first beside a prior."""
        panes = (self.viewer.active, *self.viewer.panes)
        return next((pane.image.id for pane in panes if pane.image and not pane.is_prior), None)

    def _state(self, finding: Finding) -> object:
        index = self.lesion_of(finding)
        return finding.dismissed, None if index is None else self.draft.report.lesions[index]

    def _place_in(self, rows: list[Finding]) -> int | None:
        last = self.current or next(reversed(self._visited), None)
        return next((place for place, one in enumerate(rows) if is_same(one, last)), None)

    def _step_through(self, rows: list[Finding], by: int) -> bool:
        here = self._place_in(rows)
        if rows:
            self.show(rows[min(by, 0) if here is None else (here + by) % len(rows)])
        return bool(rows)

    def _again(self, old: Finding | None) -> Finding | None:
        """Find a finding in the present answer. If it was split, it is the part with its most telling view."""
        known = [*self.annotations.answer.findings, *self.faint] if old else []
        views = _drawn(old) if old else []
        return next((one for view in views for one in known if any(map(view.is_same_view, _drawn(one)))), None)

    def _point_at(self, view: KeyImage, finding: Finding | None) -> None:
        self._pointed, self._has_pointed_at_nothing = view, None
        self._make_current(finding)
        index = self.lesion_of(finding) if finding else self.draft.report.lesion_at(view)
        self._select(len(self.draft.report.lesions) if index is None else index)

    def _pick(self, view: KeyImage) -> None:
        """A click on what is not yet a lesion leaves the selected one as it is, since it may be its second view."""
        finding = self._again(Finding(views=(View(key_image=view, origin=Origin.READER),)))
        finding = finding or self.annotations.answer.finding_at(view)
        index = self.lesion_of(finding) if finding else self.draft.report.lesion_at(view)
        with self.moving():
            self._pointed, self._has_pointed_at_nothing = view, None
            self._make_current(finding)
            if index is not None:
                self._select(index)

    def _select(self, index: int) -> None:
        if index != self.draft.selected:
            self._selected = index
            self.draft.select(index)

    def _make_current(self, finding: Finding | None) -> None:
        self.current = finding
        if finding:
            self._visited = [*(one for one in self._visited if not is_same(one, finding)), finding][-2:]
        self.viewer.highlight(finding)

    def _on_screen(self) -> Finding | None:
        image, findings = self._image, self.annotations.answer.findings
        if self._pointed and self._pointed.image == image:
            pointed = self._again(Finding(views=(View(key_image=self._pointed, origin=Origin.READER),)))
            kept = self._again(self.current)
            return pointed or (kept if kept and image in kept.images else None)
        if self._has_pointed_at_nothing == image:
            return None
        self._pointed = self._has_pointed_at_nothing = None
        kept, here = self._again(self.current), [one for one in findings if image in one.images]
        shown = {pane.image.id for pane in self.viewer.panes if pane.image}
        if kept and (image in kept.images or (not here and shown & set(kept.images))):
            return kept
        return min(here, key=lambda one: (one.dismissed, image not in [v.image for v in _drawn(one)]), default=None)

    def _locate(self) -> None:
        old, new = self.current, self._on_screen()
        self._make_current(new)
        if new and not is_same(old, new) and (index := self.lesion_of(new)) is not None:
            self._select(index)
        self.changed.emit()

    def _follow_viewer(self) -> None:
        if not self._is_moving:
            images = self.annotations.opened.images
            self._is_untouched &= not images or self._image == images[0].id
            self._locate()

    def _follow_answer(self) -> None:
        if self._is_moving or self._show_undone():
            return
        self._locate()
        # Only once, and only where no key could have been meant for another finding.
        if self._is_untouched and self.current is None and not self.annotations.feed.is_reading:
            self.begin()

    def _follow_draft(self) -> None:
        if self._is_moving or self._show_undone():
            return
        selected, self._selected = self._selected, self.draft.selected
        is_shown = self.current is not None and self.lesion_of(self.current) == self.draft.selected
        if selected != self.draft.selected and not is_shown:
            self.show_lesion()
        self.changed.emit()

    def _show_undone(self) -> bool:
        if not self._before_undo or self.annotations.feed.is_behind:
            return False
        before, self._before_undo = self._before_undo, []
        for old, state in before:
            if (new := self._again(old)) and self._state(new) != state:
                self.show(new)
                return True
        return False
