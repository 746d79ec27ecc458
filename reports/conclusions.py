"""What a report concludes: its impression, its assessment and its advice."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

from cadx.domain.calibration import BY_READERS_SCALE
from cadx.domain.categories import URGENCY, Category, Management
from cadx.domain.lesion import Lesion, Side
from cadx.domain.report import Axilla, Report
from cadx.reports.findings_prose import breasts_phrase, examined_axillae, separations, without_lesion
from cadx.reports.lesion_prose import noun
from cadx.reports.wording import (
    category_phrase,
    counted,
    ended,
    joined,
    listed,
    place_phrase,
    sentence,
    short_name,
    whole_mm,
    with_article,
)

_ADVICE = {
    Management.MORE_IMAGING: "further imaging, or comparison with prior studies, is needed",
    Management.ROUTINE: "routine screening is recommended",
    Management.RECHECK: "short-interval follow-up ultrasound is recommended",
    Management.BIOPSY: "tissue diagnosis is recommended",
    Management.TREATMENT: "treatment as clinically appropriate is recommended",
}
_NEEDS = {"more imaging": "further imaging", "prior studies": "comparison with prior studies"}
_Numbered = tuple[int, Lesion]


def headline(report: Report, exam_date: date | None) -> str:
    """Give the category and the most pressing advice, which open the impression."""
    if report.overall is None or report.advice is None:
        return "Not yet assessed."
    asking = [lesion for lesion in report.lesions if lesion.advice is report.advice]
    own = {_advice(report, lesion, exam_date) for lesion in asking}
    advice = own.pop() if len(own) == 1 else _general(report, report.advice)
    return f"{category_phrase(report.overall)}. {sentence(advice)}"


def impression(report: Report, exam_date: date | None) -> str:
    """Sum the findings up, the most urgent first. Benign lesions are counted, not listed."""
    numbered = sorted(enumerate(report.lesions, 1), key=_urgency)
    benign = [lesion for _, lesion in numbered if _is_settled(lesion)] if len(numbered) > 1 else []
    lines = [_summary(report, number, lesion, exam_date) for number, lesion in numbered if lesion not in benign]
    worrying = {number for number, lesion in numbered if lesion.category and lesion.category.suspicious_or_proven}
    lines += [words for pair, words in separations(report) if pair <= worrying]
    lines += [_benign_summary(benign), ended(report.benign_findings)]
    if report.category and not report.lesions and report.examined != "neither":
        where = breasts_phrase(report, "either breast") if report.breasts else "the tissue examined"
        part = "the area examined in " if report.targeted and report.breasts else ""
        lines.append(without_lesion(report, part + where))
    return "\n".join(filter(None, [*lines, joined(*_axillae(report))]))


def assessment(report: Report) -> str:
    overall = f"{category_phrase(report.overall)}." if report.overall else "Not yet assessed."
    if len({lesion.category for lesion in report.lesions}) < 2:
        return overall
    each = (
        f"{short_name(number, lesion)}: {category_phrase(lesion.category) if lesion.category else 'not yet assessed'}."
        for number, lesion in enumerate(report.lesions, 1)
    )
    return "\n".join([f"Overall: {overall}", *each])


def management(report: Report, exam_date: date | None) -> str:
    if not report.lesions:
        advice = report.advice and _general(report, report.advice) + _departure(report.overall, report.advice)
        return sentence(advice or "not yet stated")
    asking = [(number, lesion) for number, lesion in enumerate(report.lesions, 1) if not _is_settled(lesion)]
    if not asking:
        return sentence(_ADVICE[Management.ROUTINE])
    each = [_advice(report, lesion, exam_date) + _departure(lesion.category, lesion.advice) for _, lesion in asking]
    if len(report.lesions) == 1:
        return sentence(each[0])
    lines = [f"{short_name(*numbered)}: {advice}." for numbered, advice in zip(asking, each, strict=True)]
    if settled := [str(number) for number, lesion in enumerate(report.lesions, 1) if _is_settled(lesion)]:
        lines.append(f"Lesion{'s' * (len(settled) > 1)} {listed(settled)}: no further work-up.")
    return "\n".join(lines)


def _is_settled(lesion: Lesion) -> bool:
    return lesion.category is not None and lesion.category.negative_or_benign and lesion.advice is Management.ROUTINE


def _urgency(numbered: _Numbered) -> int:
    return -URGENCY.index(category) if (category := numbered[1].category) else -len(URGENCY)


def _summary(report: Report, number: int, lesion: Lesion, exam_date: date | None) -> str:
    size = f"{whole_mm(lesion.diameter_mm)} mm" if lesion.diameter_mm else ""
    place = place_phrase(lesion)
    what = f"{joined(size, noun(lesion))} {'on' if place.endswith(' side') else 'in'} the {place}"
    if lesion.by_readers_scale:
        what += f", measured {BY_READERS_SCALE}"
    if lesion.is_node and lesion.cortex_mm:
        what += f", with a cortex of {round(lesion.cortex_mm, 1):g} mm"
    if (growth := lesion.growth(exam_date)) and growth.flagged:
        what += f", grown by {growth.change:.0%}"
    if len(report.lesions) == 1:
        return sentence(what)
    if lesion.category is None:
        return f"Lesion {number}: {what}. Not yet assessed."
    # Advice that holds for every lesion listed is in the first line already.
    differs = len({_advice(report, one, exam_date) for one in report.lesions if not _is_settled(one)}) > 1
    advice = sentence(_advice(report, lesion, exam_date)) if differs else ""
    return joined(f"Lesion {number}: {what}. BI-RADS {lesion.category}.", advice)


def _benign_summary(lesions: list[Lesion]) -> str:
    if not lesions:
        return ""
    if len(lesions) == 1:
        return f"Benign: {with_article(noun(lesions[0]))} in the {place_phrase(lesions[0])}."
    nouns = {noun(lesion) for lesion in lesions}
    what = f"{nouns.pop()}s" if nouns in ({"simple cyst"}, {"complicated cyst"}) else "benign findings"
    sides = Counter(lesion.side for lesion in lesions)
    where = [f"{counted(sides[side])} on the {side}" for side in Side if sides[side]]
    if len(sides) == 1 and where:
        where = [f"on the {lesions[0].side}"]
    largest = max(lesions, key=lambda lesion: lesion.diameter_mm or 0)
    whose = f" {BY_READERS_SCALE}" * largest.by_readers_scale
    parts = [
        f"{counted(len(lesions))} {what}",
        where and listed(where),
        largest.diameter_mm and f"the largest {whole_mm(largest.diameter_mm)} mm{whose}",
    ]
    return sentence(", ".join(str(part) for part in parts if part))


def _axillae(report: Report) -> Iterator[str]:
    """A surgeon asks about the axilla on the side of a cancer, so its state is given even if it is unknown."""
    asked = {one.side for one in report.lesions if one.in_breast and one.category and one.category.suspicious_or_proven}
    if report.examined == "neither" and report.overall:
        asked = set(examined_axillae(report))
    for side in (side for side in Side if side in asked):
        if any(one.is_node and not one.in_breast and one.side in (None, side) for one in report.lesions):
            continue
        yield {
            Axilla.NORMAL: f"No abnormal lymph node is seen in the {side} axilla.",
            Axilla.NOT_EXAMINED: f"The {side} axilla was not examined.",
            None: f"The {side} axilla is not reported.",
        }[report.axillae.get(side)]


def _advice(report: Report, lesion: Lesion, exam_date: date | None) -> str:
    if lesion.advice is Management.BIOPSY and lesion.biopsy:
        return f"tissue diagnosis by {lesion.biopsy} is recommended"
    if lesion.advice is Management.RECHECK and exam_date:
        due = lesion.recheck_due(exam_date)
        if due is None:
            return "its 24 months of follow-up are complete, and no further recheck is due"
        months = round((due - exam_date).days / 30.44)
        wait = f"in {months} months, " if months > 1 else ""
        return f"{'short-interval ' * (months < 12)}follow-up ultrasound is recommended {wait}on or about {due}"
    if lesion.advice is Management.RECHECK:
        return _ADVICE[lesion.advice] + (f" on or about {lesion.recheck_on}" if lesion.recheck_on else " in 6 months")
    if lesion.advice is Management.ROUTINE and report.advice is not Management.ROUTINE:
        return "no further work-up of it is recommended"
    return _general(report, lesion.advice) if lesion.advice else "not yet stated"


def _general(report: Report, advice: Management) -> str:
    needs = report.descriptors.get("needs") if report.overall is Category.INCOMPLETE else None
    if advice is Management.MORE_IMAGING and needs:
        return f"{listed(_NEEDS.get(need, need) for need in needs)} {'is' if len(needs) == 1 else 'are'} needed"
    return _ADVICE[advice]


def _departure(category: Category | None, advice: Management | None) -> str:
    """Tell the recipient that unusual advice is meant."""
    is_usual = category is None or advice is category.management
    return "" if is_usual else f", which departs from the usual management of BI-RADS {category}"
