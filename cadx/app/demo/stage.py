"""Start the demo's archive, and point a workspace at it."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from cadx.app.demo.history import simulate_year
from cadx.app.demo.studies import DemoStudy, Subject, as_study
from cadx.app.session import Session
from cadx.app.studies import archives
from cadx.dicom_services import EmbeddedArchive
from cadx.domain.archive import Archive
from cadx.domain.progress import Progress
from cadx.domain.study import DEMO_ISSUER, StudyFilter
from cadx.storage.records import preferences, studies
from cadx.storage.workspace.folder import data_folder

ARCHIVE = "Demo PACS"
_FIRST_DAY = "demo day"


def demo_workspace() -> Path:
    return data_folder() / "demo"


@contextmanager
def staged(session: Session, subjects: Iterable[Subject], progress: Progress) -> Iterator[list[DemoStudy]]:
    progress.report("Making the demo's studies")
    day = date.fromisoformat(preferences.fact(session.store, _FIRST_DAY) or date.today().isoformat())
    made = [as_study(subject, number, day) for number, subject in enumerate(subjects)]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        receiver = ("CADX", probe.getsockname()[1])
    with EmbeddedArchive([dataset for study in made for dataset in study.datasets], receiver) as pacs:
        archive = Archive(name=ARCHIVE, host="127.0.0.1", port=pacs.port, aet=pacs.aet, local_port=receiver[1])
        archives.save_archive(session, archive)
        try:
            preferences.put_fact(session.store, _FIRST_DAY, day.isoformat())
            # Invented outcomes must never mix with a real clinic's statistics.
            if all(
                study.patient.issuer == DEMO_ISSUER
                for study in studies.matching(session.store, StudyFilter(limit=None))
            ):
                if not session.settings.signer:
                    session.change_settings(signer="Demo User")
                simulate_year(session, day, progress.quiet())
            yield made
        finally:
            preferences.remove_archive(session.store, ARCHIVE)
