"""Put a signed report on the clipboard."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from cadx.app.reporting import documents
from cadx.app.session import Session
from cadx.ui.jobs import Jobs


def copy_report(owner: QObject, session: Session, jobs: Jobs, study: int, say: Callable[[str], object]) -> None:
    def copy(text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        say("The report is on the clipboard.")

    jobs.run(owner, lambda _: documents.render(session, study, "txt").decode(), copy)
