"""Read a DICOM file's header and find its pixels, without loading them."""

import io
import logging
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

from pydicom import Dataset, dcmread
from pydicom.datadict import dictionary_has_tag, dictionary_VR
from pydicom.filereader import read_dataset
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from cadx.domain import limits
from cadx.domain.errors import BadInputError, CadxError
from cadx.imaging.joined import Span

# pydicom warns about untidy values by quoting them, and a value can be a name.
logging.getLogger("pydicom").disabled = True
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")

UNDEFINED = 0xFFFFFFFF
_BLOCK = 2**20


@dataclass(frozen=True)
class DicomFile:
    """A DICOM file's header, and where its pixels lie. The stream stays the caller's, and must stay open."""

    stream: BinaryIO
    # Every attribute but Pixel Data, those that follow it included.
    header: Dataset
    syntax: UID
    size: int
    # The whole Pixel Data element, then its value or its fragments, of which the first is the offset table.
    element: Span
    parts: tuple[Span, ...]

    def read(self, span: Span) -> bytes:
        self.stream.seek(span.start)
        return self.stream.read(len(span))

    def blocks(self, span: Span) -> Iterator[bytes]:
        for start in range(span.start, span.end, _BLOCK):
            yield self.read(Span(start, min(start + _BLOCK, span.end)))

    @property
    def frames(self) -> int:
        return max(1, int(number(self.header, "NumberOfFrames") or 1)) if self.parts else 0


def text(header: Dataset, keyword: str) -> str:
    """Return an attribute as trimmed text, which is empty if it is absent or binary."""
    with malformed_as_error():
        value = header.get(keyword)
    if value is None or isinstance(value, bytes):
        return ""
    # A backslash in a name or description reads as several values.
    parts = value if hasattr(value, "append") else [value]
    return "\\".join(map(str, parts)).replace("\0", "").strip()


def number(header: Dataset, keyword: str) -> float | None:
    try:
        value = float(text(header, keyword).split("\\")[0])
    except (ValueError, TypeError, OverflowError):
        return None
    return value if abs(value) < 1e15 else None


def looks_like_dicom(start: bytes) -> bool:
    """Tell DICOM by a file's first 132 bytes. Old scanners write a bare data set, which begins with group 0008."""
    return start[128:132] == b"DICM" or (start[:2] == b"\x08\x00" and start[3:4] == b"\x00")


def file_start(meta: dict[int, str]) -> bytes:
    """An empty preamble, and the file meta information from its UIDs and names, by element number."""
    group = struct.pack("<HH2s2xI2s", 2, 1, b"OB", 2, b"\0\1")
    for element, value in meta.items():
        vr = dictionary_VR(0x20000 + element)
        content = padded(value, vr)
        group += struct.pack("<HH2sH", 2, element, vr.encode(), len(content)) + content
    return bytes(128) + b"DICM" + struct.pack("<HH2sHI", 2, 0, b"UL", 4, len(group)) + group


def padded(value: str, vr: str) -> bytes:
    content = value.encode(errors="replace")
    return content + (b"\0" if vr == "UI" else b" ") * (len(content) % 2)


def read_dicom(stream: BinaryIO) -> DicomFile:
    size = stream.seek(0, io.SEEK_END)
    if size > limits.FILE_BYTES:
        raise BadInputError(f"The file is larger than the limit of {limits.FILE_BYTES >> 30} GB.")
    stream.seek(0)
    if not looks_like_dicom(stream.read(132)):
        raise BadInputError("This is not a DICOM file." if size else "The file is empty.")
    with malformed_as_error():
        return _parse(stream, size)


@contextmanager
def malformed_as_error() -> Iterator[None]:
    """Turn any failure of the parser into a BadInputError.

    pydicom decodes a value when it is first used, and can fail in any way.
    """
    try:
        yield
    except CadxError:
        raise
    except RecursionError:
        raise _too_deep() from None
    except Exception as error:
        # The parser's own message may quote a value, so only its kind is told.
        raise BadInputError(f"The DICOM header is malformed or truncated ({type(error).__name__}).") from None


class _Bounded:
    """Stops the parser from believing a length that the file, or any sane header, cannot hold."""

    def __init__(self, stream: BinaryIO, size: int) -> None:
        self.seek, self.tell, self._read, self._size = stream.seek, stream.tell, stream.read, size
        self._left = limits.HEADER_BYTES

    def read(self, count: int = -1) -> bytes:
        if count < 0:
            raise _DeflatedError
        self._left -= count
        if self._left < 0:
            raise BadInputError(f"The DICOM header claims more than the limit of {limits.HEADER_BYTES >> 20} MB.")
        data = self._read(count)
        # The parser looks ahead by at most a preamble, or by one block in search of a delimiter.
        if len(data) < count and count not in (6, 8, 128, 8192):
            raise BadInputError("The file is truncated: it ends inside its header.")
        return data


