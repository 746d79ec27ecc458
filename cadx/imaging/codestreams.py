"""Read what a JPEG, JPEG-LS or JPEG 2000 frame says of itself, without decoding it."""

import re
import struct
from dataclasses import dataclass
from enum import Enum

_START_OF_IMAGE = b"\xff\xd8"
_JPEG_2000 = b"\xff\x4f\xff\x51"
_JP2_BOX = b"\0\0\0\x0cjP"
# The last is the count of segments that opens an RLE frame.
_FRAME_START = re.compile(rb"\xff\xd8\xff|\xff\x4f\xff\x51|\0\0\0\x0c|[\x01-\x06]\0\0\0")
_JOINT = re.compile(rb"\xff\xd9[\0\xff]?(\xff\xd8\xff[\xc0-\xfe]|\xff\x4f\xff\x51)")
_JFIF_MARKER, _ADOBE_MARKER = 0xE0, 0xEE


class Coding(Enum):
    JPEG = "JPEG"
    LOSSLESS_JPEG = "lossless JPEG"
    JPEG_LS = "JPEG-LS"
    JPEG_2000 = "JPEG 2000"


_FRAME_MARKERS = {
    **dict.fromkeys((0xC0, 0xC1, 0xC2, 0xC9, 0xCA), Coding.JPEG),
    0xC3: Coding.LOSSLESS_JPEG,
    0xF7: Coding.JPEG_LS,
}


@dataclass(frozen=True)
class Codestream:
    coding: Coding
    width: int
    height: int
    samples: int
    precision: int
    # "RGB" or "YBR_FULL", where its markers or its sampling tell.
    colours: str | None = None


def starts_frame(start: bytes) -> bool:
    """Tell by a fragment's first four bytes whether a frame begins there."""
    return _FRAME_START.match(start) is not None


def holds_several_frames(data: bytes) -> bool:
    return _JOINT.search(data) is not None


def read_codestream(data: bytes) -> Codestream | None:
    """Describe a frame from its first bytes, or give None if they hold no whole description."""
    try:
        if data.startswith(_START_OF_IMAGE):
            return _jpeg(data)
        if data.startswith((_JPEG_2000, _JP2_BOX)):
            size = struct.unpack_from(">4I16xHB", data, data.index(_JPEG_2000) + 8)
            right, bottom, left, top, samples, depth = size
            return Codestream(Coding.JPEG_2000, right - left, bottom - top, samples, (depth & 0x7F) + 1)
    except (struct.error, ValueError, IndexError):
        pass
    return None


def _jpeg(data: bytes) -> Codestream:
    colours, position = None, len(_START_OF_IMAGE)
    while True:
        position = data.index(b"\xff", position)
        marker, length = struct.unpack_from(">xBH", data, position)
        if marker == 0xFF:
            position += 1
            continue
        segment = data[position + 4 : position + 2 + length]
        if marker in _FRAME_MARKERS:
            break
        if marker == _JFIF_MARKER and segment.startswith(b"JFIF"):
            colours = colours or "YBR_FULL"
        elif marker == _ADOBE_MARKER and segment.startswith(b"Adobe"):
            colours = "YBR_FULL" if segment[11] else "RGB"
        position += 2 + length
    precision, height, width, samples = struct.unpack_from(">BHHB", segment)
    if segment[6::3].upper() == b"RGB":
        colours = "RGB"
    elif len(set(segment[7::3])) > 1:
        # Only chroma is ever subsampled.
        colours = "YBR_FULL"
    return Codestream(_FRAME_MARKERS[marker], width, height, samples, precision, colours)
