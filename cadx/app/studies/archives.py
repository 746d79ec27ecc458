"""Set up archives, search them, and retrieve studies."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date

from cadx import dicom_services
from cadx.app.session import Session
from cadx.app.studies.intake import Intake
from cadx.app.studies.triage import hold_priors
from cadx.domain.access import Right
from cadx.domain.archive import Archive, Query
from cadx.domain.errors import ArchiveError, NotFoundError
from cadx.domain.progress import Progress
from cadx.domain.study import Study, folded
from cadx.imaging.dicom_file import DicomFile
from cadx.storage.records import preferences, studies

Arrived = Callable[[int], object]
# By archive, study and its size: in how many fetches it was wanted.
Rounds = Counter[tuple[str, str, int | None]]


@dataclass
class Retrieved:
    studies: list[int] = field(default_factory=list)
    instances: int = 0
    # How many of the studies are held for comparison only.
    priors: int = 0
    failures: list[str] = field(default_factory=list)


def list_archives(session: Session) -> list[Archive]:
    session.require(Right.FETCH, Right.EXPORT)
    return preferences.list_archives(session.store)


def get_archive(session: Session, name: str) -> Archive:
    known = {archive.name: archive for archive in list_archives(session)}
    if name not in known:
        choices = f"Choose from: {', '.join(known)}." if known else "Add one with `cadx pacs add`, or in Settings."
        raise NotFoundError(f"There is no archive called '{name}'. {choices}")
    return known[name]


def save_archive(session: Session, archive: Archive) -> None:
    session.require(Right.ADMINISTER)
    with session.store.transaction():
        preferences.put_archive(session.store, archive)
        session.log("set up an archive", detail=archive.name)


def remove_archive(session: Session, name: str) -> None:
    session.require(Right.ADMINISTER)
    with session.store.transaction():
        preferences.remove_archive(session.store, get_archive(session, name).name)
        session.log("removed an archive", detail=name)


def check_connection(session: Session, archive: Archive) -> None:
    session.require(Right.FETCH)
    dicom_services.echo(archive)


def search(session: Session, name: str, query: Query, progress: Progress) -> dicom_services.Found:
    session.require(Right.VIEW)
    found = dicom_services.find(get_archive(session, name), query, progress)
    session.log("searched an archive", detail=name)
    return found


def retrieve(
    session: Session,
    name: str,
    uids: Iterable[str],
    progress: Progress,
    arrived: Arrived | None = None,
    *,
    for_study: Study | None = None,
) -> Retrieved:
    """Retrieve studies by UID. `arrived` gets the study's id after each new image, on the receiver's thread.

    With `for_study`, they are fetched to compare with it, and must be its patient's.
    """
    session.require(Right.FETCH)
    archive, result = get_archive(session, name), Retrieved()
    undecided = []
    for uid in dict.fromkeys(uids):
        undecided += _retrieve_study(session, archive, uid, progress, arrived, result, for_study)
    hold_priors(session.store, session.settings, undecided, for_study)
    result.priors = sum(studies.get(session.store, study).for_comparison for study in result.studies)
    return result


def _retrieve_study(
    session: Session,
    archive: Archive,
    uid: str,
    progress: Progress,
    arrived: Arrived | None,
    result: Retrieved,
    for_study: Study | None = None,
) -> list[int]:
    """Adds to the result, and gives the new studies that may yet prove to be priors."""
    intake = Intake(session, archive.name, for_study)
    unshown: list[str] = []

    def sink(file: DicomFile) -> None:
        admitted = intake.admit(file)
        if admitted.problem:
            unshown.append(f"An image was kept, but cannot be shown. {admitted.problem}")
        if arrived and admitted.new:
            arrived(admitted.study)

    try:
        transfer = dicom_services.retrieve(archive, uid, sink, progress)
    except ArchiveError as error:
        result.failures.append(str(error))
        return []
    finally:
        result.studies += intake.studies
    result.instances += transfer.received
    result.failures += [*transfer.failures, *unshown]
    is_split = len(intake.studies) > 1
    if is_split:
        result.failures.append("The study's images name different patients, so each patient got a study of her own.")
    with session.store.transaction():
        for study in intake.studies:
            expected = None if is_split else transfer.expected
            held = studies.get(session.store, study)
            # A failed second retrieve takes nothing from a study that was whole.
            whole = not transfer.failures or (held.complete and expected is not None and held.instances >= expected)
            studies.change(session.store, study, complete=whole, expected=expected, archive=archive.name)
            session.log("retrieved", study, archive.name)
    return intake.undecided


def fetch_day(
    session: Session, day: date, progress: Progress, arrived: Arrived | None = None, rounds: Rounds | None = None
) -> Retrieved:
    """Retrieves, from every archive, the day's breast ultrasound that is new or has grown.

    A caller that repeats this keeps `rounds`. A study that stays partial is then tried in the 1st, 2nd, 4th, 8th round
    and so on, since each try moves all of it again.
    """
    session.require(Right.FETCH)
    rounds = Counter() if rounds is None else rounds
    words, result = folded(session.settings.fetch_words).split(), Retrieved()
    for archive in list_archives(session):
        try:
            found = dicom_services.find(archive, Query(since=day, until=day, modality="US"), progress)
            for header in found.studies:
                description = folded(header.description)
                is_breast = not (words and description) or any(word in description for word in words)
                if is_breast and studies.is_wanted(session.store, header):
                    rounds[wanted := (archive.name, header.uid, header.expected)] += 1
                    if rounds[wanted].bit_count() == 1:
                        new = _retrieve_study(session, archive, header.uid, progress, arrived, result)
                        hold_priors(session.store, session.settings, new)
                    else:
                        result.failures.append(f"A study from {archive.name} is still not whole.")
            if found.cut_short:
                result.failures.append(f"{archive.name} cut the day's list short, so some studies were not fetched.")
        except ArchiveError as error:
            result.failures.append(str(error))
    return result
