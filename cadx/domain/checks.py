"""What a reader is told before signing, and the faults that a report shows by itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from cadx.domain.categories import Category, Management
from cadx.domain.dates import local_minute, now
from cadx.domain.errors import CadxError
from cadx.domain.lesion import Lesion
from cadx.domain.report import Report

# Clocks differ, and a reader may sign as she picks up the telephone.
_SOON = timedelta(minutes=30)
_FARTHEST_CM = 20


class WarningsError(CadxError):
    """Signing needs a reason for going past these warnings."""

    def __init__(self, warnings: list[str]) -> None:
        super().__init__(" ".join([*warnings, "Correct the report, or give a reason to sign it as it is."]))
        self.warnings = warnings


class Notice(str):
    """What a check has to say that is expected, and needs no reason. Its other sentences are warnings."""


@dataclass(frozen=True)
class Seen:
    """What the window had shown the signer: the images that it listed, those she viewed, and the AI's model."""

    listed: frozenset[int]
    viewed: frozenset[int]
    model: str | None = None


def of_report(report: Report, exam_date: date | None) -> Iterator[str]:
    if report.indication is None:
        yield "The indication is missing."
    for descriptor in report.missing:
        yield f'"{descriptor.label}" is not answered.'
    if report.category is Category.NEGATIVE and not report.lesions and report.benign_findings.strip():
        yield "The study is category 1, negative, but it has benign findings."
    if report.told and (report.told.at > now() + _SOON or report.told.at.astimezone().date() < (exam_date or date.min)):
        yield f"The result is said to have been told on {local_minute(report.told.at)}, which is not since the exam."
    if report.examined == "unstated":
        yield Notice(
            "Neither the labels nor the description say which breasts were examined, so the report claims no side "
            "and ends no follow-up."
        )
    for number, lesion in enumerate(report.lesions, 1):
        faults = (*_description_faults(lesion, report), *_advice_faults(lesion, exam_date))
        yield from (f"Lesion {number} {fault}." for fault in faults)


def _description_faults(lesion: Lesion, report: Report) -> Iterator[str]:
    if missing := lesion.missing(report.lexicon):
        yield f"lacks: {', '.join(missing).replace('_', ' ')}"
    if lesion.side and lesion.in_breast and lesion.side not in report.breasts and report.examined != "unstated":
        examined = f"only the {report.examined}" if report.breasts else "neither"
        yield f"is on the {lesion.side}, but {examined} breast is reported as examined"
    named, by_clock = (set((words or "").split()) for words in (lesion.area, lesion.quadrant))
    if named & {"upper", "lower"} and not by_clock <= named:
        yield f"is at {lesion.clock} o'clock on the {lesion.side}, which is not in the {lesion.area} quadrant"
    if lesion.distance_cm and lesion.distance_cm > _FARTHEST_CM:
        yield f"is said to lie {lesion.distance_cm:g} cm from the nipple. That may be millimetres"
    if lesion.category is None:
        return
    if lesion.category.reassuring and (suspicious := lesion.suspicious_terms(report.lexicon)):
        yield f"is category {lesion.category} with suspicious descriptors: {', '.join(suspicious)}"
    for name, values in lesion.descriptors.items():
        for value in values:
            if lesion.category not in report.lexicon.descriptors[name].categories.get(value, Category):
                yield f"is category {lesion.category}, which does not go with {value}"


def _advice_faults(lesion: Lesion, exam_date: date | None) -> Iterator[str]:
    if lesion.advice is not Management.BIOPSY:
        if lesion.category and lesion.category.suspicious:
            yield f"is category {lesion.category} with no biopsy advised"
        if (growth := lesion.growth(exam_date)) and growth.flagged:
            yield f"has grown {growth.change:.0%} in {growth.months:.0f} months with no biopsy advised"
    if exam_date and (due := lesion.recheck_due(exam_date)) and not 0 < (due - exam_date).days <= 2 * 366:
        yield f"has its recheck on {due}, which is not within the two years after the exam"
