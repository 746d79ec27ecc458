"""Make an exam's findings from what each of its images shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cadx.domain.exam import Finding, Groups, Origin, View
from cadx.domain.grouping import contradict, grouped, joint_label, name_one_place
from cadx.domain.lesion import KeyImage
from cadx.domain.markup import Measurement, ReportedLesion, Site
from cadx.domain.sightings import ReadImage, Sighting, sightings_in
from cadx.domain.sizes import sizes_from, sizes_of
from cadx.domain.suggestion import CLASSES, Opinion, Verdict

Combine = Callable[[Sequence[Opinion]], Verdict]
NODES_NOT_LEARNED = "The AI was not trained on the axilla or on lymph nodes."
PASSED_OVER = "The AI saw no lesion here by itself. Its figure holds only if this is one."
NOT_OUTLINED = "The sonographer measured something here that the AI did not outline. Box it for an opinion."


def least_presence(images: int) -> float:
    """How sure the AI must be of what it alone saw, in one still. The odds grow with the tries that chance had.

    They stop at the level that 95% of validation cancers pass.
    """
    return min(0.85, images / (images + 3.5))


def findings_of(
    images: Sequence[ReadImage], combine: Combine, by_reader: Groups = (), reported: Sequence[ReportedLesion] = ()
) -> tuple[list[Finding], list[View], list[str]]:
    """Gives the findings, most suspicious first, the marks too faint to be one, and notes on what fitted nowhere."""
    sightings = [one for order, read in enumerate(images) for one in sightings_in(read, order)]
    empty = [
        Sighting(KeyImage(image=read.image.id), Origin.LABEL, order, read.image.markup.label)
        for order, read in enumerate(images)
        if not any(one.order == order for one in sightings)
    ]
    pinned = [view for group in by_reader for view in group]
    placed = [one for one in empty if any(map(one.key_image.is_same_view, pinned))]
    groups = grouped([*sightings, *placed], by_reader)
    empty = [one for one in empty if one not in placed]
    measured, notes = _with_reported(groups, empty, reported)
    findings, faint = [], []
    for place, group in enumerate(groups):
        is_pinned = any(one.key_image.is_same_view(view) for one in group for view in pinned)
        if place in measured or is_pinned or _is_raised(group, len(images)):
            more = [one for one in empty if _belongs(one, group, images[one.order])]
            findings.append(_finding(group, [] if is_pinned else more, combine, measured.get(place)))
        else:
            faint += [one.view for one in group if not one.dismissed]
    return sorted(findings, key=_urgency, reverse=True), faint, notes


def _is_raised(group: Sequence[Sighting], images: int) -> bool:
    first = group[0]
    if len(group) > 1 or first.origin is not Origin.MODEL or first.in_clip or not first.opinion:
        return True
    return (first.opinion.presence or 1) >= least_presence(images)


def _belongs(empty: Sighting, group: Sequence[Sighting], read: ReadImage) -> bool:
    """Tell whether an image with nothing drawn shows the lesion: by its label, or as the Doppler view after it."""
    if any(contradict(empty.label, one.label) or one.order == empty.order for one in group):
        return False
    gap = min(abs(empty.order - one.order) for one in group)
    if any(name_one_place(empty.label, one.label) for one in group):
        return gap <= 2 or bool(read.image.declined)
    return bool(read.image.declined) and any(empty.order == one.order + 1 for one in group)


def _with_reported(
    groups: list[list[Sighting]], empty: list[Sighting], reported: Sequence[ReportedLesion]
) -> tuple[dict[int, list[Measurement]], list[str]]:
    """Gives each lesion of the scanner's report to the one group that it fits, or else to its label's images."""
    measured, notes = {}, []
    for lesion in reported:
        lengths = [measurement for measurement, _ in lesion.measurements if measurement.mm]
        if not lengths:
            continue
        free = [n for n, group in enumerate(groups) if n not in measured and not _is_elsewhere(lesion, group)]
        values = {round(length.mm or 0, 1) for length in lengths}
        by_value = [n for n in free if values & {round(m.mm or 0, 1) for one in groups[n] for m in one.lengths}]
        by_label = [n for n in free if any(name_one_place(lesion.label, one.label) for one in groups[n])]
        fitting = by_value or by_label or (free if len(groups) == len(reported) == 1 else [])
        labelled = [one for one in empty if name_one_place(lesion.label, one.label)]
        if len(fitting) == 1:
            measured[fitting[0]] = lengths
            first = groups[fitting[0]][0]
            label = joint_label([first.label, lesion.label]).but(plane=first.label.plane)
            groups[fitting[0]][0] = replace(first, label=label)
        elif labelled and not fitting:
            measured[len(groups)] = lengths
            groups.append([replace(one, origin=Origin.SONOGRAPHER) for one in labelled])
        else:
            sizes = " × ".join(f"{length.mm:g}" for length in lengths)
            place = f" ({lesion.label.place})" if lesion.label.place else ""
            notes.append(f"The scanner's report measures {sizes} mm{place}, and it is not clear on which images.")
    return measured, notes


def _is_elsewhere(lesion: ReportedLesion, group: Sequence[Sighting]) -> bool:
    return any(contradict(lesion.label, one.label) for one in group)


def _finding(
    group: Sequence[Sighting], more: Sequence[Sighting], combine: Combine, reported: Sequence[Measurement] | None
) -> Finding:
    group = sorted(group, key=_telling, reverse=True)
    drawn = [one for one in group if one.origin is not Origin.LABEL] or group
    label = joint_label([one.label for one in group])
    opinions = [one.opinion for one in group if one.opinion]
    # A view that the networks were not trained for has a say only where there is no other.
    opinions = [opinion for opinion in opinions if not opinion.caveat] or opinions
    caveats = [opinion.caveat for opinion in opinions if opinion.caveat]
    if opinions and all(one.passed_over for one in group if one.opinion):
        caveats.append(PASSED_OVER)
    if opinions and label.site is Site.AXILLA:
        caveats.append(NODES_NOT_LEARNED)
    if not any(one.key_image.box for one in group) and any(one.origin is Origin.SONOGRAPHER for one in group):
        caveats.append(NOT_OUTLINED)
    sizes, source = sizes_from(reported) if reported else sizes_of(group)
    return Finding(
        views=tuple(one.view for one in (*group, *more)),
        label=label,
        size_mm=sizes,
        size_source=source,
        measured=bool(reported) or any(one.measurements for one in group),
        descriptors=_descriptors(opinions),
        verdict=combine(opinions) if opinions else None,
        caveats=tuple(dict.fromkeys(caveats)),
        dismissed=all(one.dismissed for one in drawn),
    )


def _descriptors(opinions: Sequence[Opinion]) -> dict[str, str]:
    """Each descriptor comes from the most suspicious view that has it, as a lesion is judged by its worst feature."""
    ranked = sorted(opinions, key=lambda opinion: opinion.malignancy)
    return {name: value for opinion in ranked for name, value in opinion.descriptors.items()}


def _telling(sighting: Sighting) -> tuple[bool, ...] | tuple[float, ...]:
    opinion = sighting.opinion
    return (
        bool(sighting.key_image.box),
        bool(opinion and not opinion.caveat),
        sighting.origin is Origin.READER,
        bool(sighting.measurements),
        opinion.malignancy if opinion else 0,
        -sighting.order,
    )


def _urgency(finding: Finding) -> tuple[float, float]:
    """What has no verdict may be anything, so it comes straight after what is suspicious."""
    if finding.verdict is None:
        return len(CLASSES) - 1.5, 0
    return CLASSES.index(finding.verdict.category), finding.verdict.malignancy
