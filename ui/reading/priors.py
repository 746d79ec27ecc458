"""Fetch the open patient's other studies from the archives."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from cadx.app.studies.archives import priors_in_archives, retrieve
from cadx.domain.progress import Progress
from cadx.domain.study import StudyHeader
from cadx.ui.jobs import Lane
from cadx.ui.reading.annotations import StudyAnnotations
from cadx.ui.reading.priors_panel import PriorPanel
from cadx.ui.widgets.dialogs import Question, show_failures

__all__ = ["PriorPanel", "offer_priors"]


def offer_priors(
    parent: QWidget, annotations: StudyAnnotations, say: Callable[[str], object], fetched: Callable[[], object]
) -> None:
    session, study = annotations.session, annotations.opened.study.id

    def find(progress: Progress) -> list[tuple[str, StudyHeader]]:
        return priors_in_archives(session, study, progress)

    def ask(found: list[tuple[str, StudyHeader]]) -> None:
        if not found:
            say("The archives hold no other ultrasound study of this patient.")
            return

        def fetch(progress: Progress) -> list[str]:
            return [
                failure
                for name, header in found
                for failure in retrieve(session, name, [header.uid], progress).failures
            ]

        def done(failures: list[str]) -> None:
            fetched()
            show_failures(parent, "The retrieve was not complete", failures)

        lines = "\n".join(
            f"{header.date or 'No date'}   {header.description}   ({name})" for name, header in found[:15]
        )
        title = f"{len(found)} more of this patient's studies"
        Question(
            parent,
            title,
            lines,
            "Retrieve",
            lambda _: annotations.jobs.run(annotations, fetch, done, lane=Lane.NETWORK),
        )

    annotations.jobs.run(annotations, find, ask, lane=Lane.SEARCH)
