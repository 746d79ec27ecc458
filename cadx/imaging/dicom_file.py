"""Read a DICOM file's header and find its pixels, without loading them."""

import io
import logging
import re
import struct
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, cast

from pydicom import DataElement, Dataset, dcmread
from pydicom.datadict import dictionary_has_tag, dictionary_VR, tag_for_keyword
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_dataset, read_sequence
from pydicom.uid import (
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)

from cadx.domain import limits
from cadx.domain.errors import BadInputError, CadxError
from cadx.imaging.bounded import Allowance, Bounded, DeflatedError, items_in
from cadx.imaging.codestreams import starts_frame
from cadx.imaging.file_kinds import START_BYTES, looks_like_dicom, why_not_dicom
from cadx.imaging.joined import Joined, Span
from cadx.imaging.pixel_data import Layout, PixelFormat, layout_of
from cadx.imaging.syntaxes import NATIVE

# pydicom warns about untidy values by quoting them, and a value can be a name.
logging.getLogger("pydicom").disabled = True
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")

UNDEFINED = 0xFFFFFFFF
_BLOCK = 2**20
_STRINGS = {"CS", "DA", "DS", "IS", "LO", "SH", "TM", "UI"}
_PLAIN = re.compile(rb"[\w .+-]*\0?")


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
    # Which of the fragments after the offset table begin a frame.
    frame_starts: tuple[int, ...] = ()

    def read(self, span: Span) -> bytes:
        self.stream.seek(span.start)
        return self.stream.read(len(span))

    def blocks(self, span: Span) -> Iterator[bytes]:
        for start in range(span.start, span.end, _BLOCK):
            yield self.read(Span(start, min(start + _BLOCK, span.end)))

    def unpadded_element(self) -> Iterator[bytes]:
        """Yield the Pixel Data element, less what follows an uncompressed image's last frame. That may be anything."""
        if not self.layout.padding:
            yield from self.blocks(self.element)
            return
        (data,) = self.parts
        length = len(data) - self.layout.padding
        yield self.read(Span(self.element.start, data.start - 4))
        yield length.to_bytes(4, "little" if self.syntax.is_little_endian else "big")
        yield from self.blocks(Span(data.start, data.start + length))

    @cached_property
    def stated(self) -> PixelFormat:
        names = ("Columns", "Rows", "SamplesPerPixel", "BitsAllocated", "NumberOfFrames", "PlanarConfiguration")
        width, height, samples, bits, frames, planar = (int(number(self.header, name) or 0) for name in names)
        photometric = text(self.header, "PhotometricInterpretation")
        return PixelFormat(width, height, samples, bits, max(1, frames), photometric, planar == 1)

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self, self.stated)

    @property
    def frames(self) -> int:
        """How many frames the pixel data holds, whatever the header says."""
        return self.layout.frames if self.parts else 0


def text(header: Dataset, keyword: str) -> str:
    """Return an attribute as trimmed text, which is empty if it is absent or binary."""
    element = header.get_item(tag_for_keyword(keyword) or 0, keep_deferred=True)
    if element is None:
        return ""
    # Most values are one plain word, and pydicom's decoding of them would take a quarter of a retrieve's time.
    if isinstance(element, RawDataElement) and element.VR in _STRINGS and _PLAIN.fullmatch(element.value or b""):
        return (element.value or b"").decode().strip(" \0")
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


def functional_group(header: Dataset, keyword: str) -> Dataset | None:
    """Give an enhanced image's group of attributes: the shared one, or else the first frame's."""
    for sequence in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for groups in (header.get(sequence) or [])[:1]:
            if items := groups.get(keyword):
                return cast(Dataset, items[0])
    return None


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
    if not looks_like_dicom(start := stream.read(START_BYTES)):
        raise BadInputError(why_not_dicom(start))
    if start.startswith(b"DICM") and start[128:] != b"DICM":
        preamble = io.BytesIO(bytes(128)), Span(0, 128)
        return read_dicom(io.BufferedReader(Joined([preamble, (stream, Span(0, size))])))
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
        if isinstance(error.__context__, BadInputError):
            # pydicom puts an error of its own in place of one that a stream raises between two items.
            raise error.__context__ from None
        # The parser's own message may quote a value, so only its kind is told.
        raise BadInputError(f"The DICOM header is malformed or truncated ({type(error).__name__}).") from None


def _parse(stream: BinaryIO, size: int) -> DicomFile:
    stream.seek(0)
    allowance = Allowance()
    bounded: Any = Bounded(stream, allowance)
    try:
        header = dcmread(bounded, stop_before_pixels=True, force=True)
    except DeflatedError:
        return read_dicom(_inflated(stream))
    implicit, little = _true_encoding(header)
    syntax = UID(header.file_meta.get("TransferSyntaxUID") or ImplicitVRLittleEndian)
    if syntax in NATIVE:
        explicit = ExplicitVRLittleEndian if little else ExplicitVRBigEndian
        syntax = ImplicitVRLittleEndian if implicit else explicit
    start = stream.tell()
    parts, frame_starts = _pixel_parts(stream, size, implicit, "<" if little else ">") if start < size else ((), ())
    end = stream.tell()
    if size - end >= 8:
        header.update(read_dataset(bounded, implicit, little))
    _check_structure(header, allowance, 0)
    file = DicomFile(stream, header, syntax, size, Span(start, end), parts, frame_starts)
    _check_pixels(file)
    return file


