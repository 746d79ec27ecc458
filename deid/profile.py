"""What happens to each attribute: the standard's table, and our rule for those that it leaves out."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from pydicom.datadict import dictionary_has_tag, dictionary_VR, keyword_for_tag

from cadx.deid.word_lists import word_list

REMOVE, EMPTY, DUMMY, NEW_UID, SHIFT, KEEP = "XZDUSK"
TEXT = {"AE", "LO", "LT", "PN", "SH", "ST", "UC", "UR", "UT"}
_BINARY = {"OB", "OD", "OF", "OL", "OV", "OW", "UN", "OB or OW", "US or OW", "US or SS or OW"}

# The table lists what is known to identify, but anything else can too. Outside it, only what is listed stays.
_TECHNICAL_GROUPS = {0x0018, 0x0020, 0x0028, 0x0054, 0x2050, 0x5200}
EQUIPMENT = {"Manufacturer", "ManufacturerModelName", "SoftwareVersions"}
_TECHNICAL_TEXT = {
    *EQUIPMENT,
    "CodeMeaning",
    "CodeValue",
    "CodingSchemeDesignator",
    "CodingSchemeVersion",
    "ModalityLUTType",
    "RescaleType",
}
# The standard's option would also keep ethnic group, pregnancy, smoking and more.
_CHARACTERISTICS = {"PatientAge", "PatientSex", "PatientSize", "PatientWeight"}
# The dates and times of the exam and its report. Another, such as a code list's version, may be public knowledge, and
# would then give the shift away.
_MOMENTS = re.compile(
    r"(Study|Series|Acquisition|Content|InstanceCreation|PerformedProcedureStep(Start|End)|FrameAcquisition"
    r"|FrameReference|(Start|End)Acquisition|ContrastBolus(Start|Stop)|Observation|Verification)?(Date|Time|DateTime)"
)
# It is written anew.
_STALE = {"LongitudinalTemporalInformationModified"}
# Sequences that may be empty only in the few objects that require them.
_OPTIONAL_SEQUENCES = {"InstitutionCodeSequence", "OperatorIdentificationSequence", "ReferencedStudySequence"}


@dataclass(frozen=True)
class Options:
    """The standard's options on top of the Basic Profile."""

    modified_dates: bool = True
    patient_characteristics: bool = True
    # A structured report's free text is scrubbed and kept, for a person to review.
    free_text: bool = False
    # Without it the pixels pass as they are, and the output does not claim that identity is removed.
    pixels: bool = True


PLAIN = Options(modified_dates=False, patient_characteristics=False)


@cache
def table() -> dict[int, tuple[str, str]]:
    """Each tag's action, and the option that retains it."""
    lines = files("cadx.deid").joinpath("profile.tsv").read_text("ascii").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {
        int(group + element, 16): (action, option)
        for action, option, group, elements in rows
        for element in elements.split()
    }


@cache
def rule(tag: int, options: Options) -> tuple[str, str]:
    """The action for a tag, and the VR that the standard gives it."""
    group = tag >> 16
    if group % 2 or group < 8 or group >= 0x7FE0 or group >> 8 in (0x50, 0x60) or not tag & 0xFFFF:
        return REMOVE, "UN"
    if not dictionary_has_tag(tag):
        return REMOVE, "UN"
    vr, keyword = dictionary_VR(tag), keyword_for_tag(tag)
    if keyword in _STALE or keyword in _OPTIONAL_SEQUENCES:
        return REMOVE, vr
    if tag not in table():
        is_listed = group in _TECHNICAL_GROUPS or keyword in word_list("attributes")
        return _unlisted(keyword, vr, options) if is_listed else REMOVE, vr
    action, option = table()[tag]
    if keyword in _CHARACTERISTICS and options.patient_characteristics:
        return KEEP, vr
    if option == "dates" and options.modified_dates and _MOMENTS.fullmatch(keyword):
        return SHIFT, vr
    # Of a choice such as X/Z/D, the last is valid in every kind of object.
    choice = action.rstrip("*")[-1]
    return (NEW_UID if vr == "UI" and choice == DUMMY else choice), vr


def _unlisted(keyword: str, vr: str, options: Options) -> str:
    if vr in TEXT:
        return KEEP if keyword in _TECHNICAL_TEXT else DUMMY
    if vr in ("DA", "DT", "TM"):
        return SHIFT if options.modified_dates and _MOMENTS.fullmatch(keyword) else DUMMY
    if vr == "UI":
        return NEW_UID
    if vr in _BINARY:
        return KEEP if keyword.endswith(("LookupTableData", "LUTData")) else REMOVE
    return KEEP
