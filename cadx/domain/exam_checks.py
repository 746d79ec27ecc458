"""Check a report against its exam: the images, their labels, the findings and the reader's marks."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, product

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


def of_findings(
    report: Report, answer: ExamAnswer, marks: Mapping[int, Sequence[Mark]], *, listed: bool = False
) -> Iterator[str]:
    """`listed` says that the signer had the findings before her, and so has left an open one undecided."""
    numbers = {image.id: number for number, image in enumerate(answer.images, 1)}
    undecided, pairs = [], _reported_as(report, answer.findings)
    yield from map(Notice, unjudged(answer))
    for finding, index in pairs:
        place = f" ({finding.label.place})" if finding.label.place else ""
        where = f"on {_images(numbers[image] for image in finding.images if image in numbers)}{place}"
        is_high = finding.verdict is not None and finding.verdict.grade is Grade.HIGH_SUSPICION
        if index is not None:
            yield from _against_its_finding(report.lesions[index], index + 1, finding)
        elif finding.dismissed:
            if is_high and finding.measured:
                yield f"The finding {where} is dismissed, though it was measured and the AI's suspicion is high."
            elif is_high or finding.measured:
                yield Notice(
                    f"The {'finding of high suspicion' if is_high else 'measured finding'} {where} is dismissed."
                )
        elif _is_hers(finding):
            yield f"Your own mark {where} is not in the report."
        elif finding.is_suspicious:
            undecided.append(where)
        elif finding.measured and not report.benign_findings.strip():
            said = f"What the sonographer measured {where} is not in the report."
            yield said if listed else Notice(said)
    if len(undecided) > 1:
        yield f"{len(undecided)} suspicious findings are neither accepted nor dismissed: {'; '.join(undecided)}."
    elif undecided:
        yield f"The suspicious finding {undecided[0]} is neither accepted nor dismissed."
    if undecided:
        taken = {index for _, index in pairs}
        for index in (
            index for index, lesion in enumerate(report.lesions) if index not in taken and not lesion.key_images
        ):
            yield Notice(f"Lesion {index + 1} has no key image, and no finding lies at its side and place.")
    if not (report.lesions or report.benign_findings.strip()):
        # A caliper, or a click that the AI could not outline, makes no finding.
        settled = {view.image for one in answer.findings for view in one.views if one.dismissed or _is_hers(one)}
        loose = [image for image, own in marks.items() if any(mark.kind in ("caliper", "spot") for mark in own)]
        if loose := [numbers[image] for image in loose if image in numbers and image not in settled]:
            yield f"Your own mark on {_images(loose)} is not in the report."


def unjudged(answer: ExamAnswer) -> Iterator[str]:
    views = {image for finding in answer.findings for image in finding.images}
    if declined := [n for n, image in enumerate(answer.images, 1) if image.declined and image.id not in views]:
        yield f"The AI gave no opinion on {_images(declined)}, and nothing there is part of a finding."


def _against_its_finding(lesion: Lesion, number: int, finding: Finding) -> Iterator[str]:
    yield from (f"Check the place of lesion {number}. {conflict}" for conflict in finding.label.conflicts)
    measured = max(filter(None, finding.size_mm), default=0) * finding.measured
    if measured and (size := lesion.diameter_mm) and not 0.5 <= size / measured <= 2:
        yield f"Lesion {number} is reported as {size:g} mm, but was measured as {measured:g} mm."
    if finding.verdict and finding.is_suspicious and (category := lesion.category) and category.reassuring:
        is_high = finding.verdict.grade is Grade.HIGH_SUSPICION
        said = (
            f"Lesion {number} is category {category}, and the AI's suspicion of it is {'high' if is_high else 'low'}."
        )
        if is_high or category.negative_or_benign:
            yield said if is_high else Notice(said)


def _is_hers(finding: Finding) -> bool:
    return any(view.origin is Origin.READER for view in finding.views)


def _reported_as(report: Report, findings: Sequence[Finding]) -> list[tuple[Finding, int | None]]:
    """Pair each finding with its lesion's index.

    A lesion with no key image, as a script writes it, stands for the one finding that is nearest to its place and size,
    or else for one whose place is unknown. The most urgent of each go together.
    """
    paired = [finding.lesion_in(report) for finding in findings]
    places = [finding.accepted_into(Lesion()) for finding in findings]
    fits = []
    for (index, lesion), (position, place) in product(enumerate(report.lesions), enumerate(places)):
        apart = gap(place, lesion)
        if not lesion.key_images and (
            apart is not None or (_may_be(place, lesion) and not findings[position].dismissed)
        ):
            sizes = place.diameter_mm, lesion.diameter_mm
            unlike = abs(math.log(sizes[0] / sizes[1])) if sizes[0] and sizes[1] else 0
            is_calm = lesion.category is not None and lesion.category.reassuring
            at_odds = is_calm == findings[position].is_suspicious
            fits.append(((2 if apart is None else apart) + min(unlike, 0.7) + 0.3 * at_odds, position, index))
    for _, position, index in sorted(fits):
        if paired[position] is None and index not in paired:
            paired[position] = index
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
