"""What the readers' signed reports say of the workspace's images, for adapting the models to the site."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from cadx.app.research import cohort
from cadx.app.session import Session
from cadx.app.studies.stored import stored_file
from cadx.domain.access import Right
from cadx.domain.categories import Category
from cadx.domain.clinic.outcomes import Pathology
from cadx.domain.errors import BadInputError, NotFoundError, WorkspaceError
from cadx.domain.geometry import SQUARE, Box
from cadx.domain.progress import Progress
from cadx.domain.report import Report, Status
from cadx.domain.study import Study
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Picture, Still
from cadx.storage.records import findings, images, opt_outs, reports, research
from cadx.storage.store import Store

# The newest so many of each kind are taken, so that adapting ends in minutes.
MOST_OF_A_KIND = {"normal": 600, "dismissed": 200, "cancer": 150, "lesion": 150}
# From one exam, so that many patients are among them.
MOST_NORMAL_IMAGES = 20
_YEAR = timedelta(365)


@dataclass(frozen=True)
class SiteLabel:
    """A frame with a lesion, with a dismissed finding, or with neither, which makes it normal."""

    patient: int
    image: int
    frame: int = 0
    lesion: Box | None = None
    dismissed: Box | None = None
    category: Category | None = None
    # None for a lesion with no pathology.
    malignant: bool | None = False

    @property
    def kind(self) -> str:
        return "cancer" if self.malignant else "lesion" if self.lesion else "dismissed" if self.dismissed else "normal"


def site_labels(session: Session, progress: Progress) -> list[SiteLabel]:
    """Give the labels to adapt on.

    That leaves out patients who opted out or are in doubt, demonstrations, photographed priors, images that were
    replaced or rejected, and frames that the AI cannot read or whose pixels are not square.
    """
    session.require(Right.ADMINISTER)
    store, room = session.store, dict(MOST_OF_A_KIND)
    opt_outs.require_confirmed(store)
    everyone, results = cohort.every_study(store), research.results_by_patient(store)
    barred, labels = opt_outs.barred_studies(store), []
    signed = [s for s in everyone if s.status is Status.SIGNED and s.id not in barred and not s.photographed]
    for study in progress.track("Reading signed reports", signed):
        latest = reports.state(store, study.id).latest
        if not latest or latest.report.demonstration:
            continue
        for label in _labels(store, study, latest.report, results.get(study.patient_row_id, [])):
            if room[label.kind] and _is_readable(store, label):
                room[label.kind] -= 1
                labels.append(label)
    return labels


def labelled_frame(session: Session, image: int, frame: int) -> Picture:
    session.require(Right.ADMINISTER)
    return _frame(session.store, image, frame)


def _labels(store: Store, study: Study, report: Report, results: Sequence[Pathology]) -> Iterator[SiteLabel]:
    # The networks rate masses. A node is neither one of those nor normal tissue.
    for lesion in (lesion for lesion in report.lesions if not lesion.is_node):
        malignant = {"malignant": True, "benign": False}.get(cohort.outcome(cohort.of(lesion, study, results)))
        for view in (view for view in lesion.key_images if view.box):
            yield SiteLabel(study.patient_row_id, view.image, view.frame, view.box, None, lesion.category, malignant)
    # Before a cancer that the report does not name, what the reader passed over may have been that cancer.
    tracks = {lesion.track for lesion in report.lesions}
    unreported = [result for result in results if result.track not in tracks]
    if cohort.outcome([r for r in unreported if not study.date or r.date >= study.date - _YEAR]) == "malignant":
        return
    pictures = [image for image in images.of_study(store, study.id) if image.frames and image.file]
    # Nobody has vouched for an image that came after the signature.
    if report.overall is Category.NEGATIVE and not study.late_images:
        stills = [image for image in pictures if image.frames == 1]
        for image in stills[:: -(-len(stills) // MOST_NORMAL_IMAGES) or 1]:
            yield SiteLabel(study.patient_row_id, image.id)
        return
    for image in pictures:
        marks = findings.marks_on(store, image.id)
        drawn = [mark.view_on(image.id) for mark in marks if mark.shows_lesion]
        for mark in (mark for mark in marks if mark.kind == "dismissal"):
            view = mark.view_on(image.id)
            if report.lesion_at(view) is None and not any(map(view.is_same_view, drawn)):
                yield SiteLabel(study.patient_row_id, image.id, mark.frame, dismissed=mark.box)


def _is_readable(store: Store, label: SiteLabel) -> bool:
    try:
        if images.get(store, label.image).retired:
            return False
        picture = _frame(store, label.image, label.frame)
        if label.lesion:
            label.lesion.checked(picture.width, picture.height)
    except (BadInputError, NotFoundError, WorkspaceError):
        return False
    return not picture.unsuitable and picture.calibration.stretch == SQUARE


def _frame(store: Store, image: int, frame: int) -> Picture:
    with stored_file(store, images.get(store, image)) as file:
        whole = DicomPicture(file)
        still = Still(whole.frame(frame))
    still.calibration, still.unsuitable = whole.calibration, whole.unsuitable
    return still
