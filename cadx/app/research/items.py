"""Open an export's items for cleaning. These check no right: the use case that calls them does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydicom import Dataset

from cadx import __version__
from cadx.app.research.project import Project
from cadx.app.research.report_copy import for_research
from cadx.app.research.scope import Scope
from cadx.app.studies.stored import original_file, original_header
from cadx.deid.cleaning import Cleaning
from cadx.domain.errors import NotFoundError
from cadx.domain.report import Status
from cadx.domain.study import Image, Study
from cadx.imaging.dicom_file import DicomFile
from cadx.storage.records import images, patients, reports, research, studies
from cadx.storage.records.research import REPORT, Seeds, TextReview
from cadx.storage.store import Store


@dataclass(frozen=True)
class Item:
    """An image or a report, under its pseudonymous name."""

    name: str
    study: int
    image: int
    frames: int = 0
    held: bool = False
    # A report's scrubbed free text.
    texts: tuple[str, ...] = ()


@dataclass
class Review:
    """What an export would release, and under which scope."""

    project: Project
    scope: Scope
    institution: str
    # The studies that belong in the export, with their seeds as they were when it was prepared.
    studies: dict[int, Seeds] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    opted_out: int = 0

    def has_new_text(self, item: Item) -> bool:
        """Tell whether an item would leave with free text that the folder does not hold yet."""
        before = self.project.written.get(item.name)
        return bool(item.texts) and not (item.held or (before and before.text == self.project.text_digest(item.texts)))


def basis(image: Image) -> str:
    """Name the release and the file that a search for text holds for."""
    return f"{__version__} {image.file}"


def current_text_review(store: Store, item: Item) -> TextReview:
    """Give an item's text review, and refuse an image whose file was replaced after it was searched."""
    text_review = research.get(store, item.study, item.image)
    if item.frames and (image := images.get(store, item.image)).file and text_review.basis != basis(image):
        raise NotFoundError("The image has changed since the review began. Prepare the export again.")
    return text_review


def people(store: Store, study: Study) -> list[str]:
    """List the names that a study's files may show, though their headers need not have them."""
    hers = patients.with_aliases(store, study.patient_row_id).values()
    signers = (version.signer for version in reports.state(store, study.id).versions)
    return [study.patient.name, *(one.name for one in hers), *signers]


@contextmanager
def opened(store: Store, review: Review, item: Item, seeds: Seeds) -> Iterator[Cleaning]:
    study, project = studies.get(store, item.study), review.project
    with _source(store, study, item, review.institution) as file:
        options, names = review.scope.options(), people(store, study)
        related = _headers(store, study) if item.image == REPORT and options.free_text else []
        yield Cleaning(file, project.pseudonyms, options, project.alias(seeds), names, related)


def _headers(store: Store, study: Study) -> list[Dataset]:
    """Give the images' headers, which name the sonographer and the hospital that a report's prose may speak of."""
    return [original_header(store, image) for image in images.of_study(store, study.id)]


@contextmanager
def _source(store: Store, study: Study, item: Item, institution: str) -> Iterator[DicomFile]:
    if item.image != REPORT:
        with original_file(store, images.get(store, item.image)) as file:
            yield file
        return
    if study.status is not Status.SIGNED:
        raise NotFoundError("The report was withdrawn.")
    yield for_research(store, study.id, institution)
