"""Search a cleaned header for the identifiers of its source, wherever someone may have typed them."""

from functools import cache
from typing import Any

from pydicom import DataElement, Dataset
from pydicom.datadict import keyword_for_tag

from cadx.deid.headers import REMOVED
from cadx.deid.identifiers import Identifiers
from cadx.deid.profile import TEXT
from cadx.imaging.dicom_file import text

# The standard's words in these are no leak, even for a patient who is called after one.
_STANDARD_WORDS = {
    "BodyPartExamined": "BREAST CHEST AXILLA",
    "CodeValue": "mm cm ml ms",
    "CodingSchemeDesignator": "DCM SCT SRT LN UCUM BI",
    "CompletionFlag": "COMPLETE PARTIAL",
    "ImageType": "ORIGINAL DERIVED PRIMARY SECONDARY BREAST",
    "Modality": "US OT SR MG MR CT",
    "PhotometricInterpretation": "MONOCHROME1 MONOCHROME2 PALETTE COLOR RGB YBR_FULL YBR_FULL_422",
    "RelationshipType": "CONTAINS HAS PROPERTIES OBS ACQ CONTEXT CONCEPT MOD INFERRED SELECTED FROM",
    "SpecificCharacterSet": "ISO_IR 192",
    "ValueType": "CONTAINER TEXT CODE NUM IMAGE DATE TIME",
    "VerificationFlag": "VERIFIED UNVERIFIED",
}
_SHORTEST_NUMBER = 5


def sweep(header: Dataset, known: Identifiers) -> None:
    """Replace each value that holds an identifier. Dates, UIDs and person names are ours by now."""
    for tag, element in list(header.items()):
        if element.VR == "SQ":
            for item in header[tag].value:
                sweep(item, known)
        elif element.VR in ("IS", "DS"):
            value = element.value.decode() if isinstance(element.value, bytes) else str(element.value)
            parts = (part.strip(" \0") for part in value.split("\\"))
            if any(len(part) >= _SHORTEST_NUMBER and part.isdigit() and known.found_in(part) for part in parts):
                header[tag] = DataElement(tag, element.VR, "0")
        elif element.VR in TEXT or element.VR == "CS":
            keyword = keyword_for_tag(tag)
            value = text(header, keyword)
            if known.found_in(value) and not _is_standard(keyword, value):
                header[tag] = DataElement(tag, element.VR, REMOVED)


def _is_standard(keyword: str, value: str) -> bool:
    if keyword == "CodeMeaning":
        return value.casefold() in _code_meanings()
    return set(value.replace("\\", " ").split()) <= set(_STANDARD_WORDS.get(keyword, "").split())


@cache
def _code_meanings() -> frozenset[str]:
    from pydicom.sr.codedict import CONCEPTS

    schemes: dict[str, Any] = CONCEPTS
    return frozenset(
        meaning.casefold() for scheme in schemes.values() for codes in scheme.values() for meaning, _ in codes.values()
    )
