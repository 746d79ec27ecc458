"""A report's words, written from its fields. It says only what the reader entered, so any draft can be previewed."""

import re
from collections.abc import Iterator
from datetime import date

from cadx.domain.dates import local_minute
from cadx.domain.lesion import Lesion, Side
from cadx.domain.report import Communication, Report, Sections
from cadx.reports import conclusions
from cadx.reports.changes import changes
from cadx.reports.findings_prose import findings, technique
from cadx.reports.wording import (
    category_phrase,
    ended,
    joined,
    listed,
    place_phrase,
    sentence,
    sentences,
    size_phrase,
    whole_mm,
)

__all__ = [
    "DEMONSTRATION",
    "category_phrase",
    "editable",
    "out_of_step",
    "place_phrase",
    "reworded",
    "rewording_warnings",
    "sections",
    "size_phrase",
    "whole_mm",
]

DEMONSTRATION = "This is a demonstration report. No radiologist wrote it, and it is not for patient care."
_NUMBER = r"\d{1,3}(?:\.\d+)?"
_COMPOSITIONS = {
    "homogeneous fat": "Homogeneous background echotexture, fat.",
    "homogeneous fibroglandular": "Homogeneous background echotexture, fibroglandular.",
    "heterogeneous": "Heterogeneous background echotexture.",
}


def sections(report: Report, exam_date: date | None, before: Report | None = None) -> Sections:
    """Write the report as (heading, text) pairs: the impression, then the BI-RADS order. A line is a paragraph.

    `before` is the report that an addendum amends.
    """
    words = editable(report, exam_date)
    parts = {
        "Demonstration": DEMONSTRATION if report.demonstration else "",
        "Impression": f"{conclusions.headline(report, exam_date)}\n{words.pop('Impression', '')}".strip(),
        "Changes": "\n".join(changes(before, report, exam_date)) if before else "",
        **words,
        "Correlation and remarks": report.remarks.strip(),
        "Assessment": conclusions.assessment(report),
        "Management": conclusions.management(report, exam_date),
        "Communication": _communication(report.told) if report.told else "",
    }
    return tuple((heading, text) for heading, text in parts.items() if text)


def editable(report: Report, exam_date: date | None) -> dict[str, str]:
    """Give the sections that a reader may reword, as they now read. The impression is without its first line."""
    own: dict[str, str] = {heading: rewording.text.strip() for heading, rewording in report.rewordings.items()}
    current = {heading: own.get(heading) or text for heading, text in _from_fields(report, exam_date).items()}
    return {heading: text for heading, text in current.items() if text}


def reworded(report: Report, exam_date: date | None, heading: str, text: str) -> Report:
    """Put a section in the reader's words. With no text, or the same, it follows the fields again."""
    basis = _from_fields(report, exam_date).get(heading, "")
    others = {name: rewording for name, rewording in report.rewordings.items() if name != heading}
    own = {} if text.strip() in ("", basis) else {heading: {"text": text, "basis": basis}}
    return report.but(rewordings={**others, **own})


def out_of_step(report: Report, exam_date: date | None) -> list[str]:
    """List the reworded sections whose fields have changed since."""
    now = _from_fields(report, exam_date)
    return [heading for heading, rewording in report.rewordings.items() if rewording.basis not in (None, now[heading])]


def rewording_warnings(report: Report, exam_date: date | None) -> Iterator[str]:
    """Warn where the reader's words and the fields, which other systems and the follow-ups read, may disagree."""
    stale = out_of_step(report, exam_date)
    plain = sections(report.but(rewordings={}), exam_date) if report.rewordings else ()
    known = _facts("\n".join(text for _, text in plain))
    for heading, rewording in report.rewordings.items():
        if heading in stale:
            yield f"The {heading} section was reworded, and its fields have changed since."
        elif strange := [words for fact, words in _facts(rewording.text).items() if fact not in known]:
            yield f"The reworded {heading} section says {listed(strange)}, and the fields do not."
        elif side := _blames_a_clear_side(report, rewording.text, plain):
            yield f"The reworded {heading} section speaks of the {side} side, where the fields have no lesion."
        elif heading in ("Impression", "Findings"):
            for number, lesion in enumerate(report.lesions, 1):
                if lacking := _left_out(lesion, rewording.text, with_details=heading == "Findings"):
                    yield f"The reworded {heading} section leaves out the {listed(lacking)} of lesion {number}."


