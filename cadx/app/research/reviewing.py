"""Prepare a research export for review. Nothing here returns an identity or an uncleaned image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from cadx.app.research import carried_steps, taking_out
from cadx.app.research.cohort import Cohort, chosen, list_failures, pull_listed, with_images
from cadx.app.research.folder import Captioned, draw_sheets
from cadx.app.research.items import Item, Review, basis, current_text_review, opened
from cadx.app.research.manifest import export_around
from cadx.app.research.project import Project
from cadx.app.research.scope import Layout, Scope, WideningError
from cadx.app.session import Session
from cadx.app.studies.pictures import recounted
from cadx.deid.profile import Options
from cadx.deid.tree import side_by_side
from cadx.domain.access import Right
from cadx.domain.clinic.outcomes import grouped
from cadx.domain.errors import BadInputError, CadxError, CancelledError, RefusedError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.domain.report import Status
from cadx.domain.study import Study
from cadx.imaging.picture import Array
from cadx.storage.records import images, opt_outs, projects, research, studies
from cadx.storage.records.research import REPORT
from cadx.storage.store import Store


def prepare(
    session: Session,
    folder: Path | str,
    project_name: str | None,
    cohort: Cohort | None,
    options: Options | None,
    progress: Progress,
    *,
    layouts: Sequence[Layout] | None = None,
    widen: bool = False,
) -> Review:
    """Find the text in a cohort's images, and in the studies that the folder holds already. Nothing is added there.

    With None for the cohort, the options or the layouts, the project keeps its own. Asking for more than it has
    raises WideningError, unless `widen` says yes.
    """
    session.require(Right.EXPORT)
    store = session.store
    project = Project.open(store, folder, project_name)
    with taking_out.on_refusal(session, project):
        opt_outs.require_confirmed(store)
        store.vault.check_mounted()
        scope, listed = _with_profile(project.scope or Scope(), options), cohort.listed() if cohort else {}
        if cohort:
            scope = scope.but(criteria=cohort.criteria(project, listed))
        if layouts is not None:
            scope = scope.but(layouts=sorted(set(layouts)))
        if not widen and (changes := _widening(store, project, scope, cohort)):
            raise WideningError(changes)
        pulled = pull_listed(session, cohort.archive, listed, progress) if cohort and cohort.archive else {}
        review, everyone = Review(project, scope, session.settings.institution), with_images(store)
        review.failures += list_failures(project, everyone, listed, pulled)
        _fill(store, review, everyone, progress)
    session.log("prepared a research export", detail=project.id)
    return review


def _fill(store: Store, review: Review, everyone: Sequence[Study], progress: Progress) -> None:
    """Enter the studies that belong in the export, and their items, each searched for text."""
    wanted = _items(store, review, _admit(store, review, everyone))
    carried_steps.take_up(store, review.project, wanted)
    looked = side_by_side(lambda item: _searched(store, review, item, progress), progress.track("Finding text", wanted))
    for item in looked:
        if isinstance(item, Item):
            review.items.append(item)
        else:
            review.failures.append(item)
    places = {study: place for place, study in enumerate(review.studies)}
    review.items.sort(key=lambda item: (places[item.study], not item.frames, item.image))


def _with_profile(scope: Scope, options: Options | None) -> Scope:
    if options is None:
        return scope
    if not options.pixels:
        raise BadInputError("An export always has its pixels cleaned.")
    return scope.but(
        modified_dates=options.modified_dates,
        patient_characteristics=options.patient_characteristics,
        free_text=options.free_text,
    )


def _widening(store: Store, project: Project, scope: Scope, cohort: Cohort | None) -> list[str]:
    if project.scope:
        return scope.beyond(project.scope)
    if cohort is None and projects.is_in_log(store, project.id):
        return ["an earlier release of cadx kept no cohort for it, so every study would leave"]
    return []


def _admit(store: Store, review: Review, everyone: Sequence[Study]) -> list[Study]:
    """Enter the studies that belong in the export and may leave, and give them in the order of their release."""
    project, criteria = review.project, review.scope.criteria
    seeds, barred = research.seeds(store), opt_outs.barred_studies(store)
    names = {study.id: project.study_name(seeds[study.id]) for study in everyone if study.id in seeds}
    fitting = chosen(store, project, criteria, everyone) if criteria else set()
    belonging = [s for s in everyone if s.id in names and (s.id in fitting or names[s.id] in project.studies)]
    # In the workspace's order, a position would tell when a study came.
    belonging.sort(key=lambda study: (project.alias(seeds[study.id]).name, study.date or date.min, names[study.id]))
    for study in belonging:
        if study.blocked:
            review.failures.append(f"The study {names[study.id]} was set aside, since its patient is in doubt.")
        elif study.id in barred:
            review.opted_out += 1
        else:
            review.studies[study.id] = seeds[study.id]
    return [study for study in belonging if study.id in review.studies]


def _items(store: Store, review: Review, admitted: Sequence[Study]) -> list[Item]:
    subjects = grouped(research.subjects(store), lambda subject: subject[0])
    return [
        Item(review.project.item_name(review.studies[study.id], seed), study.id, image)
        for study in admitted
        for _, image, seed in subjects.get(study.id, ())
        if image != REPORT or study.status is Status.SIGNED
    ]


def _searched(store: Store, review: Review, item: Item, progress: Progress) -> Item | str:
    text_review = research.get(store, item.study, item.image)
    try:
        image = images.get(store, item.image) if item.image != REPORT else None
        if image and text_review.basis != basis(image):
            (image,) = recounted(store, [image])
        item = replace(item, frames=image.frames if image else 0, held=text_review.held_by is not None)
        # An image that was dropped to save disk stays in an export that has it.
        if image and image.frames and (text_review.basis == basis(image) or (text_review.basis and not image.file)):
            return item
        with opened(store, review, item, review.studies[item.study]) as cleaning:
            found = cleaning.find_text(progress)
        if image and image.frames:
            with store.transaction():
                latest = research.get(store, item.study, item.image)
                # What a reviewer put back holds only for the pixels that she saw.
                restored = latest.restored if latest.basis.endswith(f" {image.file}") else ()
                searched = replace(latest, basis=basis(image), found=found, restored=restored)
                if not latest.basis:
                    # What had to be hidden in an image is likely to be in its replacement too.
                    searched = searched.hiding_too(research.of_replaced(store, item.study, image.uid))
                research.put(store, item.study, item.image, searched)
            item = replace(item, held=searched.held_by is not None)
        return replace(item, texts=tuple(cleaning.texts))
    except CancelledError:
        raise
    except CadxError as error:
        return item if item.held else f"{item.name} was set aside. {error}"


def preview(session: Session, review: Review, item: Item, frame: int = 0) -> tuple[Array, tuple[Box, ...]]:
    """Give a frame as it would leave, and the boxes that were erased from it."""
    user, store = session.require(Right.EXPORT), session.store
    opt_outs.require_confirmed(store)
    study, text_review = studies.get(store, item.study), current_text_review(store, item)
    if study.blocked or opt_outs.is_barred(store, study.patient_row_id):
        raise RefusedError("This study may no longer leave. Prepare the export again.")
    if text_review.held_by not in (None, user.login) and not user.may(Right.VIEW):
        raise RefusedError("Someone else held this image back, so it may show an identity.")
    with opened(store, review, item, review.studies[item.study]) as cleaning:
        return cleaning.frame(frame, text_review.boxes), text_review.boxes


def write_sheets(session: Session, review: Review, folder: Path | str, progress: Progress) -> list[str]:
    """Draw contact sheets to look through before the release, with three frames of each clip. Give the failures."""
    session.require(Right.EXPORT)
    opt_outs.require_confirmed(session.store)
    folder = Path(folder)
    if folder.resolve().is_relative_to(review.project.folder.resolve()) or export_around(folder):
        raise BadInputError("The sheets for review may show what must not leave. Put them outside the export.")
    failures = []

    def pictures() -> Iterator[Captioned]:
        for item in progress.track("Drawing sheets", [item for item in review.items if item.frames and not item.held]):
            try:
                for frame in sorted({0, item.frames // 2, item.frames - 1}):
                    caption = f"{item.name}  frame {frame}" if item.frames > 1 else item.name
                    yield caption, *preview(session, review, item, frame)
            except CadxError as error:
                failures.append(f"{item.name} cannot be shown. {error}")

    draw_sheets(folder, pictures())
    return failures
