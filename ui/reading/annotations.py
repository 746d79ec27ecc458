"""What is drawn on an open study, and what the AI says of it.

The annotations own their jobs, and are deleted when another study opens. So a late answer has nowhere to land.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from cadx.app.session import Session
from cadx.app.studies import exam, suggestions, viewing
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.errors import CancelledError, describe
from cadx.domain.exam import ExamAnswer, Finding, Groups
from cadx.domain.lesion import KeyImage
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.sightings import ReadImage, caliper_marks
from cadx.domain.study import Image
from cadx.domain.suggestion import Analysis, Opinion
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs, Lane
from cadx.ui.reading.answer_feed import AnswerFeed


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


class _Step(QUndoCommand):
    """Something that has been done. The history's own first `redo` does not do it again."""

    def __init__(self, title: str, redo: Callable[[], None], undo: Callable[[], None]) -> None:
        super().__init__(title)
        self._redo, self._undo, self._was_undone = redo, undo, False

    def redo(self) -> None:
        if self._was_undone:
            self._redo()

    def undo(self) -> None:
        self._was_undone = True
        self._undo()


class StudyAnnotations(QObject):
    changed = Signal()
    # The annotation as it was before the reader redrew it, and as it is now.
    redrawn = Signal(object, object)

    def __init__(self, parent: QObject, session: Session, jobs: Jobs, opened: OpenStudy, answer: ExamAnswer) -> None:
        super().__init__(parent)
        self.session, self.jobs, self.opened = session, jobs, opened
        self.feed = AnswerFeed(self, session, jobs, opened.study, answer)
        self.feed.changed.connect(self._answered)
        # One history for the report, the marks and the grouping, so that undo takes back whatever was done last.
        self.history = QUndoStack(self)
        self.marks: dict[int, list[Mark]] = {}
        # Only of images that were looked at. A string says why there is no answer.
        self.analyses: dict[int, Analysis | str] = {}
        self.opinions: dict[tuple[int, Mark], Opinion | str] = {}
        self._at_calipers: dict[int, list[Opinion]] = {}
        self._asked: dict[object, Progress] = {}
        self._looked_at: dict[int, Image] = {}
        self._withheld = answer.withheld
        self._load_marks(opened.images)

    @property
    def answer(self) -> ExamAnswer:
        return self.feed.answer

    @property
    def hidden(self) -> bool:
        """Whether read-first mode hides all that the AI says."""
        return self.answer.withheld not in (None, exam.ON_REQUEST)

    def close(self) -> None:
        self.feed.close()
        for progress in self._asked.values():
            progress.cancel()
        self.blockSignals(True)
        self.deleteLater()

    def reopen(self, opened: OpenStudy) -> None:
        """Take in the study's present images, and read those that are new."""
        self.opened = opened
        self._load_marks(opened.images)
        self.feed.refresh(then_read=not opened.study.for_comparison)

    def findings(self, image: int, frame: int) -> list[Annotation]:
        """The reader's marks, newest first, then the AI's lesions that no mark has taken the place of."""
        found = []
        for mark in reversed(self.marks.get(image, [])):
            if mark.frame == frame:
                opinion = None if self.hidden else self.opinions.get((image, mark))
                found.append(Annotation(image, mark, opinion if isinstance(opinion, Opinion) else None))
        taken = [key_image.box for one in found if (key_image := one.key_image) and key_image.box]
        # A lesion that the reader marks there after all overrules her dismissal.
        dismissals = [one.mark for one in found if one.mark and one.mark.kind == "dismissal"]
        overruled = [mark for mark in dismissals if any(mark.box.iou(box) > 0.3 for box in taken)]
        found = [one for one in found if one.mark not in overruled]
        taken += [mark.box for mark in dismissals]
        analysis = None if self.answer.withheld else self.analyses.get(image)
        for lesion in (*analysis.lesions, *self._at_calipers.get(image, ())) if isinstance(analysis, Analysis) else ():
            if lesion.frame == frame and not any(lesion.box.iou(box) > 0.3 for box in taken):
                found.append(Annotation(image, None, lesion))
        return found

    def look_at(self, image: Image) -> None:
        """Load the image's marks. On this study's own images, ask the AI too, as far as the settings allow."""
        self._load_marks([image])
        if image.study == self.opened.study.id:
            self._looked_at[image.id] = image
            self._ask_about(image)

    @contextmanager
    def as_one_step(self, title: str) -> Iterator[None]:
        """Let one undo take back all that is done within."""
        self.history.beginMacro(title)
        try:
            yield
        finally:
            self.history.endMacro()

    def change_mark(self, image: int, before: Mark | None, after: Mark | None) -> None:
        if self.opened.may_report and image in self.marks and before != after:
            title = "the change to a mark" if before and after else "the mark" if after else "the deletion of a mark"
            do, undo = partial(self._apply, image, before, after), partial(self._apply, image, after, before)
            with self.as_one_step(title):
                do()
                self.history.push(_Step(title, do, undo))
                if before and after:
                    old = self.opinions.get((image, before))
                    was = Annotation(image, before, old if isinstance(old, Opinion) else None)
                    self.redrawn.emit(was, Annotation(image, after, None))

    def dismiss(self, finding: Finding) -> None:
        """Record that a finding is no lesion, which adapting the models learns from. The reader's marks on it go."""
        with self.as_one_step("the dismissal"):
            for image in finding.images:
                for frame in {mark.frame for mark in self.marks.get(image, ())}:
                    for one in self.findings(image, frame):
                        if one.mark and one.key_image and finding.shows(one.key_image):
                            self.change_mark(image, one.mark, None)
            for image, mark in self.answer.dismissals(finding):
                self.change_mark(image, None, mark)
        self._foresee(finding, finding.but(dismissed=True))

    def restore(self, finding: Finding) -> None:
        """Take back a finding's dismissal."""
        with self.as_one_step("the restoring of a finding"):
            for image, mark in self.dismissals_of(finding):
                self.change_mark(image, mark, None)
        self._foresee(finding, finding.but(dismissed=False))

    def dismissals_of(self, finding: Finding) -> list[tuple[int, Mark]]:
        marks = [(image, mark) for image in finding.images for mark in self.marks.get(image, ())]
        return [
            (image, mark) for image, mark in marks if mark.kind == "dismissal" and finding.shows(mark.view_on(image))
        ]

    def regroup(self, groups: Groups, title: str, then: Callable[[], object]) -> None:
        """Store the reader's grouping. `then` sees the findings that it makes, and is undone together with it."""
        step = _Step(title, partial(self.feed.regroup, groups), partial(self.feed.regroup, self.answer.groups))

        def stored() -> None:
            with self.as_one_step(title):
                self.history.push(step)
                then()

        self.feed.regroup(groups, stored)

    def _foresee(self, old: Finding, new: Finding) -> None:
        """Show a change before it is saved, so that the next key need not wait for it."""
        findings = [new if one.views == old.views else one for one in self.answer.findings]
        faint = [view for view in self.answer.faint if view not in old.views]
        self.feed.answer, self.feed.is_behind = self.answer.but(findings=findings, faint=faint), False
        self.changed.emit()

    def _apply(self, image: int, before: Mark | None, after: Mark | None) -> None:
        self.marks[image] = [*(mark for mark in self.marks[image] if mark != before), *filter(None, [after])]
        session, study = self.session, self.opened.study
        if after:
            write = Write("A mark was not saved", study, ("mark", after.key))
            self.jobs.run(self, lambda _: viewing.save_mark(session, image, after), write=write)
            self._assess(image, after)
        elif before:
            write = Write("A mark was not deleted", study, ("mark", before.key))
            self.jobs.run(self, lambda _: viewing.remove_mark(session, image, before.key), write=write)
        if self._is_own(image):
            self.feed.is_behind |= any(mark and mark.kind != "caliper" for mark in (before, after))
            self.feed.refresh()
        self.changed.emit()

    def _is_own(self, image: int) -> bool:
        return any(own.id == image for own in self.opened.images)

    def _load_marks(self, images: Sequence[Image]) -> None:
        def loaded(marks: dict[int, list[Mark]]) -> None:
            self.marks = marks | self.marks
            for image in marks.keys() & self._looked_at.keys():
                self._ask_about(self._looked_at[image])
            self.changed.emit()

        if due := [image.id for image in images if image.id not in self.marks]:
            self.jobs.run(self, lambda _: {image: viewing.list_marks(self.session, image) for image in due}, loaded)

    def _answered(self) -> None:
        if self.answer.withheld != self._withheld:
            self._withheld = self.answer.withheld
            for seen in reversed(self._looked_at.values()):
                self._ask_about(seen)
        for image, analysis in self.analyses.items():
            self._assess_calipers(image, analysis)
        self.changed.emit()

    def _ask_about(self, image: Image) -> None:
        def work(progress: Progress) -> Analysis:
            return suggestions.analyse_image(self.session, image.id, progress if image.frames > 1 else progress.quiet())

        def keep(analysis: Analysis | str) -> None:
            self.analyses[image.id] = analysis
            self._assess_calipers(image.id, analysis)
            if not (self.answer.complete or self.feed.is_reading):
                self.feed.refresh()

        for mark in self.marks.get(image.id, ()):
            self._assess(image.id, mark)
        if not (self.answer.withheld or isinstance(self.analyses.get(image.id), Analysis)):
            self._ask(image.id, work, keep, Lane.MODEL if image.frames == 1 else Lane.ANALYSIS)

    def _assess_calipers(self, image: int, analysis: Analysis | str) -> None:
        """Fetch the opinions on what the sonographer measured and the AI did not outline by itself."""

        def keep(opinions: list[Opinion] | str) -> None:
            self._at_calipers[image] = [] if isinstance(opinions, str) else opinions

        read = next((one for one in self.answer.images if one.id == image and one.width), None)
        if read is None or isinstance(analysis, str) or image in self._at_calipers:
            return
        if marks := caliper_marks(ReadImage(read, analysis)):
            assess = partial(suggestions.assess_mark, self.session, image)
            self._ask((image, "calipers"), lambda _: [assess(mark) for mark in marks], keep, Lane.MODEL)

    def _assess(self, image: int, mark: Mark) -> None:
        def keep(opinion: Opinion | str) -> None:
            self.opinions[image, mark] = opinion
            self.feed.refresh(then_read=True)

        if self._is_own(image) and mark.shows_lesion and not isinstance(self.opinions.get((image, mark)), Opinion):
            self._ask((image, mark), lambda _: suggestions.assess_mark(self.session, image, mark), keep, Lane.MODEL)

    def _ask(self, question: object, work: Callable[[Progress], Any], keep: Callable[[Any], None], lane: Lane) -> None:
        def ended(answer: object) -> None:
            del self._asked[question]
            if isinstance(answer, suggestions.HiddenError):
                self.feed.refresh()
            elif isinstance(answer, CancelledError):
                keep("The analysis was cancelled. Open the image again to restart it.")
            else:
                keep(describe(answer) if isinstance(answer, Exception) else answer)
            self.changed.emit()

        if question not in self._asked and not self.hidden:
            self._asked[question] = self.jobs.run(self, work, ended, ended, lane=lane)
