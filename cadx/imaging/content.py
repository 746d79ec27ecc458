"""Tell whether two files show the same, however they are encoded and whatever an archive stamped on them."""

import hashlib
from collections.abc import Iterator

import numpy as np
from pydicom import Dataset
from pydicom.tag import BaseTag

from cadx.domain.errors import BadInputError
from cadx.imaging.dicom_file import DicomFile, malformed_as_error
from cadx.imaging.picture import Array

_LAYOUT = ("Rows", "Columns", "PhotometricInterpretation", "RedPaletteColorLookupTableData")
# What says where a picture was taken, what was written on it, or how it is measured.
_MEANINGFUL = (
    "AnatomicRegionSequence",
    "BodyPartExamined",
    "ImageComments",
    "ImageLaterality",
    "Laterality",
    "PatientOrientation",
    "PixelAspectRatio",
    "PixelSpacing",
    "PrimaryAnatomicStructureSequence",
    "SequenceOfUltrasoundRegions",
    "SeriesDescription",
    "ViewCodeSequence",
)
# The content of reports, documents and presentation states, and overlay planes.
_CONTENT = (range(0x0040A000, 0x0040A370), range(0x0040A371, 0x00880000), range(0x60000000, 0x60200000))
# Two decoders of one lossy stream differ by a few grey levels. A changed letter or caliper moves its patch by far more.
_PATCH, _DECODERS_DIFFER = 4, 6


def pixel_digest(file: DicomFile) -> str:
    """Digest the pixels as they are encoded."""
    digest = hashlib.sha256(repr([file.header.get(keyword) for keyword in _LAYOUT]).encode())
    # The offset table, which comes before any fragments, is optional.
    for part in file.parts[1:] or file.parts:
        for block in file.blocks(part):
            digest.update(block)
    return digest.hexdigest()


def picture_digest(file: DicomFile) -> str | None:
    """Digest the pixels as they are shown, which lossless compression leaves alone. None if they cannot be."""
    digest = hashlib.sha256()
    try:
        for frame in _frames(file):
            digest.update(repr(frame.shape).encode() + frame.tobytes())
    except BadInputError:
        return None
    return digest.hexdigest()


def look_alike(one: DicomFile, other: DicomFile) -> bool:
    """Tell whether two files have one picture. Under different syntaxes, a lossy one may be decoded a little apart."""
    if one.frames != other.frames:
        return False
    is_lossy = one.syntax != other.syntax and any(map(_is_lossy, (one, other)))
    try:
        for mine, theirs in zip(_frames(one), _frames(other), strict=True):
            if mine.shape != theirs.shape or not (np.array_equal(mine, theirs) or (is_lossy and _near(mine, theirs))):
                return False
    except BadInputError:
        return False
    return True


def _is_lossy(file: DicomFile) -> bool:
    return file.syntax.is_encapsulated and "Lossless" not in file.syntax.name


def _near(one: Array, other: Array) -> bool:
    import cv2

    # Brightness only: decoders spread subsampled colour each in their own way.
    apart = cv2.cvtColor(one, cv2.COLOR_RGB2GRAY).astype(np.float32) - cv2.cvtColor(other, cv2.COLOR_RGB2GRAY)
    return bool(np.abs(cv2.blur(apart, (_PATCH, _PATCH))).max() <= _DECODERS_DIFFER)


def _frames(file: DicomFile) -> Iterator[Array]:
    # Only now, since most retrieves compare no pictures.
    from cadx.imaging.dicom_picture import DicomPicture

    for _, frame in DicomPicture(file).stream():
        yield frame if frame.ndim == 3 else np.dstack([frame] * 3)


def meaning(header: Dataset) -> str:
    """Digest what a header adds to its pixels for a reader. The patient and the order are not part of that."""
    with malformed_as_error():
        chosen = [header[keyword].tag for keyword in _MEANINGFUL if keyword in header]
        chosen += [tag for tag in sorted(header.keys()) if any(int(tag) in tags for tags in _CONTENT)]
        return hashlib.sha256(repr(list(_values(header, chosen))).encode()).hexdigest()


def _values(dataset: Dataset, tags: list[BaseTag]) -> Iterator[object]:
    """Yield the public elements that are not empty, in a form that no transfer syntax or padding changes."""
    for element in (dataset[tag] for tag in tags if tag.element and not tag.is_private):
        if element.is_empty:
            continue
        if element.VR == "SQ":
            yield element.tag, [list(_values(item, sorted(item.keys()))) for item in element.value]
        elif isinstance(element.value, bytes):
            yield element.tag, element.value.rstrip(b"\0")
        else:
            values = element.value if element.VM > 1 else [element.value]
            yield element.tag, [float(one) if isinstance(one, int | float) else str(one).strip() for one in values]
