"""De-identify one object for release: refuse what cannot be cleaned, and write the rest anew."""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from pydicom import Dataset, uid

from cadx.deid.burned_in import boxes_to_erase
from cadx.deid.headers import HeaderCleaner, file_head
from cadx.deid.identifiers import Identifiers
from cadx.deid.last_pass import sweep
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
_IMAGES = re.compile(r"(Ultrasound|Secondary Capture|Mammography|Tomosynthesis|Radiography|CT|MR)\b.*Image Storage.*")
_REPORTS = re.compile(r"SR Storage|Key Object Selection")
_SCANNED = {"SD", "SI", "DRW"}
_LOSSY = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, *uid.MPEGTransferSyntaxes}


class Cleaning:
    """One object on its way out. `names` are people known to be involved whom its header may not name."""

    def __init__(
        self,
        file: DicomFile,
        pseudonyms: Pseudonyms,
        options: Options,
        alias: Alias | None = None,
        names: Sequence[str] = (),
    ) -> None:
        _refuse_unknown(file)
        self._file, self._options = file, options
        # A report's scrubbed free text, for review.
        self.texts: list[str] = []
        with _failing_closed():
            self._known = Identifiers.of(file.header, names)
            alias = alias or pseudonyms.patient(read_patient(file.header), text(file.header, "StudyInstanceUID"))
            cleaner = HeaderCleaner(pseudonyms, alias, options, self._narrate if options.free_text else None)
            self.header = cleaner.clean(file.header)
            sweep(self.header, self._known)
            self.picture = DicomPicture(file) if file.parts and options.pixels else None
            record_method(self.header, options, is_image=bool(file.parts))

    def _narrate(self, prose: str) -> str:
        self.texts.append(self._known.scrub(prose))
        return self.texts[-1]

    def find_text(self, progress: Progress) -> tuple[Box, ...]:
        with _failing_closed():
            return boxes_to_erase(self.picture, self._known, progress) if self.picture else ()

    def frame(self, index: int, boxes: Sequence[Box]) -> Array:
        """Return a cleaned frame as it is displayed."""
        assert self.picture
        return self.picture.displayed(_erased(self.picture, index, boxes))

    def write(self, stream: BinaryIO, boxes: Sequence[Box], progress: Progress) -> None:
        with _failing_closed():
            if self.picture:
                self._write_frames(self.picture, stream, boxes, progress)
            elif self._file.parts:
                stream.write(file_head(self.header, self._file.syntax, *map(bool, self.header.original_encoding)))
                stream.writelines(self._file.blocks(self._file.element))
            else:
                stream.write(file_head(self.header, uid.ExplicitVRLittleEndian, implicit=False, little=True))

    def _write_frames(self, picture: DicomPicture, stream: BinaryIO, boxes: Sequence[Box], progress: Progress) -> None:
        """Write the cleaned frames uncompressed, so nothing is lost twice and no JPEG or MPEG comment survives."""
        first = picture.stored(0)
        length = first.nbytes * picture.frames
        if length >= UNDEFINED - 1:
            raise BadInputError("The clip is past DICOM's limit of 4 GB once it is decompressed.")
        _describe_pixels(self.header, first, self._file.syntax)
        stream.write(file_head(self.header, uid.ExplicitVRLittleEndian, implicit=False, little=True))
        vr = b"OB" if first.itemsize == 1 else b"OW"
        stream.write(struct.pack("<HH2s2xI", 0x7FE0, 0x0010, vr, length + length % 2))
        for index in range(picture.frames):
            progress.check()
            stream.write(_erased(picture, index, boxes).astype(first.dtype.newbyteorder("<"), copy=False).tobytes())
        stream.write(bytes(length % 2))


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
    if file.parts and (text(header, "Modality") == "DOC" or text(header, "ConversionType") in _SCANNED):
        raise BadInputError("This is a scanned document, whose handwriting and barcodes cannot be cleaned.")
    if text(header, "RecognizableVisualFeatures") == "YES" or text(header, "Modality") == "XC":
        raise BadInputError("This is a photograph, or shows features by which the patient could be recognised.")


def _erased(picture: DicomPicture, index: int, boxes: Sequence[Box]) -> Array:
    frame = picture.stored(index).copy()
    if (frame.shape[1], frame.shape[0]) != (picture.width, picture.height):
        raise BadInputError("The frames are not of the size that the header states.")
    bits, signed = int(picture.header.BitsStored), frame.dtype.kind == "i"
    if picture.photometric == "PALETTE COLOR":
        black = int(picture.palette[: 2**bits].sum(axis=1).argmin())
    elif picture.photometric == "MONOCHROME1":
        black = 2 ** (bits - signed) - 1
    else:
        black = -(2 ** (bits - 1)) if signed else 0
    for box in boxes:
        frame[box.clipped(picture.width, picture.height).slices] = black
    return frame


def _describe_pixels(header: Dataset, frame: Array, source: uid.UID) -> None:
    if frame.ndim == 3:
        header.SamplesPerPixel, header.PhotometricInterpretation, header.PlanarConfiguration = 3, "RGB", 0
    header.BitsAllocated = 8 * frame.itemsize
    if source in _LOSSY:
        header.LossyImageCompression = "01"
    if not source.is_little_endian:
        for element in header.iterall():
            if element.VR == "OW" and element.value:
                element.value = np.frombuffer(element.value, np.uint16).byteswap().tobytes()
