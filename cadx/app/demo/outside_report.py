"""A report as another system leaves it in the archive: a verified Basic Text SR."""

from collections.abc import Mapping

from pydicom import Dataset, FileMetaDataset, uid

_HEADINGS = {"Findings": ("121070", "121071"), "Impression": ("121072", "121073")}
_COPIED = ("SpecificCharacterSet", "Patient", "IssuerOfPatientID", "Study", "AccessionNumber", "ReferringPhysician")


def outside_report(image: Dataset, sections: Mapping[str, str]) -> Dataset:
    """Report on the image's study. The sections are "Findings" and "Impression"."""
    report = Dataset({one.tag: one for one in image if one.keyword.startswith(_COPIED)})
    report.pop("PatientOrientation", None)
    report.file_meta = FileMetaDataset()
    report.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    report.SOPClassUID, report.Modality, report.Manufacturer = uid.BasicTextSRStorage, "SR", "cadx"
    report.SOPInstanceUID = uid.generate_uid(entropy_srcs=[image.StudyInstanceUID, "report"])
    report.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[image.StudyInstanceUID, "reports"])
    report.SeriesNumber, report.InstanceNumber = 99, 1
    report.ContentDate, report.ContentTime = image.StudyDate, "120000"
    report.ReferencedPerformedProcedureStepSequence, report.PerformedProcedureCodeSequence = [], []
    report.CompletionFlag, report.VerificationFlag = "COMPLETE", "VERIFIED"
    signer = Dataset()
    signer.VerifyingObserverName, signer.VerifyingOrganization = "Demo^Reader", "Simulated clinic"
    signer.VerificationDateTime, signer.VerifyingObserverIdentificationCodeSequence = f"{image.StudyDate}120000", []
    report.VerifyingObserverSequence = [signer]
    report.ValueType, report.ContinuityOfContent = "CONTAINER", "SEPARATE"
    report.ConceptNameCodeSequence = [_code("25061-3", "Ultrasound Report", "LN")]
    report.ContentSequence = [_section(heading, words) for heading, words in sections.items()]
    return report


def _section(heading: str, words: str) -> Dataset:
    section, sentence = Dataset(), Dataset()
    for item, code, kind in zip((section, sentence), _HEADINGS[heading], ("CONTAINER", "TEXT"), strict=True):
        item.RelationshipType, item.ValueType, item.ConceptNameCodeSequence = "CONTAINS", kind, [_code(code, heading)]
    sentence.TextValue = words
    section.ContinuityOfContent, section.ContentSequence = "SEPARATE", [sentence]
    return section


def _code(value: str, meaning: str, scheme: str = "DCM") -> Dataset:
    code = Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = value, scheme, meaning
    return code
