"""The copy of a signed report that is cleaned for research."""

import io

from pydicom import Dataset, dcmread

from cadx.app.reporting import fixed
from cadx.domain.study import folded
from cadx.imaging.dicom_file import DicomFile, read_dicom
from cadx.storage.records import reports
from cadx.storage.store import Store


def for_research(store: Store, study: int, institution: str) -> DicomFile:
    """Give the latest version's SR without who was told the result. No scrubbing could be trusted to find her."""
    versions = reports.state(store, study).versions
    dataset = dcmread(io.BytesIO(fixed.content(store, study, len(versions), "sr", institution)))
    if told := versions[-1].report.told:
        _leave_out(dataset, {folded(told.to), folded(f"Communication {dict(versions[-1].sections)['Communication']}")})
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return read_dicom(stream)


def _leave_out(item: Dataset, texts: set[str]) -> bool:
    """Take these texts out of an item's content, and tell whether anything of the item is left."""
    if item.get("ValueType") == "TEXT":
        return folded(item.TextValue) not in texts
    if item.get("ValueType") == "CONTAINER" and "ContentSequence" in item:
        item.ContentSequence = [child for child in item.ContentSequence if _leave_out(child, texts)]
        return bool(item.ContentSequence)
    return True
