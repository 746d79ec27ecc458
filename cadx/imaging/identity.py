"""Whose image this is, by its header."""

import re

from pydicom import Dataset

from cadx.domain.dates import dicom_date
from cadx.domain.lesion import Side
from cadx.domain.study import Patient, StudyHeader
from cadx.imaging.dicom_file import number, text


def read_patient(header: Dataset) -> Patient:
    qualifiers = header.get("IssuerOfPatientIDQualifiersSequence")
    return Patient(
        patient_id=text(header, "PatientID"),
        name=text(header, "PatientName"),
        issuer=text(header, "IssuerOfPatientID") or (text(qualifiers[0], "UniversalEntityID") if qualifiers else ""),
        born=dicom_date(text(header, "PatientBirthDate")),
        sex=text(header, "PatientSex"),
    )


def read_study(header: Dataset) -> StudyHeader:
    """Read a study's header from an instance, or from an answer to C-FIND."""
    expected = number(header, "NumberOfStudyRelatedInstances")
    return StudyHeader(
        uid=text(header, "StudyInstanceUID"),
        patient=read_patient(header),
        date=dicom_date(text(header, "StudyDate")),
        time=text(header, "StudyTime").replace(":", "")[:6],
        accession=text(header, "AccessionNumber"),
        description=text(header, "StudyDescription"),
        modalities=tuple(filter(None, text(header, "ModalitiesInStudy").split("\\"))),
        expected=int(expected) if expected else None,
    )


def read_side(header: Dataset) -> Side | None:
    return {"R": Side.RIGHT, "L": Side.LEFT}.get(text(header, "ImageLaterality") or text(header, "Laterality"))


def read_scanner(header: Dataset) -> str:
    return re.sub(r"\s+", " ", f"{text(header, 'Manufacturer')} {text(header, 'ManufacturerModelName')}").strip()
