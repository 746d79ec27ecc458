"""The copy of a signed report that is cleaned for research."""

import io

from pydicom import Dataset, dcmread

from cadx.app.reporting import fixed
from cadx.domain.study import folded
from cadx.imaging.dicom_file import DicomFile, read_dicom
from cadx.storage.records import reports
from cadx.storage.store import Store


def for_research(store: Store, study: int, institution: str) -> DicomFile:
    """Give the latest version's SR without who was told the result, whom no scrubbing could be trusted to find.

    The dates in its content go too, since cleaning would leave only dummies of them.
    """
    versions = reports.state(store, study).versions
    dataset = dcmread(io.BytesIO(fixed.content(store, study, len(versions), "sr", institution)))
    texts = set()
    if told := versions[-1].report.told:
        texts = {folded(told.to), folded(f"Communication {dict(versions[-1].sections)['Communication']}")}
    _leave_out(dataset, texts)
    # The release that it was signed with dates it too.
    del dataset.SoftwareVersions
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return read_dicom(stream)


def _leave_out(item: Dataset, texts: set[str]) -> bool:
    """Take these texts and all dates out of an item's content, and tell whether anything of the item is left."""
    kind = item.get("ValueType")
    if kind in ("DATE", "DATETIME", "TIME") or (kind == "TEXT" and folded(item.TextValue) in texts):
        return False
    if "ContentSequence" in item:
        item.ContentSequence = [child for child in item.ContentSequence if _leave_out(child, texts)]
        if not item.ContentSequence:
            del item.ContentSequence
            return bool(kind != "CONTAINER")
    return True
