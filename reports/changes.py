"""What an addendum changes, as a list that its recipient can check against the report that she has."""

from collections.abc import Iterator, Mapping
from datetime import date

from cadx.domain.lesion import Lesion, Side
from cadx.domain.lexicon import Lexicon
from cadx.domain.linking import counterparts
from cadx.domain.report import Report
from cadx.reports.lesion_prose import noun
from cadx.reports.wording import listed, place_phrase, short_name, size_phrase, whole_mm, with_article

_Facts = Mapping[str, object]


def changes(before: Report, after: Report, exam_date: date | None) -> list[str]:
    lines = list(_differences(_verdict(before), _verdict(after)))
    pairs = counterparts(before.lesions, after.lesions)
    for index, lesion in enumerate(after.lesions):
        name, old = short_name(index + 1, lesion), pairs.get(index)
        if old is None:
            category = f", BI-RADS {lesion.category}" if lesion.category else ""
            lines.append(f"{name} is added: {with_article(noun(lesion))}{category}.")
            continue
        if (number := before.lesions.index(old) + 1) != index + 1:
            lines.append(f"{name} was lesion {number}.")
        facts = _of_lesion(old, before.lexicon, exam_date), _of_lesion(lesion, after.lexicon, exam_date)
        lines += [f"{name}, {line[0].lower()}{line[1:]}" for line in _differences(*facts)]
        lines += [f"{name}: its note is changed."] * (old.note.strip() != lesion.note.strip())
        lines += [f"{name}: its key images are changed."] * (old.key_images != lesion.key_images)
    for number, old in enumerate(before.lesions, 1):
        if old not in pairs.values():
            lines.append(f"{short_name(number, old)} of the earlier version, BI-RADS {old.category}, is removed.")
    lines += _differences(_of_study(before), _of_study(after))
    texts = _texts(before), _texts(after)
    lines += [f"{name}: changed." for name in texts[0] | texts[1] if texts[0].get(name) != texts[1].get(name)]
    return lines or ["No finding, category or advice is changed."]


def _differences(old: _Facts, new: _Facts) -> Iterator[str]:
    for name in {**old, **new}:
        was, now = old.get(name) or None, new.get(name) or None
        if was != now:
            yield f"{name}: {now or 'no longer stated'} (was {was or 'not stated'})."


def _verdict(report: Report) -> _Facts:
    return {"Overall category": report.overall and f"BI-RADS {report.overall}", "Overall management": report.advice}


def _of_study(report: Report) -> _Facts:
    return {
        "Edition": report.lexicon.title,
        "Indication": report.indication,
        "Breasts examined": None if report.examined == "unstated" else report.examined or "both",
        "Extent": "targeted" if report.targeted else None,
        **{f"{side.title()} axilla": report.axillae.get(side) for side in Side},
        "Composition": report.composition,
        **{d.label: listed(report.descriptors.get(d.name, [""])) for d in report.lexicon.of_study(report.overall)},
        "Distances between lesions": ", ".join(f"{mm} mm" for mm in sorted(whole_mm(s.mm) for s in report.separations)),
    }


def _texts(report: Report) -> dict[str, str]:
    return {
        "Clinical history": report.history.strip(),
        "Comparison": report.comparison.strip(),
        "Benign findings": report.benign_findings.strip(),
        "Communication": report.told.model_dump_json() if report.told else "",
        "Remarks": report.remarks.strip(),
        **{f"Wording of {heading}": rewording.text for heading, rewording in report.rewordings.items()},
    }


def _of_lesion(lesion: Lesion, lexicon: Lexicon, exam_date: date | None) -> _Facts:
    described = [d for d in lexicon.of(lesion.kind) if d.name in lesion.descriptors and d.name != "station"]
    return {
        "Category": lesion.category and f"BI-RADS {lesion.category}",
        "Management": lesion.advice,
        "Biopsy": lesion.biopsy,
        "Recheck": lesion.recheck_due(exam_date),
        "Kind": lesion.kind,
        "Place": place_phrase(lesion),
        "Size": size_phrase(lesion),
        "Distance from the skin": lesion.skin_mm is not None and f"{lesion.skin_mm and whole_mm(lesion.skin_mm):g} mm",
        "Cortical thickness": lesion.cortex_mm and f"{lesion.cortex_mm:g} mm",
        **{descriptor.label: listed(lesion.descriptors[descriptor.name]) for descriptor in described},
        "Compared with": lesion.earlier and f"the exam of {lesion.earlier.date}",
    }
