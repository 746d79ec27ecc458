"""One lesion in words. A term that has no sentence here is written with its descriptor's label."""

from datetime import date

from cadx.domain.calibration import BY_READERS_SCALE
from cadx.domain.lesion import Lesion
from cadx.domain.lexicon import Descriptor, Kind, Lexicon
from cadx.reports.wording import ended, joined, listed, place_phrase, sentence, size_phrase, whole_mm, with_article

_SPECIAL_CASES = {
    "clustered microcysts": "cluster of microcysts",
    "mass in or on skin": "mass in or on the skin",
    "postsurgical fluid": "postsurgical fluid collection",
    "fat necrosis": "area of fat necrosis",
    "post-traumatic change": "area of post-traumatic change",
}
_SENTENCES = {
    ("posterior", "none"): "There are no posterior features.",
    ("posterior", "combined"): "The posterior features show a combined pattern.",
    ("calcifications", "none"): "No calcifications are seen.",
    ("associated", "none"): "There are no associated features.",
    ("periphery", "none"): "It has no echogenic pseudocapsule or rind.",
    ("periphery", "echogenic pseudocapsule"): "It has a thin echogenic pseudocapsule.",
    ("periphery", "echogenic rind"): "It has a thick echogenic rind.",
    ("vascularity", "absent"): "Doppler shows no vascularity.",
    ("vascularity", "internal"): "Doppler shows internal vascularity.",
    ("vascularity", "vessels in rim"): "Doppler shows vessels in the rim.",
    ("elasticity", "intermediate"): "On elastography it is of intermediate stiffness.",
}
_PATTERNS = {
    "posterior": "There is posterior {}.",
    "associated": "It is associated with {}.",
    "elasticity": "On elastography it is {}.",
    "layer": "It lies in the {}.",
    "hilum": "Its fatty hilum is {}.",
}
_CALCIFIED = {"in a mass": "within it", "outside a mass": "outside it", "intraductal": "within a duct"}
_CORTICES = {"uniform": "uniform", "focal": "focally thickened"}
_WRITTEN_ELSEWHERE = ("shape", "orientation", "margin", "distribution", "echo_pattern", "special", "station", "cortex")


def description(lesion: Lesion, lexicon: Lexicon, exam_date: date | None) -> str:
    size, place = size_phrase(lesion), place_phrase(lesion)
    opening = f"{'On' if place.endswith(' side') else 'In'} the {place}, there is {with_article(_described(lesion))}"
    features = [
        _feature(descriptor, lesion.descriptors[descriptor.name])
        for descriptor in lexicon.of(lesion.kind)
        if descriptor.name in lesion.descriptors and descriptor.name not in _WRITTEN_ELSEWHERE
    ]
    return joined(
        f"{opening}{size and f', measuring {size}'}.",
        _cortex(lesion),
        *features,
        _depth(lesion.skin_mm),
        _change(lesion, exam_date),
        ended(lesion.note),
    )


def noun(lesion: Lesion) -> str:
    """Say what a lesion is, in no more than the reader said."""
    if lesion.is_node:
        return "intramammary lymph node" if lesion.in_breast else "lymph node"
    if special := lesion.descriptors.get("special"):
        return _SPECIAL_CASES.get(special[0], listed(special))
    if lesion.kind is not Kind.MASS:
        return f"{lesion.kind} lesion"
    return "mass" if lesion.descriptors.keys() & {"shape", "orientation", "margin", "echo_pattern"} else "finding"


def _described(lesion: Lesion) -> str:
    terms = {name: listed(values).replace("not ", "non-") for name, values in lesion.descriptors.items()}
    margin = terms.pop("margin") if terms.get("margin", "circumscribed") != "circumscribed" else None
    adjectives = (terms.get(name) for name in ("distribution", "shape", "orientation", "margin", "echo_pattern"))
    what = joined(", ".join(filter(None, adjectives)), noun(lesion))
    return f"{what} with {with_article(f'{margin} margin')}" if margin else what


def _cortex(lesion: Lesion) -> str:
    """The cortex keeps its tenth of a millimetre, since 3 mm parts normal from thickened."""
    forms = [_CORTICES.get(form, form) for form in lesion.descriptors.get("cortex", ())]
    thickness = [f"measures up to {round(lesion.cortex_mm, 1):g} mm"] if lesion.is_node and lesion.cortex_mm else []
    parts = [*([f"is {listed(forms)}"] if forms else []), *thickness]
    return f"Its cortex {listed(parts)}." if parts else ""


def _depth(skin_mm: float | None) -> str:
    if skin_mm is None:
        return ""
    return f"It lies {whole_mm(skin_mm)} mm from the skin." if skin_mm else "It reaches the skin."


def _feature(descriptor: Descriptor, values: tuple[str, ...]) -> str:
    name = descriptor.name
    if len(values) == 1 and (name, values[0]) in _SENTENCES:
        return _SENTENCES[name, values[0]]
    if name == "calcifications":
        what = [value for value in values if value.endswith(name)]
        where = [_CALCIFIED.get(value, value) for value in values if value not in what]
        return sentence(joined(listed(what or [name]), "are present", listed(where) if where else ""))
    return _PATTERNS[name].format(listed(values)) if name in _PATTERNS else f"{descriptor.label}: {listed(values)}."


def _change(lesion: Lesion, exam_date: date | None) -> str:
    is_scaled = lesion.earlier is not None and lesion.earlier.by_readers_scale
    return _comparison(lesion, exam_date) + f" The earlier size is {BY_READERS_SCALE}." * is_scaled


def _comparison(lesion: Lesion, exam_date: date | None) -> str:
    earlier, growth = lesion.earlier, lesion.growth(exam_date)
    if earlier is None:
        return ""
    if growth is None or earlier.diameter_mm is None or lesion.diameter_mm is None:
        was = [f"was BI-RADS {earlier.category}"] if earlier.category else []
        was += [f"measured {whole_mm(earlier.diameter_mm)} mm"] if earlier.diameter_mm else []
        return f"On {earlier.date} it {listed(was or ['was present'])}."
    then = f" (then BI-RADS {earlier.category})" if earlier.category else ""
    since = f"Since {earlier.date}{then} its largest diameter"
    before, after = whole_mm(earlier.diameter_mm), whole_mm(lesion.diameter_mm)
    if before == after and not growth.flagged:
        return f"{since} is unchanged at {after} mm."
    months = round(growth.months)
    span = "under a month" if months < 1 else "1 month" if months == 1 else f"{months} months"
    verb = "increased" if growth.change > 0 else "decreased"
    sizes = f"from {before} to {after} mm" if before != after else "by under 1 mm"
    # What is to be done about it is the reader's to say, under Management.
    flag = " This exceeds 20% in six months." if growth.flagged else ""
    return f"{since} has {verb} {sizes} ({growth.change:+.0%} in {span}).{flag}"
