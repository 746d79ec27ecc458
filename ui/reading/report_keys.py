"""What the keys do to the report and its selected lesion. Each returns a sentence that says what it did."""

from collections.abc import Callable

from cadx.domain import templates
from cadx.domain.categories import WITHOUT_LESION, Category
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import KeyImage, Lesion
from cadx.domain.study import Image
from cadx.ui.reading import finding_keys
from cadx.ui.reading.annotations import Annotation
from cadx.ui.reading.links import growth_warning
from cadx.ui.reading.navigator import Navigator
from cadx.ui.reading.report.draft import Draft
from cadx.ui.reading.shortcuts import hint

_FOURS = [Category(name) for name in ("4", "4A", "4B", "4C")]


def normal(navigator: Navigator) -> str:
    navigator.draft.edit(templates.normal(navigator.draft.report))
    return ""


def new_lesion(navigator: Navigator) -> str:
    """Add a lesion at the place of the image's label, with the selected outline unless a lesion has that."""
    draft, view = navigator.draft, navigator.view
    label = navigator.annotations.answer.label_of(view.image) if view else None
    lesion = Lesion(side=label.side if label else None)
    is_taken = navigator.current is not None and navigator.lesion_of(navigator.current) is not None
    with navigator.moving():
        if view and view.box and not is_taken and draft.report.lesion_at(view) is None:
            lesion = lesion.with_key_image(view)
        else:
            navigator.let_go()
        if label and not is_taken:
            lesion = lesion.but(
                clock=label.clock, area=None if label.clock else label.area, distance_cm=label.distance_cm
            )
        draft.edit_lesion(lesion, len(draft.report.lesions))
    return f"Lesion {len(draft.report.lesions)} is added."


def choose_category(navigator: Navigator, digit: int) -> str:
    draft, category = navigator.draft, Category(str(digit))
    is_finding = navigator.current is not None and not navigator.current.dismissed
    if not draft.report.lesions and category in WITHOUT_LESION and (category is Category.NEGATIVE or not is_finding):
        draft.edit(draft.report.but(category=category, management=None))
        return f"The study is category {category}."
    if category is Category.NEGATIVE:
        raise BadInputError("Category 1 is for a study with no lesion.")
    if not (is_finding or draft.report.lesions):
        new_lesion(navigator)

    def categorised(lesion: Lesion) -> Lesion:
        is_again = digit == 4 and lesion.category in _FOURS
        chosen = _FOURS[(_FOURS.index(lesion.category) + 1) % len(_FOURS)] if lesion.category and is_again else category
        return lesion.but(category=chosen, management=None)

    lesion = _change(navigator, categorised)
    return f"Lesion {draft.selected + 1} is category {lesion.category}.{growth_warning(navigator, lesion)}"


def step_descriptor(navigator: Navigator, name: str, first: str) -> str:
    """Give the descriptor its next value. One that was not assessed begins at `first`."""

    def stepped(lesion: Lesion) -> Lesion:
        descriptor = next((one for one in navigator.draft.report.lexicon.of(lesion.kind) if one.name == name), None)
        if descriptor is None:
            raise BadInputError(f"That descriptor does not apply to a {lesion.kind}.")
        values = sorted(descriptor.values, key=lambda value: value != first)
        now = lesion.descriptors.get(name, ("",))[0]
        return lesion.described(name, (values[(values.index(now) + 1) % len(values) if now in values else 0],))

    lesion = _change(navigator, stepped)
    return f"Lesion {navigator.draft.selected + 1}, {name.replace('_', ' ')}: {lesion.descriptors[name][0]}."


def add_key_image(navigator: Navigator) -> str:
    if (view := navigator.view) is None:
        raise BadInputError("A key image must be one of this study's own images.")
    return _keep(navigator, view)


def keep_frame(navigator: Navigator, image: Image, frame: int) -> str:
    if image.study != navigator.draft.study.id:
        raise BadInputError("A key image must be one of this study's own images.")
    found = (one.key_image for one in navigator.annotations.findings(image.id, frame))
    view = next(filter(None, found), KeyImage(image=image.id, frame=frame))
    if (finding := navigator.current) and image.id in finding.images and navigator.lesion_of(finding) is None:
        index = finding_keys.take(navigator, finding, lambda lesion: lesion.with_key_image(view))
        return f"Frame {frame + 1} is a key image of lesion {index + 1}."
    return _keep(navigator, view)


def follow_redrawn(draft: Draft, before: Annotation, after: Annotation) -> None:
    """Move a key image with the mark that it was made from."""
    old, new = before.key_image, after.key_image
    if old and new and (index := draft.report.lesion_at(old)) is not None:
        lesion = draft.report.lesions[index]
        views = [new if view.box and view.is_same_view(old) else view for view in lesion.key_images]
        draft.edit_lesion(lesion.but(key_images=views), index)


def _change(navigator: Navigator, change: Callable[[Lesion], Lesion]) -> Lesion:
    """Change the lesion of the finding on screen, accepting it if it is open. With none, change the selected one."""
    draft, finding = navigator.draft, navigator.current
    index = navigator.lesion_of(finding) if finding else draft.selected if draft.lesion else None
    if index is not None:
        with navigator.moving():
            draft.edit_lesion(change(draft.report.lesions[index]), index)
    elif finding and not finding.dismissed:
        index = finding_keys.take(navigator, finding, change)
    elif draft.lesion and not draft.lesion.key_images:
        index = draft.selected
        draft.edit_lesion(change(draft.lesion))
    else:
        raise BadInputError(f"No lesion is on screen. {hint('next_finding')} shows the next finding.")
    return draft.report.lesions[index]


def _keep(navigator: Navigator, view: KeyImage) -> str:
    draft, side = navigator.draft, navigator.annotations.answer.label_of(view.image).side
    lesion = draft.lesion or (None if draft.report.lesions else Lesion())
    if lesion is None:
        raise BadInputError("Select the lesion in the report first.")
    number = draft.selected + 1 if draft.lesion else 1
    if side and lesion.side and side is not lesion.side:
        raise BadInputError(f"This image is of the {side} side, and lesion {number} is on the {lesion.side}.")
    if view.box and (owner := draft.report.lesion_at(view)) not in (None, draft.selected):
        raise BadInputError(f"This view is a key image of lesion {(owner or 0) + 1} already.")
    with navigator.moving():
        draft.edit_lesion(lesion.with_key_image(view).but(side=lesion.side or side), number - 1)
    return f"Image {navigator.number_of(view.image)} is a key image of lesion {number}."
