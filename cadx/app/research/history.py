"""A project's record: its scope, and who released what."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cadx.app.research.project import Project
from cadx.app.research.scope import Scope
from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.value import Value
from cadx.storage.records import projects


class Release(Value):
    """One run of an export. It is recorded before any file is written, with what it sets out to do."""

    folder: str
    cohort: str
    profile: str
    # What was said yes to.
    widened: tuple[str, ...]
    patients: int
    studies: int
    images: int
    reports: int
    # The pseudonyms of the studies that came into the folder, and of those that were taken out.
    added: tuple[str, ...]
    removed: tuple[str, ...]
    # False for a run that was killed, cancelled or refused, or is still under way.
    finished: bool


@dataclass(frozen=True)
class History:
    # None until the project's first release.
    scope: Scope | None
    # When, by whom and what, oldest first.
    releases: list[tuple[datetime, str, Release]]


def history_of(session: Session, folder: Path | str, project_name: str | None) -> History:
    session.require(Right.EXPORT)
    project = Project.open(session.store, folder, project_name)
    releases = projects.releases_of(session.store, project.id)
    return History(project.scope, [(at, login, Release.parse(content)) for at, login, content in releases])
