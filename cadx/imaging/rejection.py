"""Read a rejection note: a Key Object Selection document by which IHE's change management withdraws images."""

from pydicom import Dataset
from pydicom.uid import KeyObjectSelectionDocumentStorage

from cadx.imaging.dicom_file import malformed_as_error, text

NOTE_CLASS = KeyObjectSelectionDocumentStorage
# For quality, for patient safety, for a wrong worklist entry, and at the end of retention.
_TITLES = ("113001", "113037", "113038", "113039")


def rejected_uids(header: Dataset) -> set[str]:
    """List the SOP Instance UIDs that a document rejects. An ordinary selection of key images rejects none."""
    with malformed_as_error():
        titles = header.get("ConceptNameCodeSequence") or ()
        if not any(
            text(one, "CodeValue") in _TITLES and text(one, "CodingSchemeDesignator") == "DCM" for one in titles
        ):
            return set()
        evidence = header.get("CurrentRequestedProcedureEvidenceSequence") or ()
        holders = [series for study in evidence for series in study.get("ReferencedSeriesSequence") or ()]
        holders += header.get("ContentSequence") or ()
        references = [one for holder in holders for one in holder.get("ReferencedSOPSequence") or ()]
        return {text(one, "ReferencedSOPInstanceUID") for one in references} - {""}
