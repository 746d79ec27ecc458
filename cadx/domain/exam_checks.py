"""Check a report against its exam: the images, their labels, the findings and the reader's marks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from cadx.domain.checks import Notice, Seen
from cadx.domain.coverage import breasts_shown
from cadx.domain.exam import ExamAnswer, Finding, Origin
from cadx.domain.lesion import Lesion, Side
from cadx.domain.linking import gap
from cadx.domain.marks import Mark
from cadx.domain.markup import Site
from cadx.domain.report import Report
from cadx.domain.study import Image, Study
from cadx.domain.suggestion import Grade


def of_images(study: Study, images: Sequence[Image], seen: Seen | None, last_image: int | None) -> Iterator[str]:
    """`last_image` is the study's newest when the draft was saved. The window knows better, and says it in `seen`."""
    if not study.complete:
        yield "The study is partial: not every image has arrived."
    if unshown := sum(bool(image.problem) for image in images):
        yield f"{unshown} of the study's images cannot be shown."
    pictures = dict(enumerate((image for image in images if image.frames), 1))
    if seen:
        late = [number for number, image in pictures.items() if image.id not in seen.listed]
    else:
        late = [number for number, image in pictures.items() if last_image is not None and image.id > last_image]
    if late:
        yield f"{_images(late).capitalize()} arrived after the {'study was opened' if seen else 'draft was saved'}."
    if seen:
        shown = {number: image for number, image in pictures.items() if image.file and not image.problem}
        if unviewed := [number for number, image in shown.items() if image.id in seen.listed - seen.viewed]:
            yield f"{_images(unviewed).capitalize()} {'have' if unviewed[1:] else 'has'} not been viewed."


def of_sides(report: Report, answer: ExamAnswer) -> Iterator[str]:
    labels = [image.markup.label for image in answer.images]
    labelled = {label.side for label in labels if label.side and label.site is not Site.AXILLA}
    if len(report.breasts) == 1 and labelled - set(report.breasts):
        yield f"Only the {report.examined} breast is reported, but there are images of the other."
    if report.examined is None and isinstance(only := breasts_shown(labels), Side):
        yield f"Both breasts are reported, but every image that names a breast is of the {only}."
    for number, lesion in enumerate(report.lesions, 1):
        own = [answer.label_of(key_image.image) for key_image in lesion.key_images]
        if lesion.side and (others := {label.side for label in own} - {None, lesion.side}):
            yield f"Lesion {number} is reported on the {lesion.side}, but its key image is labelled {others.pop()}."
        if lesion.in_breast and lesion.area != "axillary tail" and any(label.site is Site.AXILLA for label in own):
            yield f"Lesion {number} is reported in the breast, but its key image is labelled axilla."


def of_findings(report: Report, answer: ExamAnswer, marks: Mapping[int, Sequence[Mark]]) -> Iterator[str]:
    numbers = {image.id: number for number, image in enumerate(answer.images, 1)}
    undecided = []
    for finding, index in _reported_as(report, answer.findings):
        place = f" ({finding.label.place})" if finding.label.place else ""
        where = f"on {_images(numbers[image] for image in finding.images if image in numbers)}{place}"
        is_high = finding.verdict is not None and finding.verdict.grade is Grade.HIGH_SUSPICION
        if index is not None:
            if is_high and (category := report.lesions[index].category) and category.reassuring:
                said = f"Lesion {index + 1} is category {category}, and the AI's suspicion of it is high."
                yield said if category.negative_or_benign else Notice(said)
        elif finding.dismissed:
            if is_high and finding.measured:
                yield f"The finding {where} is dismissed, though it was measured and the AI's suspicion is high."
            elif is_high:
                yield Notice(f"The finding of high suspicion {where} is dismissed.")
        elif _is_hers(finding):
            yield f"Your own mark {where} is not in the report."
        elif finding.is_suspicious:
            undecided.append(where)
        elif finding.measured and not report.benign_findings.strip():
            yield Notice(f"What the sonographer measured {where} is not in the report.")
    if len(undecided) > 1:
        yield f"{len(undecided)} suspicious findings are neither accepted nor dismissed: {'; '.join(undecided)}."
    elif undecided:
        yield f"The suspicious finding {undecided[0]} is neither accepted nor dismissed."
    if not (report.lesions or report.benign_findings.strip()):
        # A caliper, or a click that the AI could not outline, makes no finding.
        settled = {view.image for one in answer.findings for view in one.views if one.dismissed or _is_hers(one)}
        loose = [image for image, own in marks.items() if any(mark.kind in ("caliper", "spot") for mark in own)]
        if loose := [numbers[image] for image in loose if image in numbers and image not in settled]:
            yield f"Your own mark on {_images(loose)} is not in the report."


def _is_hers(finding: Finding) -> bool:
    return any(view.origin is Origin.READER for view in finding.views)


def _reported_as(report: Report, findings: Sequence[Finding]) -> list[tuple[Finding, int | None]]:
    """Pair each finding with its lesion's index.

    A lesion with no key image, as a script writes it, stands for what lies at its place, or else for one finding
    whose place is unknown. The most urgent of each go together.
    """
    paired = [finding.lesion_in(report) for finding in findings]
    unpictured = [index for index, lesion in enumerate(report.lesions) if not lesion.key_images]
    unpictured.sort(key=lambda index: (category := report.lesions[index].category) is not None and category.reassuring)
    places = [finding.accepted_into(Lesion()) for finding in findings]
    for position, place in enumerate(places):
        if paired[position] is None:
            paired[position] = next((i for i in unpictured if gap(place, report.lesions[i]) is not None), None)
    for position, place in enumerate(places):
        if paired[position] is None and not findings[position].dismissed:
            free = (index for index in unpictured if index not in paired)
            paired[position] = next((index for index in free if _may_be(place, report.lesions[index])), None)
    return list(zip(findings, paired, strict=True))


def _may_be(one: Lesion, other: Lesion) -> bool:
    if one.side and other.side and one.side is not other.side:
        return False
    return not all(lesion.side and (lesion.clock or lesion.area or not lesion.in_breast) for lesion in (one, other))


def _images(numbers: Iterable[int]) -> str:
    """Name images by their places in the study, as in "images 2, 8 to 11"."""
    ordered = sorted(set(numbers))
    runs = [[number for _, number in run] for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
    named = (f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
    return f"image{'s' * (len(ordered) > 1)} {', '.join(named)}"
