"""Prepare a research export for review. Nothing here returns an identity or an uncleaned image."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from cadx import __version__
from cadx.app.research.cohort import Cohort, every_study, fits, listed_studies, opted_out
from cadx.app.research.project import Project
from cadx.app.research.report_copy import for_research
from cadx.app.session import Session
from cadx.app.studies.stored import original_file, original_header
from cadx.deid.cleaning import Cleaning
from cadx.deid.profile import Options
from cadx.deid.tree import side_by_side
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, CadxError, CancelledError, NotFoundError, RefusedError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.domain.report import Status
from cadx.domain.study import Image, Study
from cadx.imaging.dicom_file import DicomFile
from cadx.imaging.picture import Array
from cadx.storage.records import images, reports, research, studies
from cadx.storage.records.research import REPORT, TextReview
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
    project: Project
    options: Options
    institution: str
    items: list[Item] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    opted_out: int = 0


def prepare(
    session: Session, folder: Path, project_name: str | None, cohort: Cohort, options: Options, progress: Progress
) -> Review:
    """Finds the text in the cohort's images, and writes nothing to the folder. What it holds already is included."""
    session.require(Right.EXPORT)
    if not options.pixels:
        raise BadInputError("An export always has its pixels cleaned.")
    session.store.vault.check_mounted()
    store, project = session.store, Project.open(session.store, folder, project_name)
    listed, failures = listed_studies(session, cohort, progress)
    everyone, results = every_study(store), research.results_by_patient(store)
    chosen = {
        study.id
        for study in everyone
        if (listed is None or study.id in listed)
        and not study.photographed
        and fits(store, cohort, study, results.get(study.patient_row_id, []))
    }
    barred, released = opted_out(everyone), project.released()
    signed = {study.id for study in everyone if study.status is Status.SIGNED}
    named = (Item(project.name(study, image), study, image) for study, image in sorted(research.subjects(store)))
    wanted = [
        item
        for item in named
        if (item.study in chosen or item.name in released)
        and item.study not in barred
        and (item.image != REPORT or item.study in signed)
    ]
    review = Review(project, options, session.settings.institution, failures=failures, opted_out=len(chosen & barred))
    looked = side_by_side(lambda item: _searched(store, review, item, progress), progress.track("Finding text", wanted))
    for item in looked:
        if isinstance(item, Item):
            review.items.append(item)
        else:
            review.failures.append(item)
    # In the workspace's order, a position would tell when a study came.
    by_id = {study.id: study for study in everyone}
    review.items.sort(key=lambda item: (project.alias(by_id[item.study]).name, item.study, not item.frames, item.image))
    session.log("prepared a research export", detail=project.id)
    return review


def _searched(store: Store, review: Review, item: Item, progress: Progress) -> Item | str:
    text_review = research.get(store, item.study, item.image)
    try:
        image = images.get(store, item.image) if item.image != REPORT else None
        item = replace(item, frames=image.frames if image else 0, held=text_review.held_by is not None)
        # An image that was dropped to save disk stays in an export that has it.
        if image and image.frames and (text_review.basis == _basis(image) or (text_review.basis and not image.file)):
            return item
        with opened(store, review, item) as cleaning:
            found = cleaning.find_text(progress)
        if image and image.frames:
            with store.transaction():
                latest = research.get(store, item.study, item.image)
                research.put(store, item.study, item.image, replace(latest, basis=_basis(image), found=found))
        return replace(item, texts=tuple(cleaning.texts))
    except CancelledError:
        raise
    except CadxError as error:
        return item if item.held else f"{item.name} was set aside. {error}"


def _basis(image: Image) -> str:
    return f"{__version__} {image.file}"


@contextmanager
def opened(store: Store, review: Review, item: Item) -> Iterator[Cleaning]:
    """Open an item for cleaning. It is for the use cases of research, which have checked the right."""
    study = studies.get(store, item.study)
    names = [study.patient.name, *(version.signer for version in reports.state(store, study.id).versions)]
    with _source(store, study, item, review.institution) as file:
        yield Cleaning(file, review.project.pseudonyms, review.options, review.project.alias(study), names)


@contextmanager
def _source(store: Store, study: Study, item: Item, institution: str) -> Iterator[DicomFile]:
    if item.image != REPORT:
        with original_file(store, images.get(store, item.image)) as file:
            yield file
        return
    if study.status is not Status.SIGNED:
        raise NotFoundError("The report was withdrawn.")
    yield for_research(store, study.id, institution)


def current_text_review(store: Store, item: Item) -> TextReview:
    """Give an item's text review, and refuse an image whose file was replaced after it was searched."""
    text_review = research.get(store, item.study, item.image)
    if item.frames and (image := images.get(store, item.image)).file and text_review.basis != _basis(image):
        raise NotFoundError("The image has changed since the review began. Prepare the export again.")
    return text_review


def preview(session: Session, review: Review, item: Item, frame: int = 0) -> tuple[Array, tuple[Box, ...]]:
    """Give a frame as it would leave, and the boxes that were erased from it."""
    user = session.require(Right.EXPORT)
    text_review = current_text_review(session.store, item)
    if text_review.held_by not in (None, user.login) and not user.may(Right.VIEW):
        raise RefusedError("Someone else held this image back, so it may show an identity.")
    with opened(session.store, review, item) as cleaning:
        return cleaning.frame(frame, text_review.boxes), text_review.boxes


def named(session: Session, folder: Path, project_name: str | None, name: str) -> Item:
    """Find an item by the name on a contact sheet, or by a file's."""
    session.require(Right.EXPORT)
    project, code = Project.open(session.store, folder, project_name), Path(name).stem.split("-")[0].upper()
    for study, image in research.subjects(session.store):
        if project.name(study, image) == code:
            return Item(code, study, image, images.get(session.store, image).frames if image != REPORT else 0)
    raise NotFoundError(f"This export has nothing called {name}. Check the folder and the project's name.")


def add_box(session: Session, item: Item, box: Box) -> None:
    """Erase a box from every frame, in this export and all later ones."""
    user, store = session.require(Right.EXPORT), session.store
    if not item.frames:
        raise BadInputError("This is a report, not an image. Hold it back instead.")
    header = original_header(store, images.get(store, item.image))
    inside = box.clipped(int(header.Columns), int(header.Rows))
    if not inside.area:
        raise BadInputError(f"The box covers nothing of the image, which is {header.Columns}×{header.Rows} pixels.")
    with store.transaction():
        before = research.get(store, item.study, item.image)
        research.put(store, item.study, item.image, replace(before, added=(*before.added, (inside, user.login))))
        session.log("erased a box for research", item.study)


def hold_back(session: Session, item: Item) -> None:
    user, store = session.require(Right.EXPORT), session.store
    with store.transaction():
        before = research.get(store, item.study, item.image)
        research.put(store, item.study, item.image, replace(before, held_by=before.held_by or user.login))
        session.log("held back from research", item.study)


def undo(session: Session, item: Item) -> None:
    """Lifts a hold, or else takes off the last box. A researcher may undo only her own: a name may lie beneath."""
    user, store = session.require(Right.EXPORT), session.store
    with store.transaction():
        before = research.get(store, item.study, item.image)
        if before.held_by is not None:
            by, after = before.held_by, replace(before, held_by=None)
        elif before.added:
            by, after = before.added[-1][1], replace(before, added=before.added[:-1])
        else:
            raise NotFoundError("There is no hold and no added box to undo.")
        if by != user.login and not user.may(Right.VIEW):
            raise RefusedError("Someone else made this change. Ask an admin to undo it.")
        research.put(store, item.study, item.image, after)
        session.log("undid a research review step", item.study)
