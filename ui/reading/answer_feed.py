"""Keep an open study's answer current, while the exam is read in the background and the reader marks it."""

import threading
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from cadx.app.session import Session
from cadx.app.studies import exam
from cadx.domain.errors import CancelledError, describe
from cadx.domain.exam import ExamAnswer, Groups
from cadx.domain.progress import Progress
from cadx.domain.study import Study
from cadx.ui.failures import Write
from cadx.ui.jobs import Jobs, Lane

_THROTTLE_MS = 600


class AnswerFeed(QObject):
    """Every answer comes by the records lane, so it takes in all that was saved before it was asked for."""

    changed = Signal()

    def __init__(self, parent: QObject, session: Session, jobs: Jobs, study: Study, answer: ExamAnswer) -> None:
        super().__init__(parent)
        self._session, self._jobs, self._study = session, jobs, study
        self.answer = answer
        # Whether the answer has yet to take in the reader's last change.
        self.is_behind = False
        # Why the reading ended early.
        self.stopped: str | None = None
        self._asked = self._answered = 0
        self._reading: Progress | None = None
        self._read_again = False
        self._advanced = threading.Event()
        self._throttle = QTimer(self, interval=_THROTTLE_MS)
        self._throttle.timeout.connect(self._catch_up)

    @property
    def is_reading(self) -> bool:
        return self._reading is not None

    def close(self) -> None:
        self._throttle.stop()
        self.blockSignals(True)
        if self._reading:
            self._reading.cancel()

    def refresh(self, *, then_read: bool = False) -> None:
        """Ask for the answer. Any that was asked for earlier is out of date, and is dropped."""
        self._asked += 1
        self._read_again |= then_read
        ended = partial(self._take, self._asked)
        self._jobs.run(self, lambda _: exam.exam_answer(self._session, self._study.id), ended, ended)

    def regroup(self, groups: Groups, then: Callable[[], object] = lambda: None) -> None:
        """Store a grouping, and call `then` once the answer has it."""

        def stored(answer: ExamAnswer) -> None:
            self.answer = answer
            self._take(number, answer)
            then()

        number = self._asked = self._asked + 1
        self.is_behind, session, study = True, self._session, self._study.id
        write = Write("The grouping of findings was not saved", self._study, ("groups", study), repeatable=False)
        self._jobs.run(
            self, lambda _: exam.regroup(session, study, groups), stored, lambda _: self.refresh(), write=write
        )

    def read(self) -> None:
        """Read whatever has not been read."""
        self._read_again = self.is_reading
        if self.is_reading or self.answer.complete:
            return
        work = partial(exam.read_exam, self._session, self._study.id, advanced=self._advanced.set)
        self._reading, self.stopped = self._jobs.run(self, work, self._ended, self._ended, lane=Lane.ANALYSIS), None
        self._throttle.start()
        self.changed.emit()

    def _take(self, number: int, outcome: ExamAnswer | Exception) -> None:
        self._answered = number
        if number != self._asked:
            return
        self.is_behind = False
        if isinstance(outcome, Exception):
            self.stopped = describe(outcome)
        else:
            self.answer = outcome
        if self._read_again and not self.stopped:
            self.read()
        self.changed.emit()

    def _catch_up(self) -> None:
        if self._advanced.is_set() and self._answered == self._asked:
            self._advanced.clear()
            self.refresh()

    def _ended(self, outcome: ExamAnswer | Exception) -> None:
        self._reading = None
        self._throttle.stop()
        if isinstance(outcome, Exception):
            self.stopped = "The reading was cancelled." if isinstance(outcome, CancelledError) else describe(outcome)
        self.refresh()
