"""What the SR and the encapsulated PDF share: the original patient and study, and UIDs that never change."""

import re
from collections.abc import Iterable

from pydicom import Dataset, FileMetaDataset, uid
from pydicom.sr.coding import Code

from cadx import __version__
from cadx.domain.dates import dicom_date
from cadx.domain.report import Version
from cadx.domain.study import Study
from cadx.imaging.dicom_file import text
from cadx.reports.document import Document

REPORT_CODE = Code("111400", "DCM", "Breast Imaging Report")
_COPIED = ("PatientName", "PatientID", "AccessionNumber", "StudyID", "ReferringPhysicianName")
_COPIED_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription")
_ISSUERS = {
    "IssuerOfPatientIDQualifiersSequence": ("UniversalEntityID", "UniversalEntityIDType"),
    "IssuerOfAccessionNumberSequence": ("LocalNamespaceEntityID", "UniversalEntityID", "UniversalEntityIDType"),
}


def item(**attributes: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def coded(code: Code) -> list[Dataset]:
    entry = item(CodeValue=code.value, CodingSchemeDesignator=code.scheme_designator, CodeMeaning=code.meaning)
    if code.scheme_version:
        entry.CodingSchemeVersion = code.scheme_version
    return [entry]


def single_line(words: str, length: int = 64) -> str:
    """Cut text to one line that LO and PN allow. Validators count its length in bytes."""
    return re.sub(r"[\x00-\x1f\x7f\\]", " ", words).encode()[:length].decode(errors="ignore").strip()


def new_instance(document: Document, evidence: dict[int, Dataset], sop_class: uid.UID, series: int) -> Dataset:
    version = document.version
    signed = version.signed_at.astimezone()
    headers = list(evidence.values()) or [_header_of(document.study)]
    original = next((h for h in headers if text(h, "StudyInstanceUID") == document.study.uid), headers[0])
    dataset = item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=sop_class,
        StudyInstanceUID=text(original, "StudyInstanceUID") or document.study.uid,
        # A series for each version, so that an archive's list shows which is amended or withdrawn.
        SeriesDescription=("Demonstration: " if version.report.demonstration else "") + document.title,
        SeriesNumber=series + version.number,
        InstanceNumber=1,
        ContentDate=f"{signed:%Y%m%d}",
        ContentTime=f"{signed:%H%M%S}",
        Manufacturer="cadx",
        SoftwareVersions=__version__,
        ConceptNameCodeSequence=coded(REPORT_CODE),
        VerificationFlag="VERIFIED",
    )
    dataset.update(names_of(version, sop_class))
    _copy_identity(original, dataset)
    # The archive files a report by the ID that it knows. One that was corrected only here goes beside it.
    if (printed := document.study.patient.patient_id) and printed != dataset.PatientID:
        dataset.OtherPatientIDsSequence = [item(PatientID=printed, TypeOfPatientID="TEXT")]
    if institution := single_line(document.institution):
        dataset.InstitutionName = institution
    if len(document.versions) > 1:
        earlier = names_of(document.versions[-2], sop_class)
        dataset.PredecessorDocumentsSequence = references([earlier], dataset.StudyInstanceUID)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.FileMetaInformationGroupLength = 0
    dataset.file_meta.FileMetaInformationVersion = b"\0\1"
    dataset.file_meta.ImplementationClassUID = uid.PYDICOM_IMPLEMENTATION_UID
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.file_meta.MediaStorageSOPClassUID = sop_class
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.preamble = bytes(128)
    return dataset


def can_be_referenced(header: Dataset) -> bool:
    return all(text(header, keyword) for keyword in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID"))


def reference(header: Dataset) -> Dataset:
    return item(
        ReferencedSOPClassUID=text(header, "SOPClassUID"), ReferencedSOPInstanceUID=text(header, "SOPInstanceUID")
    )


def references(headers: Iterable[Dataset], study_uid: str) -> list[Dataset]:
    """List the instances in the hierarchical form: study, series, instance."""
    series: dict[str, list[Dataset]] = {}
    for header in headers:
        series.setdefault(text(header, "SeriesInstanceUID"), []).append(reference(header))
    listed = [item(SeriesInstanceUID=name, ReferencedSOPSequence=found) for name, found in series.items()]
    return [item(StudyInstanceUID=study_uid, ReferencedSeriesSequence=listed)]


def _header_of(study: Study) -> Dataset:
    """Make a header for a study with no images, as in the demo's history."""
    patient = study.patient
    return item(
        PatientName=patient.name,
        PatientID=patient.patient_id,
        IssuerOfPatientID=patient.issuer,
        PatientBirthDate=f"{patient.born:%Y%m%d}" if patient.born else "",
        PatientSex=patient.sex,
        StudyDate=f"{study.date:%Y%m%d}" if study.date else "",
        AccessionNumber=study.accession,
    )


def names_of(version: Version, sop_class: uid.UID) -> Dataset:
    """Give the UIDs of a version's SR or PDF."""
    return item(
        SOPClassUID=sop_class,
        SOPInstanceUID=uid.generate_uid(entropy_srcs=[version.document_key, sop_class, "instance"]),
        SeriesInstanceUID=uid.generate_uid(entropy_srcs=[version.document_key, sop_class, "series"]),
    )


def _copy_identity(original: Dataset, dataset: Dataset) -> None:
    """Copy the patient and the study from an original header.

    Names and numbers stay exactly as they were, since the archive matches on them. Dates and codes are tidied.
    """
    for keyword in (*_COPIED, *_COPIED_IF_PRESENT):
        if (value := text(original, keyword)) or keyword in _COPIED:
            setattr(dataset, keyword, value)
    for sequence, keywords in _ISSUERS.items():
        for issuer in (original.get(sequence) or [])[:1]:
            if values := {keyword: value for keyword in keywords if (value := text(issuer, keyword))}:
                setattr(dataset, sequence, [item(**values)])
    for keyword in ("PatientBirthDate", "StudyDate"):
        day = dicom_date(text(original, keyword))
        setattr(dataset, keyword, day.isoformat().replace("-", "") if day else "")
    time = text(original, "StudyTime").replace(":", "")
    dataset.StudyTime = time if re.fullmatch(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?", time) else ""
    sex = text(original, "PatientSex")[:1].upper()
    dataset.PatientSex = sex if sex in ("F", "M", "O") else ""
