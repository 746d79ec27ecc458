"""Import files, folders and discs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cadx.app.session import Session
from cadx.app.studies.intake import Intake
from cadx.app.studies.triage import hold_priors
from cadx.domain.errors import BadInputError, WorkspaceError, describe
from cadx.domain.priors import priors_note
from cadx.domain.progress import Progress
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.folders import sources_under
from cadx.storage.records import studies


@dataclass
class Imported:
    studies: list[int] = field(default_factory=list)
    added: int = 0
    already_held: int = 0
    # How many of the studies are held for comparison only.
    priors: int = 0
    failures: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = f"Imported {self.added} file{'s' * (self.added != 1)}; {self.already_held} were already here."
        counts += priors_note(self.priors)
        return f"{counts} {len(self.failures)} were set aside." if self.failures else counts


def import_paths(session: Session, paths: Iterable[Path], progress: Progress) -> Imported:
    """Import every file under the paths. One that fails is named, leaves its study partial, and stops no other."""
    intake, result, paths = Intake(session), Imported(), list(paths)
    sources = sources_under(paths)
    if not sources:
        raise BadInputError(f"There are no files in {', '.join(map(str, paths))}.")
    lacking = set()
    for source in progress.track("Importing", sources):
        path = source.path
        try:
            with source.open() as stream:
                admitted = intake.admit(read_dicom(stream))
        except (BadInputError, WorkspaceError, OSError) as error:
            result.failures.append(f"{path}: {describe(error)}")
            lacking.add(source.study_uid())
            continue
        result.added += admitted.new
        result.already_held += not admitted.new
        if admitted.problem:
            result.failures.append(f"{path}: Kept, but it cannot be shown. {admitted.problem}")

    result.studies = intake.studies
    hold_priors(session.store, session.settings, intake.undecided)
    with session.store.transaction():
        for study in (studies.get(session.store, number) for number in result.studies):
            whole = study.uid not in lacking and study.instances >= (study.expected or 0)
            # Only the archive can say that a study which it left partial is now whole.
            if study.archive is None or study.expected is not None:
                studies.change(session.store, study.id, complete=whole)
            result.priors += study.for_comparison
            session.log("imported", study.id)
    return result
