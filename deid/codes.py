"""Let only the standard's own codes leave. A site's codes are named after its hospitals, wards and doctors."""

import re
from functools import cache
from typing import Any

from pydicom import Dataset

from cadx.deid.headers import REMOVED
from cadx.deid.profile import Options
from cadx.deid.word_lists import is_technical
from cadx.imaging.dicom_file import text

_OWN_SCHEME = "99CADX"
# Schemes whose codes pydicom does not list, and the form of those that may stay.
_FORMS = {
    _OWN_SCHEME: r"[0-9A-F]{12}",
    "BI": r"(?:MA\.)?[IV]{1,3}(?:\.[A-Z0-9]{1,2}){1,5}",
    "RFC5646": r"[a-z]{2}",
    "UCUM": r"[a-zA-Z%]{1,3}[23]?(?:/[a-z]{1,3}[23]?)?",
}
_PERSONAL = re.compile(
    r"ethni|racial|\brace\b|hispanic|latin[oa]\b|alaska|hawaiian|african|caucasian|religio|^occupation|marital"
    r"|pregnan|gravid|\bpara\b|\bparity|parous|gestation|child ?b|breast ?feed|menstr|menarche|menopaus|\b(?:LMP|EDD)\b"
    r"|smok|tobacco|cigar|nicotin|pack.?year|alcohol (?:consum|use|intake)|gender|sexual|pronoun\b",
    re.IGNORECASE,
)
_CHARACTERISTIC = re.compile(r"\bsex\b|(?:patient|body|subject) (?:weight|height|mass|surface)|\bBMI\b", re.IGNORECASE)
_VERSION = re.compile(r"\d{1,2}(?:\.\d{1,2})?")


def clean_codes(dataset: Dataset, options: Options) -> None:
    """Clean the codes at every depth of a header, in place."""
    if "RelationshipType" in dataset:
        codes = [*dataset.get("ConceptNameCodeSequence", ()), *dataset.get("ConceptCodeSequence", ())]
        if any(_is_personal(code, options) for code in codes):
            _blank_content_item(dataset)
    if any(keyword in dataset for keyword in ("CodeValue", "CodingSchemeDesignator", "CodeMeaning")):
        _clean_code(dataset, options)
    if not _VERSION.fullmatch(text(dataset, "CodingSchemeVersion")):
        dataset.pop("CodingSchemeVersion", None)
    for tag, element in list(dataset.items()):
        if element.VR == "SQ":
            for item in dataset[tag].value:
                clean_codes(item, options)


def is_standard_meaning(meaning: str) -> bool:
    return meaning.casefold() in _standard_meanings()


def _clean_code(code: Dataset, options: Options) -> None:
    scheme, value, meaning = (text(code, name) for name in ("CodingSchemeDesignator", "CodeValue", "CodeMeaning"))
    standard, is_personal = _standard_meaning(code), _is_personal(code, options)
    if is_personal or not (standard or (scheme in _FORMS and re.fullmatch(_FORMS[scheme], value))):
        scheme = value = standard = REMOVED
    is_harmless = scheme == _OWN_SCHEME or is_technical(meaning) or is_standard_meaning(meaning)
    if is_personal or not (meaning and is_harmless):
        # A site may have reworded even a standard code.
        meaning = (standard or value)[:64]
    code.add_new("CodingSchemeDesignator", "SH", scheme)
    code.add_new("CodeValue", "SH", value)
    code.add_new("CodeMeaning", "LO", meaning)


def _is_personal(code: Dataset, options: Options) -> bool:
    """Tell whether a code describes the person in a way that no option keeps, or that these options do not."""
    words = f"{text(code, 'CodeMeaning')} | {_standard_meaning(code)}"
    return bool(_PERSONAL.search(words) or (not options.patient_characteristics and _CHARACTERISTIC.search(words)))


def _blank_content_item(item: Dataset) -> None:
    """Empty a report's item but keep its place, since others may refer to their neighbours by position."""
    relationship, name = text(item, "RelationshipType"), Dataset()
    item.clear()
    name.CodeMeaning = REMOVED
    item.RelationshipType, item.ValueType, item.TextValue = relationship, "TEXT", REMOVED
    item.ConceptNameCodeSequence = [name]


def _standard_meaning(code: Dataset) -> str:
    """Give what the standard says that a code means, which is empty for a code that it does not know."""
    return _dictionary().get((text(code, "CodingSchemeDesignator"), text(code, "CodeValue")), "")


@cache
def _concepts() -> list[tuple[str, str, str]]:
    from pydicom.sr.codedict import CONCEPTS

    schemes: dict[str, Any] = CONCEPTS
    return [
        (scheme, value, meaning)
        for scheme, keywords in schemes.items()
        for codes in keywords.values()
        for value, (meaning, _) in codes.items()
    ]


@cache
def _dictionary() -> dict[tuple[str, str], str]:
    from pydicom.sr.coding import snomed_mapping

    # Of a code's synonyms, the shortest comes last and stays.
    ordered = sorted(_concepts(), key=lambda concept: -len(concept[2]))
    meanings = {(scheme, value): meaning for scheme, value, meaning in ordered}
    # Scanners still write SNOMED's older codes.
    older = {old: meanings.get(("SCT", new), "") for old, new in snomed_mapping["SRT"].items()}
    return meanings | {(scheme, old): meaning for old, meaning in older.items() for scheme in ("SRT", "SNM3")}


@cache
def _standard_meanings() -> frozenset[str]:
    return frozenset(meaning.casefold() for _, _, meaning in _concepts())
