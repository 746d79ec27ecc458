"""What the keys do to the finding on screen. Each returns a sentence that says what it did."""

from collections.abc import Callable

from cadx.domain.errors import BadInputError
from cadx.domain.exam import Finding, Origin, View
from cadx.domain.lesion import Lesion
from cadx.domain.marks import Mark
from cadx.ui.reading.links import growth_warning
from cadx.ui.reading.navigator import Navigator
from cadx.ui.reading.shortcuts import hint

Change = Callable[[Lesion], Lesion]


def accept(navigator: Navigator) -> str:
    finding = navigator.current or _lone_view(navigator)
    if finding is None or not (navigator.current or finding.views[0].key_image.box):
        raise BadInputError(f"No finding is on screen. {hint('next_finding')} shows the next, or draw a box.")
    index = take(navigator, finding)
    lesion = navigator.draft.report.lesions[index]
    ask = f" Choose its category: {hint('category')}." * (lesion.category is None)
    done = f"{navigator.name_of(finding)} is lesion {index + 1}."
    return done + _left_empty(finding, lesion) + (ask or growth_warning(navigator, lesion))


def accept_as(navigator: Navigator, *, act: str, template: Change, anyway: bool = False) -> str:
    """Accept the finding as a template describes it, and move on to the next that is open, unless it has grown."""
    draft, finding = navigator.draft, navigator.current or _lone_view(navigator)
    if navigator.current is None and draft.lesion and not draft.lesion.key_images and draft.lesion.category:
        finding = None
    if finding is None:
        raise BadInputError(f"No finding is on screen. {hint('next_finding')} shows the next, or draw a box.")
    index = navigator.lesion_of(finding)
    if index is not None:
        # The template's own refusal comes first: no key overrules that.
        template(draft.report.lesions[index])
    if finding.verdict and finding.is_suspicious and not anyway:
        raise BadInputError(
            f"Nothing was changed: the AI's verdict here is {finding.verdict.grade}. {hint('accept')} accepts it for "
            f"you to describe, and {hint(f'{act}_anyway')} calls it a {act} all the same."
        )
    index = take(navigator, finding, template)
    lesion = draft.report.lesions[index]
    done = f"{navigator.name_of(finding)} is lesion {index + 1}, a {act}, category {lesion.category}."
    return done + _left_empty(finding, lesion) + (growth_warning(navigator, lesion) or _move_on(navigator))


def dismiss(navigator: Navigator) -> str:
    finding = navigator.current or _lone_view(navigator)
    if finding is None or not (navigator.current or finding.views[0].key_image.box):
        raise BadInputError("No finding is on screen to dismiss.")
    name = navigator.name_of(finding)
    if (index := navigator.lesion_of(finding)) is not None:
        raise BadInputError(f"{name} is lesion {index + 1} of the report. Remove that lesion first.")
    if finding.dismissed:
        return f"{name} is dismissed already."
    with navigator.moving():
        navigator.annotations.dismiss(finding)
        more = _move_on(navigator)
    navigator.annotations.changed.emit()
    grade = f" ({finding.verdict.grade})" if finding.verdict else ""
    return f"{name}{grade} is dismissed. {hint('undo')} takes that back.{more}"


def restore(navigator: Navigator, mark: Mark | None = None) -> str:
    """Take back the dismissal of the finding on screen, or else one dismissal, such as that of a faint mark."""
    if (finding := navigator.current) and finding.dismissed:
        navigator.annotations.restore(finding)
        return f"{navigator.name_of(finding)} is open again."
    if not (mark and navigator.view):
        raise BadInputError("No dismissed finding is on screen.")
    navigator.annotations.change_mark(navigator.view.image, mark, None)
    return "The dismissal is taken back."


def take(navigator: Navigator, finding: Finding, change: Change = lambda lesion: lesion) -> int:
    """Put a finding into the lesion that has it, else into one just begun, else into a new one. Gives its index."""
    draft, annotations = navigator.draft, navigator.annotations
    index, begun = navigator.lesion_of(finding), draft.lesion
    if index is None and begun and not (begun.key_images or begun.category) and _may_be(begun, finding):
        index = draft.selected
    lesions = draft.report.lesions
    index, old = (len(lesions), Lesion()) if index is None else (index, lesions[index])
    lesion = change(finding.accepted_into(old))
    # Whatever can be refused is refused before the history has a step for it.
    draft.report.with_lesion(index, lesion)
    with navigator.moving():
        if annotations.dismissals_of(finding):
            with annotations.as_one_step(f"accepting lesion {index + 1}"):
                annotations.restore(finding)
                draft.edit_lesion(lesion, index)
        else:
            draft.edit_lesion(lesion, index)
    annotations.changed.emit()
    return index


def _may_be(lesion: Lesion, finding: Finding) -> bool:
    pairs = ((lesion.side, finding.label.side), (lesion.clock, finding.label.clock))
    return all(None in pair or pair[0] == pair[1] for pair in pairs)


def _lone_view(navigator: Navigator) -> Finding | None:
    """What is on screen and belongs to no finding: an outline, or else the whole frame."""
    view = navigator.view
    if view is None or navigator.annotations.answer.finding_at(view):
        return None
    return navigator.lone(View(key_image=view, origin=Origin.READER))


def _left_empty(finding: Finding, lesion: Lesion) -> str:
    empty = [name for name, value in (("side", lesion.side), ("size", lesion.diameter_mm)) if not value]
    if not (lesion.clock or lesion.area or lesion.in_axilla):
        empty.insert("side" in empty, "place")
    why = " ".join(finding.label.conflicts)
    return f" {why}".rstrip() + f" Left empty: {', '.join(empty)}." * bool(empty)


def _move_on(navigator: Navigator) -> str:
    if navigator.advance():
        return ""
    if not navigator.annotations.answer.complete:
        return " The list is not complete yet."
    return " No finding is open." + f" {hint('sign')} shows the final text." * bool(navigator.draft.report.overall)
