"""A report's words, written from its fields. It says only what the reader entered, so any draft can be previewed."""

from collections.abc import Iterable
from datetime import date

from cadx.domain.categories import Category, Management
from cadx.domain.lesion import Lesion
from cadx.domain.lexicon import Lexicon
from cadx.domain.report import Report, Sections

DEMONSTRATION = "This is a demonstration report. No radiologist wrote it, and it is not for patient care."

_COMPOSITIONS = {
    "homogeneous fat": "Homogeneous background echotexture, fat.",
    "homogeneous fibroglandular": "Homogeneous background echotexture, fibroglandular.",
    "heterogeneous": "Heterogeneous background echotexture.",
}
_SPECIAL_CASES = {
    "clustered microcysts": "cluster of microcysts",
    "mass in or on skin": "mass in or on the skin",
    "intramammary node": "intramammary lymph node",
    "axillary node": "axillary lymph node",
    "postsurgical fluid": "postsurgical fluid collection",
    "fat necrosis": "area of fat necrosis",
}
_SENTENCES = {
    ("posterior", "none"): "There are no posterior features.",
    ("posterior", "enhancement"): "There is posterior enhancement.",
    ("posterior", "shadowing"): "There is posterior shadowing.",
    ("posterior", "combined"): "The posterior features show a combined pattern.",
    ("calcifications", "none"): "No calcifications are seen.",
    ("associated", "none"): "There are no associated features.",
    ("vascularity", "absent"): "Doppler shows no vascularity.",
    ("vascularity", "internal"): "Doppler shows internal vascularity.",
    ("vascularity", "vessels in rim"): "Doppler shows vessels in the rim.",
}
_CALCIFIED = {"in a mass": "in the mass", "outside a mass": "outside the mass", "intraductal": "within a duct"}
_IN_THE_FIRST_SENTENCE = ("shape", "orientation", "margin", "echo_pattern", "special")
_ADVICE = {
    Management.MORE_IMAGING: "further imaging, or comparison with prior studies, is needed",
    Management.ROUTINE: "routine screening is recommended",
    Management.RECHECK: "short-interval follow-up ultrasound is recommended",
    Management.BIOPSY: "tissue diagnosis is recommended",
    Management.TREATMENT: "treatment as clinically appropriate is recommended",
}


def sections(report: Report, exam_date: date | None) -> Sections:
    """Write the report as (heading, text) pairs in the BI-RADS order. A line break parts paragraphs."""
    indication = f"{report.indication} examination.".capitalize() if report.indication else "Not stated."
    breasts = f"the {report.examined} breast" if report.examined else "both breasts"
    composition = report.composition and _COMPOSITIONS.get(report.composition, _sentence(report.composition))
    parts = {
        "Demonstration": DEMONSTRATION if report.demonstration else "",
        "Indication": f"{indication} {report.history.strip()}".strip(),
        "Technique": f"Ultrasound of {breasts}.",
        "Comparison": report.comparison.strip() or _comparison(report),
        "Composition": composition or "Not assessed.",
        "Findings": _findings(report, exam_date),
        "Correlation and remarks": report.remarks.strip(),
        "Assessment": _assessment(report),
        "Management": _management(report),
    }
    return tuple((heading, text) for heading, text in parts.items() if text)


def place_phrase(lesion: Lesion) -> str:
    """Put a place in words, such as "right breast at 10 o'clock (upper outer quadrant), 3 cm from the nipple"."""
    phrase = f"{lesion.side} breast" if lesion.side else "breast (side not stated)"
    if lesion.area == "axillary tail":
        phrase = f"axillary tail of the {phrase}"
    elif lesion.area:
        phrase = f"{lesion.area} {phrase}"
    if lesion.clock:
        phrase += f" at {lesion.clock} o'clock"
        if not lesion.area and lesion.quadrant and lesion.clock % 3:
            phrase += f" ({lesion.quadrant} quadrant)"
    if lesion.distance_cm is not None:
        phrase += f", {_number(lesion.distance_cm)} cm from the nipple"
    return phrase


def size_phrase(lesion: Lesion) -> str:
    sizes = " × ".join(_number(size) for size in lesion.size_mm if size)
    return sizes and f"{sizes} mm"


def category_phrase(category: Category) -> str:
    return f"BI-RADS {category}, {category.meaning}"


def _comparison(report: Report) -> str:
    days = sorted({lesion.earlier.date for lesion in report.lesions if lesion.earlier}, reverse=True)
    return f"Ultrasound of {_listed(map(str, days))}." if days else "None stated."


def _findings(report: Report, exam_date: date | None) -> str:
    if report.lesions:
        return "\n".join(
            f"Lesion {number}. {_description(lesion, report.lexicon, exam_date)}"
            for number, lesion in enumerate(report.lesions, 1)
        )
    where = f"the {report.examined} breast" if report.examined else "either breast"
    return {
        None: "None entered yet.",
        Category.INCOMPLETE: "No discrete lesion is described. The evaluation is incomplete.",
        Category.NEGATIVE: f"No mass or other sonographic abnormality is seen in {where}.",
        Category.BENIGN: f"Benign findings only. No suspicious mass is seen in {where}.",
    }[report.category]


