"""De-identify one object for release: refuse what cannot be cleaned, and write the rest anew."""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

from pydicom import Dataset, uid

from cadx.deid.burned_in import boxes_to_erase
from cadx.deid.codes import clean_codes
from cadx.deid.dates import keep_exam_dates
from cadx.deid.free_text import scrub
from cadx.deid.headers import HeaderCleaner, file_head
from cadx.deid.identifiers import Identifiers
from cadx.deid.last_pass import sweep
from cadx.deid.pixels import describe_pixels, erased
from cadx.deid.profile import Options
from cadx.deid.pseudonyms import Alias, Pseudonyms
from cadx.deid.record import record_method
from cadx.domain.errors import BadInputError, CadxError
from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.imaging.dicom_file import UNDEFINED, DicomFile, text
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.identity import read_patient
from cadx.imaging.picture import Array

# Photographs are not among them: a face is not text.
_IMAGES = re.compile(
    r"(Ultrasound|Secondary Capture|Mammography|Tomosynthesis|Radiography|CT|MR)\b.*Image Storage|Enhanced US Volume"
)
_REPORTS = re.compile(r"SR Storage|Key Object Selection")
_SCANNED = {"SD", "SI", "DRW"}


class Cleaning:
    """One object on its way out.

    `names` are people known to be involved whom its header may not name, and `related` are headers that may.
    """

    def __init__(
        self,
        file: DicomFile,
        pseudonyms: Pseudonyms,
        options: Options,
        alias: Alias | None = None,
        names: Sequence[str] = (),
        related: Sequence[Dataset] = (),
    ) -> None:
        _refuse_unknown(file)
        self._file, self._options = file, options
        # A report's scrubbed free text, for review.
        self.texts: list[str] = []
        with _failing_closed():
            self._known = Identifiers.of(file.header, names, related)
            alias = alias or pseudonyms.patient(read_patient(file.header), text(file.header, "StudyInstanceUID"))
            cleaner = HeaderCleaner(pseudonyms, alias, options, self._narrate if options.free_text else None)
            self.header = cleaner.clean(file.header)
            keep_exam_dates(self.header)
            clean_codes(self.header, options)
            sweep(self.header, self._known)
            self.picture = DicomPicture(file) if file.parts and options.pixels else None
            record_method(self.header, options, is_image=bool(file.parts))

    def _narrate(self, prose: str) -> str:
        self.texts.append(scrub(prose, self._known))
        return self.texts[-1]

    def find_text(self, progress: Progress) -> tuple[Box, ...]:
        with _failing_closed():
            return boxes_to_erase(self.picture, self._known, progress) if self.picture else ()

    def frame(self, index: int, boxes: Sequence[Box]) -> Array:
        """Return a cleaned frame as it is displayed."""
        assert self.picture
        return self.picture.displayed(erased(self.picture, index, boxes))

    def write(self, stream: BinaryIO, boxes: Sequence[Box], progress: Progress) -> None:
        stream.writelines(self.blocks(boxes, progress))

    def blocks(self, boxes: Sequence[Box], progress: Progress) -> Iterator[bytes]:
        """Yield the cleaned file: all that comes before the pixels, and then those."""
        with _failing_closed():
            if self.picture:
                yield from self._with_frames(self.picture, boxes, progress)
            elif self._file.parts:
                yield file_head(self.header, self._file.syntax, *map(bool, self.header.original_encoding))
                yield from self._file.unpadded_element()
            else:
                yield file_head(self.header, uid.ExplicitVRLittleEndian, implicit=False, little=True)

    def _with_frames(self, picture: DicomPicture, boxes: Sequence[Box], progress: Progress) -> Iterator[bytes]:
        """Yield the cleaned frames uncompressed, so nothing is lost twice and no JPEG or MPEG comment survives."""
        first = picture.stored(0)
        length = first.nbytes * picture.frames
        if length >= UNDEFINED - 1:
            raise BadInputError("The clip is past DICOM's limit of 4 GB once it is decompressed.")
        describe_pixels(self.header, picture, first)
        yield file_head(self.header, uid.ExplicitVRLittleEndian, implicit=False, little=True)
        vr = b"OB" if first.itemsize == 1 else b"OW"
        yield struct.pack("<HH2s2xI", 0x7FE0, 0x0010, vr, length + length % 2)
        for index in range(picture.frames):
            progress.check()
            frame = erased(picture, index, boxes)
            if (frame.shape, frame.dtype) != (first.shape, first.dtype):
                raise BadInputError("The frames differ in their colours or depth.")
            yield frame.astype(first.dtype.newbyteorder("<"), copy=False).tobytes()
        yield bytes(length % 2)


@contextmanager
def _failing_closed() -> Iterator[None]:
    try:
        yield
    except (CadxError, OSError):
        raise
    except Exception as error:
        # The parser's own message may quote a value, so only its kind is told.
        raise BadInputError(f"The object holds a malformed value ({type(error).__name__}).") from None


def _refuse_unknown(file: DicomFile) -> None:
    header = file.header
    kind = uid.UID(text(header, "SOPClassUID"))
    if "Encapsulated" in kind.name:
        raise BadInputError("This is an embedded document, such as a PDF, which cannot be cleaned.")
    if kind.name == kind or not (_IMAGES if file.parts else _REPORTS).search(kind.name):
        name = "an unknown class" if kind.name == kind else f"the class {kind.name}"
        raise BadInputError(f"An object of {name} cannot be cleaned.")
    if file.parts and file.layout.conflict:
        raise BadInputError(file.layout.conflict)
    if file.parts and (text(header, "Modality") == "DOC" or text(header, "ConversionType") in _SCANNED):
        raise BadInputError("This is a scanned document, whose handwriting cannot be cleaned.")
    if text(header, "RecognizableVisualFeatures") == "YES" or text(header, "Modality") == "XC":
        raise BadInputError("This is a photograph, or shows features by which the patient could be recognised.")
