"""Go over a cleaned header once more, for names and numbers that someone typed where they do not belong."""

from pydicom import DataElement, Dataset
from pydicom.datadict import keyword_for_tag

from cadx.deid.codes import is_standard_meaning
from cadx.deid.free_text import names_someone
from cadx.deid.headers import REMOVED
from cadx.deid.identifiers import Identifiers
from cadx.deid.profile import EQUIPMENT, TEXT
from cadx.deid.word_lists import is_technical
from cadx.imaging.dicom_file import text

# By now these hold only the standard's words or ours, which are no leak even for a patient who is called after one.
_SETTLED = {"CodeValue", "CodingSchemeDesignator", "SpecificCharacterSet"}
_TERMS = {"ModalityLUTType", "RescaleType"}
_SHORTEST_NUMBER = 5


def sweep(header: Dataset, known: Identifiers) -> None:
    """Replace each code string that is no known term, and each value that holds an identifier.

    Dates, UIDs and person names are ours by now.
    """
    for tag, element in list(header.items()):
        if element.VR == "SQ":
            for item in header[tag].value:
                sweep(item, known)
        elif element.VR in ("IS", "DS"):
            value = element.value.decode() if isinstance(element.value, bytes) else str(element.value)
            parts = (part.strip(" \0") for part in value.split("\\"))
            if any(len(part) >= _SHORTEST_NUMBER and part.isdigit() and known.found_in(part) for part in parts):
                header[tag] = DataElement(tag, element.VR, "0")
        elif (element.VR in TEXT or element.VR == "CS") and (keyword := keyword_for_tag(tag)) not in _SETTLED:
            value = text(header, keyword)
            if element.VR == "CS" or keyword in _TERMS:
                terms = [term if is_technical(term) else REMOVED for term in value.split("\\")]
                if REMOVED in terms:
                    header[tag] = DataElement(tag, element.VR, terms)
            elif _identifies(keyword, value, known):
                header[tag] = DataElement(tag, element.VR, REMOVED)


def _identifies(keyword: str, value: str, known: Identifiers) -> bool:
    if known.found_in(value):
        return not (keyword == "CodeMeaning" and is_standard_meaning(value))
    return keyword in EQUIPMENT and names_someone(value)