def _description(lesion: Lesion, lexicon: Lexicon, exam_date: date | None) -> str:
    sentences = [_opening(lesion)]
    for name, descriptor in lexicon.descriptors.items():
        if name in lesion.descriptors and name not in _IN_THE_FIRST_SENTENCE:
            sentences.append(_feature(name, descriptor.label, lesion.descriptors[name]))
    if missing := lesion.missing(lexicon):
        names = (name.replace("_", " ").replace("posterior", "posterior features") for name in missing)
        sentences.append(f"Not assessed: {', '.join(names)}.")
    return " ".join(filter(None, [*sentences, _change(lesion, exam_date), lesion.note.strip()]))


def _opening(lesion: Lesion) -> str:
    terms = {name: _listed(values) for name, values in lesion.descriptors.items()}
    margin, special = terms.get("margin"), terms.get("special")
    adjectives = [terms.get("shape"), terms.get("orientation", "").replace("not ", "non-")]
    adjectives += [margin if margin == "circumscribed" else None, terms.get("echo_pattern")]
    noun = _SPECIAL_CASES.get(special, special) if special else "mass" if any(adjectives) or margin else "finding"
    what = _with_article(f"{', '.join(filter(None, adjectives))} {noun}".strip())
    if margin not in (None, "circumscribed"):
        what += f" with {_with_article(f'{margin} margin'.replace('not ', 'non-'))}"
    size = size_phrase(lesion)
    return f"In the {place_phrase(lesion)}, there is {what}{size and f', measuring {size}'}."


def _feature(name: str, label: str, values: tuple[str, ...]) -> str:
    if (name, values[0]) in _SENTENCES:
        return _SENTENCES[name, values[0]]
    if name == "calcifications":
        return f"Calcifications are present {_listed(_CALCIFIED.get(value, value) for value in values)}."
    if name == "associated":
        return f"It is associated with {_listed(values)}."
    if name == "elasticity":
        return f"On elastography it is {values[0].replace('intermediate', 'of intermediate stiffness')}."
    return f"{label}: {_listed(values)}."


def _change(lesion: Lesion, exam_date: date | None) -> str:
    earlier, growth = lesion.earlier, lesion.growth(exam_date)
    if earlier is None:
        return ""
    if growth is None or earlier.diameter_mm is None or lesion.diameter_mm is None:
        size = f" and measured {_number(earlier.diameter_mm)} mm" if earlier.diameter_mm else ""
        return f"On {earlier.date} it was BI-RADS {earlier.category}{size}."
    since = f"Since {earlier.date} (then BI-RADS {earlier.category}) its largest diameter"
    before, after = _number(earlier.diameter_mm), _number(lesion.diameter_mm)
    if before == after:
        return f"{since} is unchanged at {after} mm."
    months = round(growth.months)
    span = "under a month" if months < 1 else "1 month" if months == 1 else f"{months} months"
    verb = "increased" if growth.change > 0 else "decreased"
    flag = " This exceeds 20% in six months, so the lesion is flagged for biopsy." if growth.flagged else ""
    return f"{since} has {verb} from {before} to {after} mm ({growth.change:+.0%} in {span}).{flag}"


def _assessment(report: Report) -> str:
    overall = f"{category_phrase(report.overall)}." if report.overall else "Not yet assessed."
    if len(report.lesions) < 2:
        return overall
    each = (
        f"{_name(number, lesion)}: {category_phrase(lesion.category) if lesion.category else 'not yet assessed'}."
        for number, lesion in enumerate(report.lesions, 1)
    )
    return "\n".join([f"Overall: {overall}", *each])


def _management(report: Report) -> str:
    if not report.lesions:
        return _sentence(_ADVICE[report.advice]) if report.advice else "Not yet stated."
    if len(report.lesions) == 1 or all(lesion.advice is Management.ROUTINE for lesion in report.lesions):
        return _sentence(_lesion_advice(report.lesions[0]))
    return "\n".join(
        f"{_name(number, lesion)}: "
        + (
            "no further work-up of this lesion."
            if lesion.advice is Management.ROUTINE
            else f"{_lesion_advice(lesion)}."
        )
        for number, lesion in enumerate(report.lesions, 1)
    )


def _lesion_advice(lesion: Lesion) -> str:
    if lesion.advice is Management.RECHECK:
        if lesion.earlier and lesion.earlier.category is Category.PROBABLY_BENIGN:
            return "continued follow-up ultrasound is recommended, at 6, 12 and 24 months from first detection"
        return "short-interval follow-up ultrasound is recommended in 6 months"
    return _ADVICE[lesion.advice] if lesion.advice else "not yet stated"


def _name(number: int, lesion: Lesion) -> str:
    place = ", ".join(filter(None, [lesion.side, f"{lesion.clock} o'clock" if lesion.clock else lesion.area]))
    return f"Lesion {number} ({place})" if place else f"Lesion {number}"


def _listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _with_article(words: str) -> str:
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _number(value: float) -> str:
    return f"{round(value, 1):g}"


def editable(report: Report, exam_date: date | None) -> dict[str, str]:
    return {h: t for h, t in sections(report, exam_date) if h in ("Findings", "Technique")}


def reworded(report: Report, exam_date: date | None, heading: str, text: str) -> Report:
    return report.but(rewordings={**report.rewordings, heading: {"text": text}})


def out_of_step(report: Report, exam_date: date | None) -> list[str]:
    return []
