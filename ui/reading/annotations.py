"""What is drawn on an open study, and what the AI says of it.

The annotations own their jobs, and are deleted when another study opens. So a late answer has nowhere to land.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from cadx.app.session import Session
from cadx.app.studies import suggestions, viewing
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.errors import CancelledError, describe
from cadx.domain.exam import ExamAnswer
from cadx.domain.lesion import KeyImage
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.study import Image
from cadx.domain.suggestion import Analysis, Opinion
from cadx.ui.jobs import Jobs, Lane


@dataclass(frozen=True)
class Annotation:
    """A reader's mark, a lesion that the AI found, or a mark with the AI's answer to it."""

    image: int
    mark: Mark | None
    opinion: Opinion | None

    @property
    def key_image(self) -> KeyImage | None:
        if self.opinion:
            return self.opinion.key_image(self.image)
        if self.mark and self.mark.kind in ("box", "outline"):
            return self.mark.view_on(self.image)
        return None


class StudyAnnotations(QObject):
    changed = Signal()
    # The finding as it was before the reader redrew it, and as it is now.
    redrawn = Signal(object, object)

    def __init__(self, parent: QObject, session: Session, jobs: Jobs, opened: OpenStudy) -> None:
        super().__init__(parent)
        self.session, self.jobs, self.opened = session, jobs, opened
        self.hidden = False
        self.answer = ExamAnswer()
        # One history for the report, the marks and the grouping, so that undo takes back whatever was done last.
        self.history = QUndoStack(self)
        self.marks: dict[int, list[Mark]] = {}
        # A string says why there is no answer.
        self.analyses: dict[int, Analysis | str] = {}
        self.opinions: dict[tuple[int, Mark], Opinion | str] = {}
        self._asked: dict[object, Progress] = {}
        self._undo: list[tuple[int, Mark | None, Mark | None]] = []
        self._redo: list[tuple[int, Mark | None, Mark | None]] = []

    def close(self) -> None:
        for progress in self._asked.values():
            progress.cancel()
        self.blockSignals(True)
        self.deleteLater()

    def findings(self, image: int, frame: int) -> list[Annotation]:
        """The reader's marks, newest first, then the AI's lesions that no mark has taken the place of."""
        found = []
        for mark in reversed(self.marks.get(image, [])):
            if mark.frame == frame:
                opinion = self.opinions.get((image, mark))
                found.append(Annotation(image, mark, opinion if isinstance(opinion, Opinion) else None))
        taken = [key_image.box for finding in found if (key_image := finding.key_image) and key_image.box]
        # A lesion that the reader marks there after all overrules her dismissal.
        dismissals = [one.mark for one in found if one.mark and one.mark.kind == "dismissal"]
        overruled = [mark for mark in dismissals if any(mark.box.iou(box) > 0.3 for box in taken)]
        found = [one for one in found if one.mark not in overruled]
        taken += [mark.box for mark in dismissals]
        analysis = self.analyses.get(image)
        for lesion in analysis.lesions if isinstance(analysis, Analysis) else ():
            if lesion.frame == frame and not any(lesion.box.iou(box) > 0.3 for box in taken):
                found.append(Annotation(image, None, lesion))
        return found

    def look_at(self, image: Image) -> None:
        """Loads the image's marks. On this study's own images, it asks the AI too."""

        def loaded(marks: list[Mark]) -> None:
            self.marks[image.id] = marks
            for mark in marks:
                self._assess(image.id, mark)
            self.changed.emit()

        if image.id not in self.marks:
            self.jobs.run(self, lambda _: viewing.list_marks(self.session, image.id), loaded)
        if image in self.opened.images:
            self.analyse(image, Lane.MODEL if image.frames == 1 else Lane.ANALYSIS)

    def analyse_all(self) -> None:
        for image in sorted(self.opened.images, key=lambda image: image.frames > 1):
            self.analyse(image, Lane.ANALYSIS)

    def analyse(self, image: Image, lane: Lane) -> None:
        def work(progress: Progress) -> Analysis:
            return suggestions.analyse_image(self.session, image.id, progress if image.frames > 1 else progress.quiet())

        if not isinstance(self.analyses.get(image.id), Analysis):
            self._ask((image.id, lane), work, partial(self.analyses.__setitem__, image.id), lane)

    def reveal(self) -> None:
        """Show the AI's answers that read-first mode hid, once the reader has chosen a category."""
        if self.hidden:
            self.hidden = False
            self.analyse_all()
            for image, marks in self.marks.items():
                for mark in marks:
                    self._assess(image, mark)

    def change_mark(self, image: int, before: Mark | None, after: Mark | None) -> None:
        if self.opened.may_report and image in self.marks and before != after:
            self._undo.append((image, before, after))
            self._redo.clear()
            self._apply(image, before, after)

    def dismiss(self, image: int, opinion: Opinion) -> None:
        """Records that one of the AI's findings is no lesion, which adapting the models learns from."""
        box = opinion.box
        points = ((box.x, box.y), (box.right, box.bottom))
        self.change_mark(image, None, Mark(kind="dismissal", frame=opinion.frame, points=points))

    def step_history(self, *, forward: bool) -> None:
        source, target = (self._redo, self._undo) if forward else (self._undo, self._redo)
        if source:
            image, before, after = step = source.pop()
            target.append(step)
            self._apply(image, *((before, after) if forward else (after, before)))

    def _apply(self, image: int, before: Mark | None, after: Mark | None) -> None:
        self.marks[image] = [*(mark for mark in self.marks[image] if mark != before), *filter(None, [after])]
        if after:
            self.jobs.run(self, lambda _: viewing.save_mark(self.session, image, after))
            self._assess(image, after)
        elif before:
            self.jobs.run(self, lambda _: viewing.remove_mark(self.session, image, before.key))
        if before and after:
            self.redrawn.emit(Annotation(image, before, None), Annotation(image, after, None))
        self.changed.emit()

    def _assess(self, image: int, mark: Mark) -> None:
        is_own = any(own.id == image for own in self.opened.images)
        if is_own and mark.shows_lesion and not isinstance(self.opinions.get((image, mark)), Opinion):
            keep = partial(self.opinions.__setitem__, (image, mark))
            self._ask((image, mark), lambda _: suggestions.assess_mark(self.session, image, mark), keep, Lane.MODEL)

    def _ask(self, question: object, work: Callable[[Progress], Any], keep: Callable[[Any], None], lane: Lane) -> None:
        def ended(answer: object) -> None:
            del self._asked[question]
            if isinstance(answer, suggestions.HiddenError):
                self.hidden = True
            elif isinstance(answer, CancelledError):
                keep("The analysis was cancelled. Open the image again to restart it.")
            else:
                keep(describe(answer) if isinstance(answer, Exception) else answer)
            self.changed.emit()

        if question not in self._asked and not self.hidden:
            self._asked[question] = self.jobs.run(self, work, ended, ended, lane=lane)
