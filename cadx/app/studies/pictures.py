"""Open a stored image as it is shown. These check no right: the use case that calls them does."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from cadx.app.studies.stored import original_file, stored_file
from cadx.domain.errors import BadInputError, NotFoundError, WorkspaceError
from cadx.domain.geometry import Stretch
from cadx.domain.report import Report
from cadx.domain.study import Image
from cadx.imaging.dicom_file import DicomFile
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.markup.reader import VERSION
from cadx.imaging.picture import Array, true_shape
from cadx.imaging.pixel_data import why_unshown
from cadx.reports.document import Document
from cadx.storage.errors import UnreadableError
from cadx.storage.records import findings, images, recounts
from cadx.storage.store import Store


@contextmanager
def stored_picture(store: Store, image: Image) -> Iterator[DicomPicture]:
    """Open an image under the header that it came with, which alone has its overlay planes."""
    with ExitStack() as opened:
        try:
            file = opened.enter_context(original_file(store, image))
        except UnreadableError:
            # The pixels are kept apart from that header, and may still be sound.
            file = opened.enter_context(stored_file(store, image))
        _recount(store, image, file)
        yield DicomPicture(file)


def recounted(store: Store, held: Sequence[Image]) -> list[Image]:
    """Give the images with the frames that their files hold. Releases up to 0.3 stored the header's word for it."""
    unchecked = [image for image in held if image.frames and image.file and not (image.digest or image.problem)]
    read = {
        image for study in {image.study for image in unchecked} for image, _ in findings.of_study(store, study, VERSION)
    }
    mended = {}
    # Reading an image's label has checked it already.
    for image in (image for image in unchecked if image.id not in read):
        with suppress(BadInputError, NotFoundError, WorkspaceError), stored_file(store, image) as file:
            mended[image.id] = _recount(store, image, file)
    return [mended.get(image.id, image) for image in held]


def _recount(store: Store, image: Image, file: DicomFile) -> Image:
    true = replace(image, frames=file.frames, problem=why_unshown(file))
    if true != image:
        recounts.record(store, image.id, true.frames, true.problem)
    return true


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
            frames[image, frame] = true_shape(picture.ink(frame).drawn_on(picture.frame(frame)), stretches[image])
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
