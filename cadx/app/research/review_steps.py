"""What a reviewer can do to an image: erase more, put tissue back, or hold it back. Every project follows."""

from dataclasses import replace
from pathlib import Path

from cadx.app.research.items import Item, current_text_review, people
from cadx.app.research.project import Project
from cadx.app.session import Session
from cadx.app.studies.stored import original_file, original_header
from cadx.deid.beneath import is_unwritten, shows_identity
from cadx.deid.identifiers import Identifiers
from cadx.domain.access import Right
from cadx.domain.errors import BadInputError, ConflictError, NotFoundError, RefusedError
from cadx.domain.geometry import Box
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Array
from cadx.storage.records import images, opt_outs, research, studies
from cadx.storage.records.research import REPORT, Restored, TextReview
from cadx.storage.store import Store


def named(session: Session, folder: Path | str, project_name: str | None, name: str) -> Item:
    """Find an item by the name on a contact sheet, or by a file's."""
    session.require(Right.EXPORT)
    store = session.store
    opt_outs.require_confirmed(store)
    project, code = Project.open(store, folder, project_name), Path(name).stem.split("-")[0].upper()
    seeds = research.seeds(store)
    for study, image, seed in research.subjects(store):
        if study in seeds and project.item_name(seeds[study], seed) == code:
            return Item(code, study, image, images.get(store, image).frames if image != REPORT else 0)
    raise NotFoundError(f"This export has nothing called {name}. Check the folder and the project's name.")


def steps(session: Session, item: Item) -> TextReview:
    """Give what was found in an item, and what reviewers did."""
    session.require(Right.EXPORT)
    return research.get(session.store, item.study, item.image)


def add_box(session: Session, item: Item, box: Box) -> None:
    """Erase a box from every frame."""
    user, store = session.require(Right.EXPORT), session.store
    inside = _inside(store, item, box)
    with store.transaction():
        before = research.get(store, item.study, item.image)
        research.put(store, item.study, item.image, replace(before, added=(*before.added, (inside, user.login))))
        session.log("erased a box for research", item.study)


def _inside(store: Store, item: Item, box: Box) -> Box:
    if not item.frames:
        raise BadInputError("This is a report, not an image. It can only be held back.")
    header = original_header(store, images.get(store, item.image))
    inside = box.clipped(int(header.Columns), int(header.Rows))
    if not inside.area:
        raise BadInputError(f"The box covers nothing of the image, which is {header.Columns}×{header.Rows} pixels.")
    return inside


def uncovered(session: Session, item: Item, box: Box, frame: int = 0) -> Array:
    """Give the unaltered pixels in a box, to look at before they are put back."""
    session.require(Right.ADMINISTER)
    inside = _inside(session.store, item, box)
    with original_file(session.store, images.get(session.store, item.image)) as file:
        pixels = DicomPicture(file).frame(frame)[inside.slices]
    session.log("looked beneath an erased box", item.study)
    return pixels


def restore(session: Session, item: Item, box: Box) -> None:
    """Put back, on every frame, what was taken for text within a box. The boxes that reviewers added stay.

    A researcher may not see a name, so she can put back only a box with no trace of writing beneath it.
    """
    user, store = session.require(Right.EXPORT), session.store
    inside, seen = _inside(store, item, box), current_text_review(store, item)
    if not any(found.overlap(inside).area for found in seen.found_still):
        raise BadInputError("Nothing in this box was taken for text. A box that a reviewer added is taken off by undo.")
    touched = [found for found in seen.found if found.overlap(inside).area]
    _refuse_uncovering(store, item, touched, inside, user.may(Right.VIEW))
    with store.transaction():
        before = current_text_review(store, item)
        if before.basis != seen.basis:
            raise ConflictError("The image was searched anew meanwhile. Look at it again.")
        step = Restored(inside, user.login, len(before.added))
        research.put(store, item.study, item.image, replace(before, restored=(*before.restored, step)))
        session.log("put back an erased box for research", item.study)


def _refuse_uncovering(store: Store, item: Item, found: list[Box], inside: Box, may_view: bool) -> None:
    """Refuse to uncover a part of the found boxes if that could show an identity."""
    with original_file(store, images.get(store, item.image)) as file:
        picture = DicomPicture(file)
        known = Identifiers.of(file.header, people(store, studies.get(store, item.study)))
        # Each box is judged whole, or a name could be uncovered sliver by sliver.
        if not (may_view or is_unwritten(picture, found)):
            raise RefusedError("Text may lie beneath this box. Ask an admin, who can look beneath it, to put it back.")
        if shows_identity(picture, [box.overlap(inside) for box in found], known):
            raise RefusedError("This would uncover a barcode, or the patient's names or numbers. Choose a smaller box.")


def hold_back(session: Session, item: Item) -> None:
    user, store = session.require(Right.EXPORT), session.store
    with store.transaction():
        before = research.get(store, item.study, item.image)
        research.put(store, item.study, item.image, replace(before, held_by=before.held_by or user.login))
        session.log("held back from research", item.study)


def undo(session: Session, item: Item) -> None:
    """Lift a hold, or else take back the last step. A researcher may uncover only what she covered herself."""
    user, store = session.require(Right.EXPORT), session.store
    with store.transaction():
        before = research.get(store, item.study, item.image)
        if before.held_by is not None:
            by, after = before.held_by, replace(before, held_by=None)
        elif before.restored and before.restored[-1].after >= len(before.added):
            by, after = user.login, replace(before, restored=before.restored[:-1])
        elif before.added:
            by, after = before.added[-1][1], replace(before, added=before.added[:-1])
        else:
            raise NotFoundError("There is no hold and no box to undo.")
        if by != user.login and not user.may(Right.VIEW):
            raise RefusedError("Someone else made this change. Ask an admin to undo it.")
        research.put(store, item.study, item.image, after)
        session.log("undid a research review step", item.study)
