"""The report being written: each edit is saved at once, in order, and can be undone."""

from collections.abc import Callable, Hashable

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from cadx.app.session import Session
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.coverage import with_coverage
from cadx.domain.exam import ExamAnswer
from cadx.domain.lesion import Lesion
from cadx.domain.report import Report, ReportState
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs
from cadx.ui.reading.report.changes import Change, Edit, Snapshot, change_between
from cadx.ui.reading.report.draft_store import DraftStore


class Draft(QObject):
    changed = Signal()
    # A save or another step has ended, well or badly.
    settled = Signal()
    # An edit was undone or redone: a sentence that says so, and the Change.
    restored = Signal(str, object)
    # The reader wants to see the final text, in order to sign it.
    review_asked = Signal()
    # The exam's answer has changed, and with it perhaps the warnings.
    answered = Signal()

    def __init__(self, parent: QObject, session: Session, jobs: Jobs, opened: OpenStudy, history: QUndoStack) -> None:
        super().__init__(parent)
        self.session, self.jobs, self._opened, self._history = session, jobs, opened, history
        self.study = opened.study
        self.selected = 0
        self.error: Exception | None = None
        # What the error prevented.
        self.failure = ""
        self.busy = False
        self._answer: ExamAnswer | None = None
        self._spell = 0
        self._key = "draft", self.study.id
        kept = jobs.failures.kept(self._key)
        self._store = kept if isinstance(kept, DraftStore) else DraftStore(session, opened.report)
        self.state = self._store.state
        self.report = self._shown(self._store.wanted)
        if kept:
            self.save()

    @property
    def editable(self) -> bool:
        return self._opened.may_report and not self.state.locked and not self.busy

    @property
    def unsaved(self) -> bool:
        return self._store.wanted is not self._store.saved

    @property
    def is_begun(self) -> bool:
        """Whether the report was changed since the study opened. Text before that may be meant for the last patient."""
        return self._history.count() > 0

    def end_typing(self) -> None:
        """Let what is typed next be undone apart from what was typed so far."""
        self._spell += 1

    @property
    def lesion(self) -> Lesion | None:
        return self.report.lesions[self.selected] if self.selected < len(self.report.lesions) else None

    def select(self, index: int) -> None:
        self.selected = index
        self.changed.emit()

    def edit(self, report: Report, *, typed: Hashable = None, select: int | None = None) -> None:
        """Replace the report. Edits in a row that are `typed` into the same field are undone as one."""
        before = Snapshot(self._store.wanted, self.selected)
        if self.editable and select is not None:
            self.selected = select
        if self.editable and report != self.report:
            change = change_between(self.report, report)
            if len(report.lesions) < len(self.report.lesions):
                self.selected = max(0, min(self.selected, len(report.lesions) - 1))
            self._record(change, before, report, typed and (typed, self._spell))
        self.changed.emit()

    def edit_lesion(self, lesion: Lesion, index: int | None = None, *, typed: Hashable = None) -> None:
        """Replace the selected lesion, or the one at the index. One past the end adds a lesion."""
        changed = self.report.with_lesion(self.selected if index is None else index, lesion)
        self.edit(changed, typed=typed and (typed, lesion.track), select=index)

    def delete(self) -> None:
        self._replace(Change("deleting the draft"), None)

    def discard(self) -> None:
        """Give up the changes that could not be saved."""
        self._replace(Change("discarding the unsaved changes"), self._store.saved)

    def follow(self, answer: ExamAnswer) -> None:
        """Fill in what was examined from the labels, unless the reader has said it.

        It is stored with her next edit or step, so that looking at a study changes nothing.
        """
        is_new, self._answer = answer != self._answer, answer
        if self.editable and (report := self._covered(self.report)) != self.report:
            self.report = report
            self.changed.emit()
        if is_new:
            self.answered.emit()

    def save(self) -> None:
        store = self._store

        def done(state: ReportState) -> None:
            was_locked, self.state, self.error = self.state.locked, state, None
            if state.locked != was_locked:
                self.changed.emit()
            self.settled.emit()

        write = Write("The draft was not saved", self.study, self._key, kept=store, told_in_place=True)
        self.jobs.run(self, lambda _: store.save(store.wanted), done, self.fail, write=write)

    def take_step(
        self,
        step: Callable[[int], ReportState],
        failure: str,
        success: str = "",
        done: Callable[[], object] = lambda: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Save the report as it now is, then run a step such as signing, which gets the revision.

        Nothing before the step can be undone afterwards.
        """
        store, report = self._store, self._store.wanted and self.report
        write = Write(
            failure, self.study, ("step", self.study.id), repeatable=False, success=success, told_in_place=True
        )

        def succeeded(state: ReportState) -> None:
            self.busy = False
            self._adopt(state)
            done()

        def refused(error: Exception) -> None:
            self.busy = False
            if self.unsaved:
                self.save()
            self.changed.emit()
            failed(error) if failed else self.fail(error, failure)

        if not self.busy:
            self.busy = True
            self.jobs.run(self, lambda _: store.take_step(report, step), succeeded, refused, write=write)

    def settle_conflict(self, theirs: ReportState, *, keep_mine: bool) -> None:
        """Take the other reader's revision, and with `keep_mine` save mine on top: as an addendum, if they signed."""
        mine = self.report
        self._store = DraftStore(self.session, theirs)
        self._adopt(theirs)
        if keep_mine:
            self._replace(Change("keeping your version"), mine)

    def fail(self, error: Exception, failure: str = "Not saved") -> None:
        self.error, self.failure = error, failure
        self.settled.emit()

    def _replace(self, change: Change, report: Report | None) -> None:
        if not self.busy:
            self._record(change, Snapshot(self._store.wanted, self.selected), report, None)
            self.select(0)

    def _record(self, change: Change, before: Snapshot, report: Report | None, typed: Hashable) -> None:
        self._put(report)
        self._history.push(Edit(change, before, Snapshot(report, self.selected), typed, self._restore))

    def _restore(self, snapshot: Snapshot, change: Change, verb: str) -> None:
        self._put(snapshot.draft)
        last = max(0, len(self.report.lesions) - 1)
        self.selected = min(snapshot.selected if change.lesion is None else change.lesion, last)
        self.changed.emit()
        self.restored.emit(f"{verb} {change.words}.", change)

    def _put(self, report: Report | None) -> None:
        self.report = self._covered(self._shown(report))
        # A step under way has its own copy of the report, and its outcome decides what is stored next.
        self._store.wanted = report and self.report
        if not self.busy:
            self.save()

    def _adopt(self, state: ReportState) -> None:
        self.state, self.error = state, None
        self._store.wanted = self._store.saved
        self.report = self._shown(state.draft)
        self.selected = max(0, min(self.selected, len(self.report.lesions) - 1))
        self._history.clear()
        self.jobs.failures.end(self.jobs.failures.login, self._key)
        self.changed.emit()
        self.settled.emit()

    def _shown(self, draft: Report | None) -> Report:
        return draft or (self.state.latest.report if self.state.latest else self._opened.blank)

    def _covered(self, report: Report) -> Report:
        if self._answer is None or self.state.versions:
            return report
        return with_coverage(report, self._answer, self.study.description)
