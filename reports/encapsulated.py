"""A report's PDF as a DICOM object."""

from pydicom import Dataset, uid

from cadx.reports.document import Document
from cadx.reports.instance import can_be_referenced, new_instance, reference


def as_encapsulated_pdf(document: Document, pdf: bytes, evidence: dict[int, Dataset]) -> Dataset:
    dataset = new_instance(document, evidence, uid.EncapsulatedPDFStorage, series=9500)
    dataset.Modality, dataset.ConversionType, dataset.BurnedInAnnotation = "DOC", "WSD", "YES"
    dataset.AcquisitionDateTime = dataset.StudyDate and dataset.StudyDate + dataset.StudyTime
    dataset.DocumentTitle = dataset.SeriesDescription
    if sources := [reference(header) for header in evidence.values() if can_be_referenced(header)]:
        dataset.SourceInstanceSequence = sources
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    dataset.EncapsulatedDocumentLength = len(pdf)
    return dataset
