"""What a reader is warned of before signing."""

from collections.abc import Iterator
from dataclasses import dataclass

from cadx.domain.categories import Management
from cadx.domain.errors import CadxError
from cadx.domain.lesion import Lesion, Side
from cadx.domain.report import Report
from cadx.domain.study import Image, Study


class WarningsError(CadxError):
    """Signing needs a reason for going past these warnings."""

    def __init__(self, warnings: list[str]) -> None:
        super().__init__(" ".join([*warnings, "Correct the report, or give a reason to sign it as it is."]))
        self.warnings = warnings


@dataclass(frozen=True)
class Seen:
    """What the window had shown the signer: the images that it listed, those she viewed, and the AI's model."""

    listed: frozenset[int]
    viewed: frozenset[int]
    model: str | None = None


def signing_warnings(report: Report, study: Study, images: list[Image]) -> list[str]:
    warnings = []
    if not study.complete:
        warnings.append("The study is partial: not every image has arrived.")
    if unseen := sum(bool(image.problem) for image in images):
        warnings.append(f"{unseen} of the study's images cannot be shown.")
    if report.indication is None:
        warnings.append("The indication is missing.")
    sides = {image.id: image.side for image in images}
    if report.examined and any(side not in (None, report.examined) for side in sides.values()):
        warnings.append(f"Only the {report.examined} breast is reported, but there are images of the other.")
    if report.examined is None and len(labelled := set(sides.values())) == 1 and None not in labelled:
        warnings.append(f"Both breasts are reported, but every image is of the {labelled.pop()}.")
    for number, lesion in enumerate(report.lesions, 1):
        warnings += [f"Lesion {number} {fault}." for fault in _lesion_faults(lesion, report, study, sides)]
    return warnings


def _lesion_faults(lesion: Lesion, report: Report, study: Study, sides: dict[int, Side | None]) -> Iterator[str]:
    if missing := lesion.missing(report.lexicon):
        yield f"lacks: {', '.join(missing).replace('_', ' ')}"
    if lesion.side:
        if other := {sides.get(key_image.image) for key_image in lesion.key_images} - {None, lesion.side}:
            yield f"is reported on the {lesion.side}, but its key image is labelled {other.pop()}"
        if report.examined not in (None, lesion.side):
            yield f"is on the {lesion.side}, but only the {report.examined} breast is reported as examined"
    suspicious = [
        f"{report.lexicon.descriptors[name].label.lower()} {value}"
        for name, values in lesion.descriptors.items()
        for value in values
        if value in report.lexicon.descriptors[name].suspicious
    ]
    if suspicious and lesion.category and lesion.category.reassuring:
        yield f"is category {lesion.category} with suspicious descriptors: {', '.join(suspicious)}"
    if lesion.advice is not Management.BIOPSY:
        if lesion.category and lesion.category.suspicious:
            yield f"is category {lesion.category} with no biopsy advised"
        if (growth := lesion.growth(study.date)) and growth.flagged:
            yield f"has grown {growth.change:.0%} in {growth.months:.0f} months with no biopsy advised"