def _true_encoding(header: Dataset) -> tuple[bool, bool]:
    """Tell whether a header is implicit, and little endian, by how it was read. The file meta can say otherwise."""
    implicit, little = map(bool, header.original_encoding)
    read = (one for one in header.values() if isinstance(one, RawDataElement) and one.tag.group)
    if (first := next(read, None)) and first.is_implicit_VR != implicit:
        implicit = first.is_implicit_VR
        header.set_original_encoding(implicit, little, header.original_character_set)
    return implicit, little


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


def _pixel_parts(stream: BinaryIO, size: int, implicit: bool, order: str) -> tuple[tuple[Span, ...], tuple[int, ...]]:
    """Find the value or the fragments of Pixel Data, and which of the fragments begin a frame."""

    def take(layout: str) -> tuple[int, ...]:
        data = stream.read(struct.calcsize(order + layout))
        if len(data) < struct.calcsize(order + layout):
            raise BadInputError("The file is truncated: its pixel data is cut short.")
        return struct.unpack(order + layout, data)

    def skip(start: int, length: int) -> Span:
        if start + length > size:
            raise BadInputError("The file is truncated: its pixel data is cut short.")
        return Span(start, stream.seek(start + length))

    group, element, length = take("HHI" if implicit else "HH4xI")
    if (group, element) != (0x7FE0, 0x0010):
        raise BadInputError("The file is malformed, or holds floating-point pixels.")
    if length != UNDEFINED:
        return (skip(stream.tell(), length),), ()
    parts: list[Span] = []
    frame_starts = []
    while (item := take("HHI"))[:2] == (0xFFFE, 0xE000):
        start = stream.tell()
        if parts and starts_frame(stream.read(min(4, item[2]))):
            frame_starts.append(len(parts) - 1)
        parts.append(skip(start, item[2]))
        if len(parts) > 20 * limits.FRAMES:
            raise BadInputError("The pixel data has too many fragments.")
    if item[:2] != (0xFFFE, 0xE0DD) or len(parts) < 2:
        raise BadInputError("The compressed pixel data is malformed.")
    return tuple(parts), tuple(frame_starts)


def is_sequence(header: Dataset, tag: int) -> bool:
    """Tell whether an element is a sequence, without decoding it. A public one can arrive as UN, or with no VR."""
    vr = header.get_item(tag, keep_deferred=True).VR
    return vr == "SQ" or (vr in (None, "UN") and dictionary_has_tag(tag) and dictionary_VR(tag) == "SQ")


def _check_structure(header: Dataset, allowance: Allowance, depth: int) -> None:
    if depth > limits.NESTING:
        raise _too_deep()
    for tag, element in list(header.items()):
        if tag.group == 0xFFFE:
            raise BadInputError("The DICOM header is malformed: it has a stray item tag.")
        if tag.is_private:
            allowance.take(_unparsed_items(element), 0)
        elif is_sequence(header, tag):
            for item in _items(header, element, allowance):
                _check_structure(item, allowance, depth + 1)


def _items(header: Dataset, sequence: DataElement | RawDataElement, allowance: Allowance) -> Iterable[Dataset]:
    """Parse a sequence of stated length. pydicom would do that when it is first used, and with no limit."""
    if isinstance(sequence, RawDataElement) and sequence.value:
        # With room for the parser to look ahead.
        value: Any = Bounded(io.BytesIO(sequence.value + bytes(6)), allowance)
        encoding = sequence.is_implicit_VR, sequence.is_little_endian
        items = read_sequence(value, *encoding, len(sequence.value), header.original_character_set)
        header[sequence.tag] = DataElement(sequence.tag, "SQ", items, already_converted=True)
    return cast(Iterable[Dataset], header[sequence.tag].value)


def _unparsed_items(element: DataElement | RawDataElement) -> int:
    """Count the items still packed in a private element. It may be malformed, so it is not parsed here."""
    if isinstance(element.value, bytes):
        return items_in(element.value) if element.VR in ("SQ", "UN", None) else 0
    items = element.value if element.VR == "SQ" and element.value else ()
    return sum(_unparsed_items(inner) for item in items for inner in item.values())


def _too_deep() -> BadInputError:
    return BadInputError(f"The header nests sequences deeper than the limit of {limits.NESTING}.")


def _check_pixels(file: DicomFile) -> None:
    stated = file.stated
    if not file.parts:
        kind = UID(text(file.header, "SOPClassUID") or text(file.header.file_meta, "MediaStorageSOPClassUID"))
        if stated.height or "Image Storage" in kind.name:
            raise BadInputError("The file is truncated: the image has no pixel data.")
        return
    if not (stated.height and stated.width and stated.samples and stated.bits):
        raise BadInputError("The image does not state its size or pixel format.")
    if stated.height * stated.width > limits.FRAME_PIXELS:
        raise BadInputError(
            f"A frame of {stated.width}×{stated.height} is past the limit of {limits.FRAME_PIXELS // 10**6} megapixels."
        )
    if stated.frames > limits.FRAMES:
        raise BadInputError(f"{stated.frames} frames are past the limit of {limits.FRAMES}.")
    if len(file.parts) == 1 and len(file.parts[0]) < stated.frame_bytes() * stated.frames:
        raise BadInputError("The file is truncated: it holds fewer pixels than its header states.")
