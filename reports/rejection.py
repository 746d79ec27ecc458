"""A rejection note: IHE's way to ask an archive to stop showing objects that it was sent."""

from collections.abc import Sequence

from pydicom import Dataset, uid

from cadx.reports.document import Document
from cadx.reports.instance import coded, item, new_instance, reference, references
from cadx.reports.sr_codes import dcm
from cadx.reports.sr_items import CONTAINS

_TITLE = dcm("113037", "Rejected for Patient Safety Reasons")


def as_rejection_note(document: Document, report: Dataset, rejected: Sequence[Dataset]) -> Dataset:
    """Reject objects in the name of a version, under the same patient and study as its `report`."""
    dataset = new_instance(document, {0: report}, uid.KeyObjectSelectionDocumentStorage, series=9900)
    for keyword in ("VerificationFlag", "PredecessorDocumentsSequence"):
        dataset.pop(keyword, None)
    dataset.Modality, dataset.SeriesDescription = "KO", "Rejection note"
    dataset.ReferencedPerformedProcedureStepSequence = []
    dataset.CurrentRequestedProcedureEvidenceSequence = references(rejected, dataset.StudyInstanceUID)
    dataset.ValueType, dataset.ContinuityOfContent = "CONTAINER", "SEPARATE"
    dataset.ConceptNameCodeSequence = coded(_TITLE)
    dataset.ContentTemplateSequence = [item(MappingResource="DCMR", TemplateIdentifier="2010")]
    dataset.ContentSequence = [
        item(RelationshipType=CONTAINS, ValueType="COMPOSITE", ReferencedSOPSequence=[reference(one)])
        for one in rejected
    ]
    return dataset
