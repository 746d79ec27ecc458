"""Split an arriving file into a de-identified header and what was removed, and put the two together again."""

import io
import struct
import zlib
from dataclasses import dataclass
from typing import BinaryIO

from cadx.deid.headers import HeaderCleaner, file_head
from cadx.deid.profile import Options
from cadx.deid.pseudonyms import Pseudonyms
from cadx.domain.errors import BadInputError, WorkspaceError
from cadx.imaging.dicom_file import DicomFile, text
from cadx.imaging.identity import read_patient
from cadx.imaging.joined import Joined, Span

_OPTIONS = Options(patient_characteristics=False)
# The format's version, and how many of the bytes that follow came before the Pixel Data element.
_PREFIX, _VERSION = struct.Struct("<BQ"), 1


@dataclass(frozen=True)
class Split:
    # Followed by the original's Pixel Data element, this is a DICOM file. Its pixels may still show a name.
    head: bytes
    # Holds the identity: store it only encrypted.
    removed: bytes


class _Original(Joined):
    # pydicom asks a buffered stream for its name.
    name = ""


def split(file: DicomFile, pseudonyms: Pseudonyms) -> Split:
    try:
        alias = pseudonyms.patient(read_patient(file.header), text(file.header, "StudyInstanceUID"))
        clean = HeaderCleaner(pseudonyms, alias, _OPTIONS).clean(file.header)
        head = file_head(clean, file.syntax, *map(bool, file.header.original_encoding))
    except Exception as error:
        # The parser's own message may quote a value, so only its kind is told.
        raise BadInputError(f"The DICOM header holds a malformed value ({type(error).__name__}).") from None
    before, after = file.read(Span(0, file.element.start)), file.read(Span(file.element.end, file.size))
    return Split(head, zlib.compress(_PREFIX.pack(_VERSION, len(before)) + before + after, 1))


def original(stored: DicomFile, removed: bytes) -> BinaryIO:
    """The file as it arrived, bit for bit. It reads its pixels from `stored`, whose stream must stay open."""
    data = zlib.decompress(removed)
    version, length = _PREFIX.unpack_from(data)
    if version != _VERSION:
        raise WorkspaceError("This image was stored by a later release of cadx. Update cadx to open it.")
    rest, cut = io.BytesIO(data), _PREFIX.size + length
    pieces = [(rest, Span(_PREFIX.size, cut)), (stored.stream, stored.element), (rest, Span(cut, len(data)))]
    return io.BufferedReader(_Original(pieces))
