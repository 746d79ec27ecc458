"""Disk use, and dropping old images that their archive still holds."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from cadx.app.session import Session
from cadx.domain.access import Right
from cadx.domain.archive import Archive, Query
from cadx.domain.errors import ArchiveError
from cadx.domain.progress import Progress
from cadx.domain.study import Image, Study
from cadx.storage.records import images, preferences, reports
from cadx.storage.workspace import inventory
from cadx.storage.workspace.inventory import DiskUse

__all__ = ["DiskUse", "Dropped", "disk_use", "drop_old_images", "size_text"]


@dataclass
class Dropped:
    studies: int = 0
    images: int = 0
    bytes: int = 0
    # Why old images were kept.
    failures: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.images} images of {self.studies} studies, {size_text(self.bytes)}"


def size_text(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def disk_use(session: Session) -> DiskUse:
    session.require(Right.ADMINISTER)
    return inventory.disk_use(session.store)


def drop_old_images(session: Session, before: date, progress: Progress, *, dry_run: bool = False) -> Dropped:
    """Of signed studies, and only each image that its archive lists just now. Reports keep their key images."""
    session.require(Right.ADMINISTER)
    store, result = session.store, Dropped()
    archives = {archive.name: archive for archive in preferences.list_archives(store)}
    unusable = set()
    for study in progress.track("Asking the archives", inventory.finished_before(store, before)):
        if study.archive in unusable or not (spare := _spare(session, study)):
            continue
        try:
            if study.archive not in archives:
                raise ArchiveError(f"There is no archive called '{study.archive}' on this workstation.")
            confirmed = _confirmed(archives[study.archive], study, spare, progress)
        except ArchiveError as error:
            unusable.add(study.archive)
            result.failures.append(f"{error} Its remaining studies were kept.")
            continue
        if kept := len(spare) - len(confirmed):
            result.failures.append(f"Study {study.id}: {study.archive} does not list {kept} images, so they were kept.")
        if confirmed and not dry_run:
            confirmed = _drop(session, study, confirmed)
        result.studies += bool(confirmed)
        result.images += len(confirmed)
        result.bytes += sum(image.size for image in confirmed)
    return result


def _spare(session: Session, study: Study) -> list[Image]:
    state, held = reports.state(session.store, study.id), images.of_study(session.store, study.id)
    if state.draft:
        return []
    keys = {key.image for version in state.versions for lesion in version.report.lesions for key in lesion.key_images}
    # Imported files can share a UID and differ, and the archive has at most one of them.
    uses = Counter(image.uid for image in held)
    return [image for image in held if image.file and image.id not in keys and uses[image.uid] == 1]


def _confirmed(archive: Archive, study: Study, spare: list[Image], progress: Progress) -> list[Image]:
    from cadx import dicom_services

    # Once the archive files the study under someone else, a retrieve would not bring it back to this patient.
    listed = dicom_services.find(archive, Query(study_uid=study.uid), progress).studies
    if not any(study.patient.is_same_in_one_study(header.patient) for header in listed):
        return []
    series = sorted({image.series_uid for image in spare if image.series_uid})
    held = dicom_services.held_instances(archive, study.uid, series, progress)
    return [image for image in spare if image.uid in held]


def _drop(session: Session, study: Study, confirmed: list[Image]) -> list[Image]:
    with session.store.transaction():
        # A reader may have started an addendum while the archive was being asked.
        dropped = [image for image in _spare(session, study) if image in confirmed]
        names = [image.file for image in dropped if image.file]
        inventory.forget_files(session.store, names, study.id)
        session.log("dropped images", study.id, str(len(names)))
    for name in names:
        session.store.vault.remove(name)
    return dropped
