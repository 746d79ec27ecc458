"""What the report keys do: carry what is on screen into the draft."""

from collections.abc import Callable

from cadx.domain import templates
from cadx.domain.categories import WITHOUT_LESION, Category
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import KeyImage, Lesion, Side
from cadx.domain.study import Image
from cadx.ui.reading.annotations import Annotation, StudyAnnotations
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.viewer.pane import Pane

_FOURS = [Category(name) for name in ("4", "4A", "4B", "4C")]


def normal(draft: Draft, pane: Pane) -> None:
    draft.edit(templates.normal(draft.report))


def new_lesion(draft: Draft, pane: Pane) -> None:
    """Add a lesion, on the selected finding unless that is already a lesion's."""
    key_image = _view(pane)
    lesion = Lesion(side=_side(pane))
    if key_image and key_image.box and draft.report.lesion_at(key_image) is None:
        lesion = lesion.with_key_image(key_image)
    draft.edit_lesion(lesion, len(draft.report.lesions))


def cyst(draft: Draft, pane: Pane) -> None:
    _fill(draft, pane, templates.simple_cyst)


def fibroadenoma(draft: Draft, pane: Pane) -> None:
    _fill(draft, pane, templates.fibroadenoma)


def accept(draft: Draft, pane: Pane) -> None:
    finding = pane.lesion_annotation
    if finding is None or (opinion := finding.opinion) is None:
        raise BadInputError("There is no suggestion to accept here. Draw a box on the lesion.")
    # Accepting again, after a corrected outline, replaces what was accepted before and nothing that the reader entered.
    _fill(draft, pane, lambda lesion: opinion.accepted_into(lesion.without_accepted(), finding.image))


def add_key_image(draft: Draft, pane: Pane) -> None:
    key_image = _view(pane)
    if key_image is None:
        raise BadInputError("A key image must be one of this study's own images.")
    _keep(draft, key_image, pane.player.image if pane.player else None)


def keep_frame(draft: Draft, annotations: StudyAnnotations, image: Image, frame: int) -> None:
    found = (finding.key_image for finding in annotations.findings(image.id, frame))
    _keep(draft, next(filter(None, found), KeyImage(image=image.id, frame=frame)), image)


def use_caliper(draft: Draft, pane: Pane) -> None:
    shown = (pane.selected, *(finding for finding, _ in pane.canvas.findings))
    caliper = next((f.mark for f in shown if f and f.mark and f.mark.kind == "caliper"), None)
    if caliper is None or pane.is_prior or draft.lesion is None:
        raise BadInputError("Select a lesion, and measure it with M on one of this study's images.")
    length = pane.canvas.calibration.measure(*caliper.points)
    if length.mm is None:
        raise BadInputError(f"This caliper has no length in millimetres: {length.reason}.")
    lesion = draft.lesion
    # The reader's own measurement replaces suggested ones rather than joining them as a further dimension.
    if "size" in lesion.accepted:
        lesion = lesion.but(size_mm=(None, None, None))
    if None not in lesion.size_mm:
        raise BadInputError("The lesion has three sizes already. Clear one first.")
    draft.edit_lesion(lesion.sized(lesion.size_mm.index(None), round(length.mm, 1)))


def choose_category(draft: Draft, pane: Pane, digit: int) -> None:
    category, lesion = Category(str(digit)), draft.lesion
    if lesion is None and category in WITHOUT_LESION:
        draft.edit(draft.report.but(category=category, management=None))
        return
    if lesion is None:
        new_lesion(draft, pane)
    if lesion := draft.lesion:
        if digit == 4 and lesion.category in _FOURS:
            category = _FOURS[(_FOURS.index(lesion.category) + 1) % len(_FOURS)]
        draft.edit_lesion(lesion.but(category=category, management=None))


def follow_redrawn(draft: Draft, before: Annotation, after: Annotation) -> None:
    """Move a key image with the mark that it was made from."""
    old, new = before.key_image, after.key_image
    if old and new and (index := draft.report.lesion_at(old)) is not None:
        draft.edit_lesion(draft.report.lesions[index].with_key_image(new), index)


def _view(pane: Pane) -> KeyImage | None:
    if pane.player is None or pane.is_prior:
        return None
    finding = pane.lesion_annotation
    return (finding and finding.key_image) or KeyImage(image=pane.player.image.id, frame=pane.player.frame)


def _side(pane: Pane) -> Side | None:
    return pane.player.image.side if pane.player and not pane.is_prior else None


def _keep(draft: Draft, key_image: KeyImage, image: Image | None) -> None:
    lesion = draft.lesion or Lesion()
    draft.edit_lesion(lesion.with_key_image(key_image).but(side=lesion.side or (image and image.side)), draft.selected)


def _fill(draft: Draft, pane: Pane, change: Callable[[Lesion], Lesion]) -> None:
    """Apply a change to a lesion just begun, else to the one that this view shows, else to a new one."""
    key_image, lesions = _view(pane), draft.report.lesions
    index = draft.report.lesion_at(key_image) if key_image else None
    if draft.lesion and not draft.lesion.key_images and draft.lesion.category is None:
        index = draft.selected
    lesion = Lesion() if index is None else lesions[index]
    if key_image:
        lesion = lesion.with_key_image(key_image)
    draft.edit_lesion(change(lesion.but(side=lesion.side or _side(pane))), len(lesions) if index is None else index)
