"""Say in the standard's own attributes what was done."""

from pydicom import Dataset

from cadx.deid.profile import Options

_BASIC = "113100", "Basic Application Confidentiality Profile"
_PIXELS = "113101", "Clean Pixel Data Option"
_CONTENT = "113104", "Clean Structured Content Option"
_DATES = "113107", "Retain Longitudinal Temporal Information Modified Dates Option"
_CHARACTERISTICS = "113108", "Retain Patient Characteristics Option"
# Type 2 in every object: present, if only empty. Old scanners leave them out.
_REQUIRED = (
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
    "SeriesNumber",
    "InstanceNumber",
    "Manufacturer",
)


def record_method(header: Dataset, options: Options, is_image: bool) -> None:
    applied = [_BASIC]
    if options.pixels or not is_image:
        applied.append(_PIXELS if is_image else _CONTENT)
    applied += [_DATES] * options.modified_dates + [_CHARACTERISTICS] * options.patient_characteristics
    header.DeidentificationMethodCodeSequence = [_code(*option) for option in applied]
    header.DeidentificationMethod = ["cadx", *(meaning for _, meaning in applied)]
    if options.free_text and not is_image:
        header.DeidentificationMethod.append("Free text scrubbed and kept")
    header.LongitudinalTemporalInformationModified = "MODIFIED" if options.modified_dates else "REMOVED"
    header.PatientIdentityRemoved = "NO" if is_image and not options.pixels else "YES"
    if is_image and options.pixels:
        header.BurnedInAnnotation = "NO"
    elif header.get("BurnedInAnnotation") == "NO":
        del header.BurnedInAnnotation
    for keyword in _REQUIRED:
        header.setdefault(keyword, None)


def _code(value: str, meaning: str) -> Dataset:
    item = Dataset()
    item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = value, "DCM", meaning
    return item
