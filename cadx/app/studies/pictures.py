"""Open a stored image as it is shown. These check no right: the use case that calls them does."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from cadx.app.studies.stored import original_file, stored_file
from cadx.domain.errors import BadInputError, NotFoundError, WorkspaceError
from cadx.domain.geometry import Stretch
from cadx.domain.report import Report
from cadx.domain.study import Image
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Array, true_shape
from cadx.reports.document import Document
from cadx.storage.errors import UnreadableError
from cadx.storage.records import images
from cadx.storage.store import Store


@contextmanager
def stored_picture(store: Store, image: Image) -> Iterator[DicomPicture]:
    with original_file(store, image) as file:
        yield DicomPicture(file)


def recounted(store: Store, held: Sequence[Image]) -> list[Image]:
    return list(held)


def illustrated(store: Store, document: Document) -> tuple[Document, dict[tuple[int, int], Array]]:
    """Give a document and its key frames for the page: in their true shape, with their overlay planes drawn."""
    frames, stretches = {}, {}
    for image, frame in {(key.image, key.frame) for one in document.version.report.lesions for key in one.key_images}:
        # The report must still leave when a key image is lost or damaged; the PDF says that it is absent.
        with (
            suppress(NotFoundError, BadInputError, UnreadableError),
            stored_picture(store, images.get(store, image)) as picture,
        ):
            stretches[image] = picture.calibration.stretch
            frames[image, frame] = true_shape(picture.frame(frame), stretches[image])
    # The earlier versions too, or an addendum would find its key images changed.
    versions = (version.but(report=_stretched(version.report, stretches)) for version in document.versions)
    return replace(document, versions=tuple(versions)), frames


def _stretched(report: Report, stretches: dict[int, Stretch]) -> Report:
    lesions = []
    for lesion in report.lesions:
        views = [
            view.but(box=view.box and stretch.box(view.box), contour=stretch.points(view.contour))
            if (stretch := stretches.get(view.image))
            else view
            for view in lesion.key_images
        ]
        lesions.append(lesion.but(key_images=views))
    return report.but(lesions=lesions)
