"""Find the lesion on screen in the patient's earlier reports."""

from cadx.domain.errors import BadInputError
from cadx.domain.exam import Finding
from cadx.domain.lesion import Earlier, KeyImage, Lesion
from cadx.domain.linking import proposed_link
from cadx.domain.study import Study
from cadx.ui.reading.navigator import Navigator
from cadx.ui.reading.shortcuts import hint


def proposal(navigator: Navigator, lesion: Lesion) -> tuple[Lesion, Earlier] | None:
    seen = [pair for prior in navigator.annotations.opened.priors for pair in prior.lesions]
    return proposed_link(lesion, seen, navigator.draft.report.lesions)


def growth_warning(navigator: Navigator, lesion: Lesion) -> str:
    return (said := _grown(navigator, lesion)) and f" {said} {hint('link')} links them."


def _grown(navigator: Navigator, lesion: Lesion) -> str:
    """Say so if the lesion is not linked, and would have grown past the limit if it were."""
    proposed = proposal(navigator, lesion)
    growth = lesion.linked_to(*proposed).growth(navigator.draft.study.date) if proposed else None
    if not (proposed and growth and growth.flagged):
        return ""
    return f"It is {growth.change:.0%} larger than a lesion there on {proposed[1].date}."


def growth_of(navigator: Navigator, finding: Finding) -> str:
    """Say so before a finding is accepted, since a benign look says nothing of growth."""
    index = navigator.lesion_of(finding)
    lesion = finding.accepted_into(Lesion()) if index is None else navigator.draft.report.lesions[index]
    return _grown(navigator, lesion)


def link(navigator: Navigator) -> str:
    """Take the link that the form proposes."""
    draft, finding = navigator.draft, navigator.current
    if (lesion := draft.lesion) is None or (finding and navigator.lesion_of(finding) != draft.selected):
        raise BadInputError(f"Accept the finding with {hint('accept')}, or select its lesion, first.")
    if lesion.earlier:
        return f"Lesion {draft.selected + 1} is compared with {lesion.earlier.date} already."
    if (proposed := proposal(navigator, lesion)) is None:
        raise BadInputError("No link is proposed for this lesion. Choose one from the list in its form.")
    draft.edit_lesion(lesion.linked_to(*proposed))
    return f"Lesion {draft.selected + 1} is linked to the lesion of {proposed[1].date}."


def prior_to_show(navigator: Navigator) -> tuple[Study, KeyImage | None]:
    """Give the last prior that has the lesion on screen, at its key image, or else the newest."""
    priors, finding, lesion = navigator.annotations.opened.priors, navigator.current, navigator.draft.lesion
    if finding and navigator.lesion_of(finding) is None:
        lesion = finding.accepted_into(Lesion())
    proposed = proposal(navigator, lesion) if lesion else None
    track = proposed[0].track if proposed else lesion.track if lesion else None
    seen = [(prior, old) for prior in priors for old, _ in prior.lesions]
    fitting = [(prior, old) for prior, old in seen if old.track == track or (lesion is None and prior is priors[0])]
    return (fitting[0][0].study, next(iter(fitting[0][1].key_images), None)) if fitting else (priors[0].study, None)
