"""Check a report against the patient's past: her earlier lesions and her pathology."""

from collections.abc import Iterator, Sequence
from datetime import date

from cadx.domain.categories import Category
from cadx.domain.checks import Notice
from cadx.domain.clinic.outcomes import MALIGNANT, Records
from cadx.domain.lesion import Earlier, Lesion
from cadx.domain.linking import proposed_link
from cadx.domain.report import Report
from cadx.domain.study import Study


def of_links(report: Report, exam_date: date | None, earlier: Sequence[tuple[Lesion, Earlier]]) -> Iterator[str]:
    for number, lesion in enumerate(report.lesions, 1):
        if not (link := proposed_link(lesion, earlier, report.lesions)):
            continue
        old, then = link
        said = (
            f"Lesion {number} lies where a category {old.category} lesion did on {then.date}, and is not linked to it."
        )
        if (growth := lesion.linked_to(old, then).growth(exam_date)) and round(growth.change, 2) > 0:
            said += f" If it is that lesion, it has grown {growth.change:.0%} in {growth.months:.0f} months."
        is_settled = old.category and old.category.negative_or_benign
        # Between two benign lesions, or from a benign one to a biopsy, the link changes nothing for the patient.
        is_harmless = is_settled and lesion.category is not Category.PROBABLY_BENIGN
        yield Notice(said) if is_harmless else said


def of_pathology(report: Report, study: Study, records: Records) -> Iterator[str]:
    proven = {row.track for row in records.lesions if row.category == Category.PROVEN and row.study != study.id}
    for number, lesion in enumerate(report.lesions, 1):
        own = [result for result in records.pathology if result.track == lesion.track]
        if lesion.side and (others := {result.side for result in own} - {None, lesion.side}):
            yield f"Lesion {number} is reported on the {lesion.side}, but its pathology is of the {others.pop()}."
        if lesion.category is Category.PROVEN and lesion.track not in proven:
            near = [r for r in records.pathology if r in own or None in (r.side, lesion.side) or r.side == lesion.side]
            if not any(result.result in MALIGNANT for result in near):
                yield f"Lesion {number} is category 6, but no malignant pathology of that side is on record."
