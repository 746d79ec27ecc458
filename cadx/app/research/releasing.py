"""Release a reviewed export: bring its folder in line with what may leave today."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from cadx import __version__
from cadx.app.research import cohort, labels
from cadx.app.research.files import FOLDERS, Written, checksum, write_item, write_png
from cadx.app.research.labels import LabelledStudy, Row
from cadx.app.research.project import MANIFEST, Project
from cadx.app.research.reviewing import Item, Review, current_text_review, opened, preview
from cadx.app.session import Session
from cadx.deid import contact_sheet
from cadx.deid.tree import side_by_side
from cadx.domain.access import Right
from cadx.domain.clinic.outcomes import grouped
from cadx.domain.errors import BadInputError, CadxError, CancelledError, ConflictError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.domain.report import Status
from cadx.durable import remove_unfinished, whole_file
from cadx.imaging.picture import Array
from cadx.reports.spreadsheets import as_csv
from cadx.storage.records import reports, research
from cadx.storage.store import Store

_SHEETS, _LABELS, _DICTIONARY, _SUMS = "contact-sheets", "labels.csv", "dictionary.csv", "SHA256SUMS"
_OURS = re.compile(r"[A-Z2-7]{16}(-\d+(-[A-Z2-7]{16})?)?\.(dcm|png)")


@dataclass
class Released:
    patients: int = 0
    studies: int = 0
    images: int = 0
    reports: int = 0
    # Items written now, and items of earlier exports that were taken out.
    written: int = 0
    removed: int = 0
    held_back: int = 0
    opted_out: int = 0
    failures: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return (
            f"Patients: {self.patients}. Studies: {self.studies}. Images: {self.images}. Reports: {self.reports}.\n"
            f"Written now: {self.written}. Taken out: {self.removed}. Held back: {self.held_back}. "
            f"Set aside: {len(self.failures)}. Studies opted out: {self.opted_out}."
        )


def release(session: Session, review: Review, progress: Progress) -> Released:
    """Write the export. Opt-outs, erasures and holds are read afresh, and also reach what the folder holds already."""
    session.require(Right.EXPORT)
    store, project = session.store, review.project
    store.vault.check_mounted()
    if Project.open(store, project.folder, None).id != project.id and (project.folder / MANIFEST).exists():
        raise ConflictError("Another project was exported to this folder meanwhile.")
    labelled = _labelled_studies(store, {item.study for item in review.items})
    allowed = [item for item in review.items if item.study in labelled]
    items = [item for item in allowed if research.get(store, item.study, item.image).held_by is None]
    earlier = {name: Written.parse(entry) for name, entry in project.released().items()}
    if not (items or earlier):
        raise BadInputError("\n".join([*review.failures, "There is nothing to export: no study that may leave fits."]))
    result = Released(held_back=len(allowed) - len(items), opted_out=review.opted_out, failures=[*review.failures])
    written = {item.name: earlier[item.name] for item in items if item.name in earlier}
    # What must go goes first, in case the run is cut short.
    if len(written) < len(earlier) or not earlier:
        _settle(review, labelled, items, written)

    def work(item: Item) -> tuple[Item, Written | str]:
        try:
            return item, _write(store, review, labelled[item.study], item, earlier.get(item.name), progress)
        except CancelledError:
            raise
        except CadxError as error:
            return item, f"{item.name} was set aside. {error}"

    try:
        for item, outcome in side_by_side(work, progress.track("Writing the export", items)):
            if isinstance(outcome, str):
                result.failures.append(outcome)
                written.pop(item.name, None)
            elif outcome is not earlier.get(item.name):
                written[item.name] = outcome
                result.written += 1
    finally:
        leaving = [item for item in items if item.name in written]
        _settle(review, labelled, items, written, redraw=written != earlier)
        with store.transaction():
            for study in sorted({item.study for item in leaving}):
                session.log("exported for research", study, project.id)
    result.studies = len({item.study for item in leaving})
    result.patients = len({labelled[item.study].study.patient_row_id for item in leaving})
    result.images = sum(item.frames > 0 for item in leaving)
    result.reports, result.removed = len(leaving) - result.images, len(earlier.keys() - written.keys())
    return result


def _labelled_studies(store: Store, wanted: set[int]) -> dict[int, LabelledStudy]:
    everyone, results = cohort.every_study(store), research.results_by_patient(store)
    allowed, labelled = wanted - cohort.opted_out(everyone), {}
    for study in everyone:
        if study.id in allowed:
            latest = reports.state(store, study.id).latest if study.status is Status.SIGNED else None
            labelled[study.id] = LabelledStudy(
                study, latest.report if latest else None, results.get(study.patient_row_id, [])
            )
    return labelled


def _write(
    store: Store, review: Review, labelled: LabelledStudy, item: Item, before: Written | None, progress: Progress
) -> Written:
    project, text_review = review.project, current_text_review(store, item)
    marks = [(labels.lesion_name(project, lesion), key_image) for lesion, key_image in labelled.marks(item.image)]
    signed = len(reports.state(store, item.study).versions), labelled.report is None
    inputs = __version__, review.options, text_review.basis, text_review.boxes, marks, not item.frames and signed
    state = project.pseudonyms.code("state", item.name, repr(inputs))
    if before and before.state == state and all((project.folder / name).is_file() for name in before.checksums):
        return before
    with opened(store, review, item) as cleaning:
        if tuple(cleaning.texts) != item.texts:
            raise ConflictError("Its text has changed since the review began. Prepare the export again.")
        stem = f"{project.alias(labelled.study).name}/{project.study_name(labelled.study)}/{item.name}"
        return write_item(project.folder, stem, state, cleaning, text_review.boxes, marks, progress)


def _settle(
    review: Review,
    labelled: dict[int, LabelledStudy],
    items: Sequence[Item],
    written: dict[str, Written],
    redraw: bool = True,
) -> None:
    """Leaves the folder with exactly the written items, and with the tables that describe them."""
    folder, present = review.project.folder, [item for item in items if item.name in written]
    # The checksums are written last, so their absence tells of a run that was cut short.
    redraw = redraw or not (folder / _SUMS).exists()
    (folder / _SUMS).unlink(missing_ok=True)
    review.project.remember({name: entry.model_dump() for name, entry in written.items()})
    checksums = {name: digest for entry in written.values() for name, digest in entry.checksums.items()}
    _remove_others(folder, checksums)
    table: list[Row] = []
    for study, own in grouped(present, lambda item: item.study).items():
        pictured: list[Row] = [{**row} for item in own for row in written[item.name].rows]
        report = [name for item in own if item.image == research.REPORT for name in written[item.name].checksums]
        table += labels.rows(review.project, review.options, labelled[study], pictured, "".join(report))
    columns = labels.columns()
    _put(folder / _LABELS, as_csv([list(columns), *([row.get(name) for name in columns] for row in table)]))
    _put(folder / _DICTIONARY, as_csv([("column", "meaning"), *columns.items()]))
    if redraw or not (folder / _SHEETS).exists():
        _draw_sheets(folder / _SHEETS, (_as_released(folder, i, written[i.name]) for i in present if i.frames))
    for path in [folder / _LABELS, folder / _DICTIONARY, folder / MANIFEST, *(folder / _SHEETS).glob("sheet-*.png")]:
        checksums[path.relative_to(folder).as_posix()] = checksum(path)
    _put(folder / _SUMS, "".join(f"{digest}  {name}\n" for name, digest in sorted(checksums.items())).encode())


def _remove_others(folder: Path, kept: dict[str, str]) -> None:
    """Remove the files that are not kept, but only those named as we name them: a researcher's own stay."""
    remove_unfinished(folder)
    for path in sorted((path for name in FOLDERS for path in (folder / name).rglob("*")), reverse=True):
        if path.is_dir():
            with suppress(OSError):
                path.rmdir()
        elif _OURS.fullmatch(path.name) and path.relative_to(folder).as_posix() not in kept:
            path.unlink()


def _put(path: Path, content: bytes) -> None:
    with whole_file(path, mode=0o666) as file:
        file.write(content)


Captioned = tuple[str, Array, Sequence[Box]]


def _as_released(folder: Path, item: Item, entry: Written) -> Captioned:
    with suppress(OSError), Image.open(folder / str(entry.rows[0]["png"])) as picture:
        return item.name, np.asarray(picture), entry.erased
    return f"{item.name} (PNG missing)", np.zeros((1, 1), np.uint8), ()


def _draw_sheets(folder: Path, pictures: Iterable[Captioned]) -> None:
    for old in folder.glob("sheet-*.png"):
        old.unlink()
    for number, page in enumerate(contact_sheet.pages(pictures), 1):
        write_png(folder / f"sheet-{number:04}.png", page)


def write_sheets(session: Session, review: Review, folder: Path, progress: Progress) -> list[str]:
    """Draw contact sheets to look through before the release, with three frames of each clip. Give the failures."""
    session.require(Right.EXPORT)
    if folder.resolve().is_relative_to(review.project.folder.resolve()):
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

    _draw_sheets(folder, pictures())
    return failures
