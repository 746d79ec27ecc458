"""Open a study for reading: its images, marks and priors."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cadx.app.reporting import drafts
from cadx.app.session import Session
from cadx.app.studies.stored import stored_file
from cadx.domain.access import Right
from cadx.domain.clinic.follow_up import FollowUp, is_closed, outstanding
from cadx.domain.errors import BadInputError, NotFoundError
from cadx.domain.lesion import Earlier, Lesion
from cadx.domain.linking import signed_lesions
from cadx.domain.marks import Mark
from cadx.domain.report import Report, ReportState
from cadx.domain.study import Image, Study, StudyFilter
from cadx.imaging.dicom_picture import DicomPicture
from cadx.storage.records import findings, follow_up_notes, images, outcomes, reports, studies
from cadx.storage.store import Store


@dataclass(frozen=True)
class Prior:
    study: Study
    report: ReportState

    @property
    def lesions(self) -> list[tuple[Lesion, Earlier]]:
        """Its signed lesions, each with what a later report records when it links to that lesion."""
        return signed_lesions(self.report, self.study.date)


@dataclass(frozen=True)
class OpenStudy:
    study: Study
    # Only those that hold a picture.
    images: list[Image]
    report: ReportState
    # What a new draft starts from.
    blank: Report
    # The patient's other studies, newest first.
    others: list[Prior]
    may_report: bool
    # What the patient still waits for, from any of her studies, soonest due first.
    follow_ups: tuple[FollowUp, ...] = ()

    @property
    def priors(self) -> list[Prior]:
        today = self.study.date or datetime.date.max
        return [other for other in self.others if other.study.date and other.study.date <= today]


def open_study(session: Session, study_id: int) -> OpenStudy:
    opened = reload_study(session, study_id)
    session.log("viewed", study_id)
    return opened


def reload_study(session: Session, study_id: int) -> OpenStudy:
    """Load again a study that is already on screen, without logging a second viewing."""
    user = session.require(Right.VIEW)
    store = session.store
    study = studies.get(store, study_id)
    hers = studies.matching(store, StudyFilter(patient_row_id=study.patient_row_id))
    return OpenStudy(
        study,
        list_images(session, study_id),
        reports.state(store, study_id),
        drafts.blank_report(session, study_id),
        [Prior(other, reports.state(store, other.id)) for other in hers if other.id != study_id],
        # A prior is reported only once someone has put it on the list.
        user.may(Right.REPORT) and not (study.is_prior and study.for_comparison),
        _open_follow_ups(store, study.patient_row_id),
    )


def _open_follow_ups(store: Store, patient: int) -> tuple[FollowUp, ...]:
    notes = follow_up_notes.of_patient(store, patient)
    return tuple(one for one in outstanding(outcomes.of_patient(store, patient)) if not is_closed(one, notes))


def list_images(session: Session, study: int) -> list[Image]:
    session.require(Right.VIEW)
    return [image for image in images.of_study(session.store, study) if image.frames]


@contextmanager
def open_image(session: Session, image: int) -> Iterator[DicomPicture]:
    session.require(Right.VIEW)
    with stored_file(session.store, images.get(session.store, image)) as file:
        yield DicomPicture(file)


def list_marks(session: Session, image: int) -> list[Mark]:
    session.require(Right.VIEW)
    return findings.marks_on(session.store, image)


def save_mark(session: Session, image: int, mark: Mark) -> None:
    """Adds the mark, or replaces the one with its key."""
    session.require(Right.REPORT)
    with session.store.transaction():
        held = images.get(session.store, image)
        if not 0 <= mark.frame < held.frames:
            raise BadInputError(f"There is no frame {mark.frame}: the image has {held.frames}.")
        findings.put_mark(session.store, image, mark)
        session.log("marked an image", held.study)


def remove_mark(session: Session, image: int, key: str) -> None:
    session.require(Right.REPORT)
    with session.store.transaction():
        if not findings.remove_mark(session.store, image, key):
            raise NotFoundError(f"Image {image} has no mark {key}.")
        session.log("removed a mark", images.get(session.store, image).study)
