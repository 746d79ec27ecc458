"""Import files, folders, discs and zips."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cadx.app.session import Session
from cadx.app.studies.intake import Intake
from cadx.app.studies.news import News, news_since
from cadx.app.studies.triage import hold_priors
from cadx.domain.errors import BadInputError, WorkspaceError, describe
from cadx.domain.priors import priors_note
from cadx.domain.progress import Progress
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.folders import sources_under
from cadx.storage.records import corrections, studies


@dataclass
class Imported:
    studies: list[int] = field(default_factory=list)
    added: int = 0
    already_held: int = 0
    # How many of the studies are held for comparison only.
    priors: int = 0
    failures: list[str] = field(default_factory=list)
    news: News = field(default_factory=News)

    def __str__(self) -> str:
        counts = f"Imported {self.added} file{'s' * (self.added != 1)}; {_were(self.already_held)} already here."
        counts += priors_note(self.priors)
        return f"{counts} {_were(len(self.failures))} set aside." if self.failures else counts


def _were(count: int) -> str:
    return "1 was" if count == 1 else f"{count} were"


def import_paths(session: Session, paths: Iterable[Path], progress: Progress) -> Imported:
    """Import every file under the paths. One that fails is named, leaves its study partial, and stops no other."""
    result, paths = Imported(), list(paths)
    intake, sources = Intake(session, paths=paths), sources_under(paths)
    if not sources:
        raise BadInputError(f"There are no files in {', '.join(map(str, paths))}.")
    earlier = corrections.newest(session.store)
    for source in progress.track("Importing", sources):
        try:
            with source.open() as stream:
                admitted = intake.admit(read_dicom(stream), source.path)
        except (BadInputError, WorkspaceError, OSError) as error:
            result.failures.append(f"{source.path}: {describe(error).removesuffix(f': {source.path}')}")
            if source.may_be_dicom:
                intake.lose(source.path, *source.uids())
            continue
        result.added += admitted.new
        result.already_held += not (admitted.new or admitted.rejected)
        if admitted.rejected:
            result.failures.append(f"{source.path}: A rejection note has withdrawn this image, so it was not taken.")
        elif admitted.problem:
            result.failures.append(f"{source.path}: Kept, but it cannot be shown. {admitted.problem}")
    intake.finish()
    result.studies = intake.studies
    hold_priors(session.store, session.settings, intake.undecided)
    with session.store.transaction():
        for study in (studies.get(session.store, number) for number in result.studies):
            result.priors += study.for_comparison
            session.log("imported", study.id)
    result.news = news_since(session.store, earlier, result.studies)
    return result