def _communication(told: Communication) -> str:
    return f"The result was told to {' '.join(told.to.split())} on {local_minute(told.at).replace(' ', ' at ')}."


def _from_fields(report: Report, exam_date: date | None) -> dict[str, str]:
    indication = f"{report.indication} examination.".capitalize() if report.indication else ""
    days = sorted({lesion.earlier.date for lesion in report.lesions if lesion.earlier}, reverse=True)
    composition = report.composition and _COMPOSITIONS.get(report.composition, sentence(report.composition))
    described = [
        f"{descriptor.label}: {listed(report.descriptors[descriptor.name])}."
        for descriptor in report.lexicon.of_study(report.overall)
        # What a category 0 needs is part of the advice.
        if descriptor.name in report.descriptors and descriptor.name != "needs"
    ]
    return {
        "Impression": conclusions.impression(report, exam_date),
        "Indication": joined(indication, ended(report.history)),
        "Technique": technique(report),
        "Comparison": report.comparison.strip() or (f"Ultrasound of {listed(map(str, days))}." if days else ""),
        "Composition": joined(composition, *described),
        "Findings": findings(report, exam_date),
    }


def _facts(text: str) -> dict[tuple[str, ...], str]:
    """Pick the categories, places and lengths out of a text, each with the words that name it in a warning."""
    text, facts = text.casefold(), dict[tuple[str, ...], str]()
    for category in re.findall(r"(?:bi-?rads|category)\W{0,2}([0-6][abc]?)\b", text):
        facts["category", category] = f"BI-RADS {category.upper()}"
    if re.search(r"\b(?:both breasts|either breast|bilateral)", text):
        facts["both",] = "both breasts"
    for side, hour in re.findall(r"\b(left|right)\b(?:(?!left|right)[^.\n]){0,30}?\b(\d\d?)(?: o.clock|:00)", text):
        facts["place", side, hour] = f"{side} {hour} o'clock"
    for numbers, unit in re.findall(rf"(?<![\d.])((?:{_NUMBER} ?(?:[×x]|to) ?){{0,2}}{_NUMBER}) ?([cm]m)\b", text):
        for number in re.findall(r"[\d.]+", numbers):
            facts["length", str(whole_mm(float(number) * (10 if unit == "cm" else 1)))] = f"{number} {unit}"
    return facts


def _blames_a_clear_side(report: Report, text: str, plain: Sections) -> Side | None:
    """Find a sentence of the reader's that says something, other than that all is well, of a side with no lesion."""
    affected, known = {lesion.side for lesion in report.lesions}, " ".join(words for _, words in plain)
    own = [words.casefold() for words in sentences(text) if words not in known]
    claims = [words for words in own if not re.search(r"\b(?:no|not|normal|negative|clear|unremarkable)\b", words)]
    clear = [side for side in Side if affected and side not in affected]
    return next((side for side in clear if any(re.search(rf"\b{side}\b", words) for words in claims)), None)


def _left_out(lesion: Lesion, text: str, with_details: bool) -> list[str]:
    """A benign lesion may be summed up or passed over. Any other must still be found from the words."""
    if lesion.category and lesion.category.negative_or_benign:
        return []
    lacking = ["side"] if lesion.side and lesion.side not in text.casefold() else []
    if with_details and lesion.diameter_mm and ("length", str(whole_mm(lesion.diameter_mm))) not in _facts(text):
        lacking.append("size")
    return lacking