class _DeflatedError(Exception):
    """pydicom asked for the whole rest of the file, which it does only to inflate it."""


def _parse(stream: BinaryIO, size: int) -> DicomFile:
    stream.seek(0)
    bounded: Any = _Bounded(stream, size)
    try:
        header = dcmread(bounded, stop_before_pixels=True, force=True)
    except _DeflatedError:
        return read_dicom(_inflated(stream))
    implicit, little = (bool(flag) for flag in header.original_encoding)
    syntax = UID(
        header.file_meta.get("TransferSyntaxUID") or (ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian)
    )
    start = stream.tell()
    parts = _pixel_parts(stream, size, implicit, "<" if little else ">") if start < size else ()
    end = stream.tell()
    if size - end >= 8:
        header.update(read_dataset(bounded, implicit, little))
    _check_structure(header, 0)
    file = DicomFile(stream, header, syntax, size, Span(start, end), parts)
    _check_pixels(file)
    return file


def _inflated(stream: BinaryIO) -> BinaryIO:
    position = stream.tell()
    stream.seek(0)
    head = stream.read(position)
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    body = inflater.decompress(stream.read(), limits.HEADER_BYTES)
    if not inflater.eof:
        raise BadInputError(f"The deflated file is truncated, or expands past {limits.HEADER_BYTES >> 20} MB.")
    deflated = DeflatedExplicitVRLittleEndian.encode()
    return io.BytesIO(head.replace(deflated, ExplicitVRLittleEndian.encode().ljust(len(deflated), b"\0")) + body)


def _pixel_parts(stream: BinaryIO, size: int, implicit: bool, order: str) -> tuple[Span, ...]:
    def take(layout: str) -> tuple[int, ...]:
        data = stream.read(struct.calcsize(order + layout))
        if len(data) < struct.calcsize(order + layout):
            raise BadInputError("The file is truncated: its pixel data is cut short.")
        return struct.unpack(order + layout, data)

    def skip(length: int) -> Span:
        start = stream.tell()
        if start + length > size:
            raise BadInputError("The file is truncated: its pixel data is cut short.")
        return Span(start, stream.seek(start + length))

    group, element, length = take("HHI" if implicit else "HH4xI")
    if (group, element) != (0x7FE0, 0x0010):
        raise BadInputError("The file is malformed, or holds floating-point pixels.")
    if length != UNDEFINED:
        return (skip(length),)
    parts: list[Span] = []
    while (item := take("HHI"))[:2] == (0xFFFE, 0xE000):
        parts.append(skip(item[2]))
        if len(parts) > 20 * limits.FRAMES:
            raise BadInputError("The pixel data has too many fragments.")
    if item[:2] != (0xFFFE, 0xE0DD) or len(parts) < 2:
        raise BadInputError("The compressed pixel data is malformed.")
    return tuple(parts)


def is_sequence(header: Dataset, tag: int) -> bool:
    """Tell whether an element is a sequence, without decoding it. A public one can arrive as UN, or with no VR."""
    vr = header.get_item(tag, keep_deferred=True).VR
    return vr == "SQ" or (vr in (None, "UN") and dictionary_has_tag(tag) and dictionary_VR(tag) == "SQ")


def _check_structure(header: Dataset, depth: int) -> None:
    if depth > limits.NESTING:
        raise _too_deep()
    for tag in list(header.keys()):
        if tag.group == 0xFFFE:
            raise BadInputError("The DICOM header is malformed: it has a stray item tag.")
        if not tag.is_private and is_sequence(header, tag):
            for item in header[tag].value:
                _check_structure(item, depth + 1)


def _too_deep() -> BadInputError:
    return BadInputError(f"The header nests sequences deeper than the limit of {limits.NESTING}.")


def _check_pixels(file: DicomFile) -> None:
    rows, columns, samples, bits = (
        int(number(file.header, name) or 0) for name in ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated")
    )
    if not file.parts:
        if (
            rows
            or "Image Storage"
            in UID(text(file.header, "SOPClassUID") or text(file.header.file_meta, "MediaStorageSOPClassUID")).name
        ):
            raise BadInputError("The file is truncated: the image has no pixel data.")
        return
    if not (rows and columns and samples and bits):
        raise BadInputError("The image does not state its size or pixel format.")
    if rows * columns > limits.FRAME_PIXELS:
        raise BadInputError(
            f"A frame of {columns}×{rows} is past the limit of {limits.FRAME_PIXELS // 10**6} megapixels."
        )
    if file.frames > limits.FRAMES:
        raise BadInputError(f"{file.frames} frames are past the limit of {limits.FRAMES}.")
    samples = 2 if text(file.header, "PhotometricInterpretation") == "YBR_FULL_422" else samples
    if len(file.parts) == 1 and len(file.parts[0]) < rows * columns * samples * bits * file.frames // 8:
        raise BadInputError("The file is truncated: it holds fewer pixels than its header states.")
