"""The patient's other studies, fetched when the reader first asks for one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from cadx.app.studies import exam, viewing
from cadx.app.studies.viewing import OpenStudy
from cadx.domain.exam import ExamAnswer
from cadx.domain.progress import Progress
from cadx.domain.report import Report
from cadx.domain.study import Study
from cadx.ui.jobs import Lane
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.viewer.shown_study import ShownStudy


class OtherStudies(QObject):
    """Their labels are read, so that the same place can be found in them. The AI is not asked about them."""

    # A study has other images, or its labels have been read.
    changed = Signal(object)

    def __init__(self, annotations: StudyAnnotations) -> None:
        super().__init__(annotations)
        self._session, self._jobs = annotations.session, annotations.jobs
        self.held: dict[int, ShownStudy] = {}
        self._labelling: list[Progress] = []
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        for progress in self._labelling:
            progress.cancel()

    def fetch(self, study: Study, use: Callable[[ShownStudy], None]) -> None:
        if study.id in self.held:
            use(self.held[study.id])
        else:
            self._jobs.run(self, lambda _: viewing.open_study(self._session, study.id), partial(self._take, use))

    def reload(self) -> None:
        """Take in what has arrived since, as a prior may be opened while it is still being retrieved."""
        for study in self.held:
            self._jobs.run(self, partial(self._reloaded, study), partial(self._take, self.changed.emit))

    def _reloaded(self, study: int, _: Progress) -> OpenStudy:
        return viewing.reload_study(self._session, study)

    def _take(self, use: Callable[[ShownStudy], None], opened: OpenStudy) -> None:
        if self._is_closed:
            return
        shown = self.held.setdefault(opened.study.id, ShownStudy(opened.study, [], is_prior=True))
        shown.study, shown.report = opened.study, opened.report.latest.report if opened.report.latest else Report()
        if shown.images != opened.images:
            shown.images = opened.images
            self._read_labels(shown)
        use(shown)

    def _read_labels(self, shown: ShownStudy) -> None:
        def work(progress: Progress) -> ExamAnswer:
            return exam.read_labels(self._session, shown.study.id, progress.quiet())

        def read(answer: ExamAnswer) -> None:
            if not self._is_closed:
                shown.answer = ExamAnswer(images=answer.images)
                self.changed.emit(shown)

        self._labelling.append(self._jobs.run(self, work, read, lane=Lane.ANALYSIS))
