"""The report being written: each edit is saved at once, in order."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from cadx.app.reporting import drafts
from cadx.app.session import Session
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.lesion import Lesion
from cadx.domain.report import Report, ReportState
from cadx.ui.jobs import Jobs


class Draft(QObject):
    state: ReportState
    report: Report
    _saved: Report

    changed = Signal()
    # A save or another step has ended, well or badly.
    settled = Signal()

    def __init__(self, parent: QObject, session: Session, jobs: Jobs, opened: OpenStudy) -> None:
        super().__init__(parent)
        self._session, self._jobs, self._opened = session, jobs, opened
        self.study = opened.study
        self.selected = 0
        self.error: Exception | None = None
        self.busy = False
        # Only the records lane moves this on, so queued saves build on each other.
        self._revision = opened.report.revision
        self._adopt(opened.report)

    @property
    def editable(self) -> bool:
        return self._opened.may_report and not self.state.locked and not self.busy

    @property
    def unsaved(self) -> bool:
        return self.report is not self._saved

    @property
    def lesion(self) -> Lesion | None:
        return self.report.lesions[self.selected] if self.selected < len(self.report.lesions) else None

    def select(self, index: int) -> None:
        self.selected = index
        self.changed.emit()

    def edit(self, report: Report) -> None:
        if self.editable and report != self.report:
            self.report = report
            self.selected = max(0, min(self.selected, len(report.lesions) - 1))
            self.save()
        self.changed.emit()

    def edit_lesion(self, lesion: Lesion, index: int | None = None) -> None:
        """Replace the selected lesion, or the one at the index. One past the end adds a lesion."""
        changed = self.report.with_lesion(self.selected if index is None else index, lesion)
        if self.editable and index is not None:
            self.selected = index
        self.edit(changed)

    def save(self) -> None:
        def done(state: ReportState | None) -> None:
            self.state, self.error = state or self.state, None
            self.settled.emit()

        self._jobs.run(self, lambda _: self._store(), done, self.fail)

    def take_step(
        self,
        step: Callable[[int], ReportState],
        done: Callable[[], object] = lambda: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Save everything typed, then run a step such as signing or withdrawing, which gets the revision."""

        def work(_: object) -> ReportState:
            self._store()
            state = step(self._revision)
            self._revision = state.revision
            return state

        def ended(outcome: ReportState | Exception) -> None:
            self.busy = False
            if isinstance(outcome, ReportState):
                self._adopt(outcome)
            self.changed.emit()
            if isinstance(outcome, ReportState):
                self.settled.emit()
                done()
            else:
                (failed or self.fail)(outcome)

        if not self.busy:
            self.busy = True
            self._jobs.run(self, work, ended, ended)

    def discard(self) -> None:
        """Gives up the changes that could not be saved."""
        self.report, self.error = self._saved, None
        self.select(0)

    def settle_conflict(self, theirs: ReportState, *, keep_mine: bool) -> None:
        """Take the other reader's revision, and with `keep_mine` save mine on top: as an addendum, if they signed."""
        mine = self.report
        self._revision = theirs.revision
        self._adopt(theirs)
        self.changed.emit()
        self.settled.emit()
        if keep_mine:

            def overwrite(revision: int) -> ReportState:
                if theirs.locked:
                    revision = drafts.start_addendum(self._session, self.study.id, revision).revision
                return drafts.save_draft(self._session, self.study.id, revision, mine)

            def failed(error: Exception) -> None:
                self.report = mine
                self.changed.emit()
                self.fail(error)

            self.take_step(overwrite, failed=failed)

    def _store(self) -> ReportState | None:
        report = self.report
        if report is self._saved:
            return None
        state = drafts.save_draft(self._session, self.study.id, self._revision, report)
        self._revision, self._saved = state.revision, report
        return state

    def _adopt(self, state: ReportState) -> None:
        self.state, self.error = state, None
        self.report = state.draft or (state.latest.report if state.latest else self._opened.blank)
        self._saved = self.report
        self.selected = max(0, min(self.selected, len(self.report.lesions) - 1))

    def fail(self, error: Exception) -> None:
        self.error = error
        self.settled.emit()
