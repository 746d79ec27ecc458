"""Fetch each waiting patient's latest prior, one at a time, on a lane of its own."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from cadx.app.session import Session
from cadx.app.studies import priors
from cadx.app.studies.archives import Retrieved
from cadx.domain.errors import CancelledError, NotFoundError
from cadx.ui.jobs import Jobs, Lane


class Prefetch(QObject):
    # The study that waits, and the ids of those that came for it.
    fetched = Signal(int, list)
    # A standing warning, or None.
    warned = Signal(object)

    def __init__(self, parent: QObject, jobs: Jobs, must_wait: Callable[[], bool]) -> None:
        super().__init__(parent)
        self._jobs, self._must_wait = jobs, must_wait
        self._session: Session | None = None
        self._queue: list[int] = []
        self._opened: int | None = None
        self._busy = False
        self._answered: set[int] = set()
        # By study: the rounds since it first failed. It is tried again in the 1st, 2nd, 4th, 8th and so on.
        self._failed: Counter[int] = Counter()

    def work_for(self, session: Session | None) -> None:
        self._session, self._queue, self._opened = session, [], None

    def run_round(self) -> None:
        def queue(waiting: list[int]) -> None:
            self._failed = Counter({study: self._failed[study] + 1 for study in waiting if study in self._failed})
            self._answered &= set(waiting)
            self._queue = [study for study in waiting if self._failed[study].bit_count() < 2]
            self._warn()
            self._next()

        if session := self._session:
            self._jobs.run(self, lambda _: priors.awaiting_priors(session), queue, lambda _: None, lane=Lane.BACKGROUND)

    def put_first(self, study: int) -> None:
        """Fetch for the study on screen next, whatever else goes on."""
        self._opened = study
        self._next()

    def _next(self) -> None:
        session = self._session
        if self._busy or session is None:
            return
        self._queue = [study for study in self._queue if study not in self._answered]
        study, self._opened = self._opened, None
        if study is None or study in self._answered:
            if not self._queue or self._must_wait():
                return
            study = self._queue.pop(0)
        self._busy, ended = True, partial(self._ended, study)
        self._jobs.run(
            self,
            lambda progress: priors.fetch_latest_prior(session, study, progress.quiet()),
            ended,
            ended,
            lane=Lane.PRIORS,
        )

    def _ended(self, study: int, outcome: Retrieved | Exception | None) -> None:
        self._busy = False
        if isinstance(outcome, Retrieved) and outcome.studies:
            self.fetched.emit(study, outcome.studies)
        if isinstance(outcome, NotFoundError) or (isinstance(outcome, Retrieved) and not outcome.failures):
            self._answered.add(study)
            del self._failed[study]
        elif outcome is not None and not isinstance(outcome, CancelledError):
            self._failed.setdefault(study, 0)
            # The archive may be down, so the others wait for the next round.
            self._queue.clear()
        self._warn()
        self._next()

    def _warn(self) -> None:
        self.warned.emit("Not every prior was fetched: try Priors on the PACS" if self._failed else None)
