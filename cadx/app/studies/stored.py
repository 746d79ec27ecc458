"""Open what the workspace holds. These check no right: the use case that calls them does."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from pydicom import Dataset, dcmread
from pydicom.uid import ExplicitVRLittleEndian

from cadx.deid import arrival
from cadx.domain.errors import NotFoundError
from cadx.domain.study import Image
from cadx.imaging.character_sets import in_character_set
from cadx.imaging.dicom_file import DicomFile, read_dicom
from cadx.imaging.joined import Span
from cadx.storage.records import images
from cadx.storage.store import Store

_NO_PIXELS = DicomFile(io.BytesIO(), Dataset(), ExplicitVRLittleEndian, 0, Span(0, 0), ())


@contextmanager
def stored_file(store: Store, image: Image) -> Iterator[DicomFile]:
    """Open the de-identified header with the unaltered pixels."""
    if image.file is None:
        raise NotFoundError("This image was dropped to save disk. Retrieve the study again to see it.")
    with store.vault.open(image.file) as stream:
        yield read_dicom(stream)


@contextmanager
def original_file(store: Store, image: Image) -> Iterator[DicomFile]:
    """Open the file as it arrived, with its identity."""
    with stored_file(store, image) as stored:
        file = read_dicom(arrival.original(stored, images.removed(store, image.id)))
        in_character_set(file.header, images.character_set(store, image.id))
        yield file


def original_header(store: Store, image: Image) -> Dataset:
    """Read the header as it arrived. It outlives a dropped file."""
    with store.database.read():
        removed, character_set = images.removed(store, image.id), images.character_set(store, image.id)
    return in_character_set(dcmread(arrival.original(_NO_PIXELS, removed), force=True), character_set)
