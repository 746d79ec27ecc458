"""Keep a keyed checksum inside each written file, so that a later run can tell whether the file is still right.

It is the file meta's Private Information, so the folder needs no index and the data set gains nothing.
"""

import hashlib
import hmac
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from cadx.deid.headers import IMPLEMENTATION
from cadx.imaging.dicom_file import padded

# The file meta's length lies here, and counts the bytes that follow it.
_LENGTH_AT, _LENGTH = 140, struct.Struct("<I")
_META_AT = _LENGTH_AT + _LENGTH.size
_SIZE, _LONGEST_META = 32, 1024


def write_with_checksum(stream: BinaryIO, blocks: Iterator[bytes], key: bytes) -> bytes:
    """Write a DICOM file from its blocks, of which the first holds all of the file meta. Give the checksum."""
    head = next(blocks)
    end, creator = _META_AT + _LENGTH.unpack_from(head, _LENGTH_AT)[0], padded(IMPLEMENTATION, "UI")
    meta = head[_META_AT:end] + struct.pack("<HH2sH", 2, 0x100, b"UI", len(creator)) + creator
    meta += struct.pack("<HH2s2xI", 2, 0x102, b"OB", _SIZE)
    before = head[:_LENGTH_AT] + _LENGTH.pack(len(meta) + _SIZE) + meta
    stream.write(before + bytes(_SIZE) + head[end:])
    checksum = hmac.new(key, before + head[end:], "sha256")
    for block in blocks:
        stream.write(block)
        checksum.update(block)
    stream.seek(len(before))
    stream.write(checksum.digest())
    return checksum.digest()


def is_intact(path: Path, key: bytes) -> bool:
    """Tell whether the file is there, was written under this key, and has not changed by a bit."""
    try:
        with path.open("rb") as stream:
            start = stream.read(_META_AT)
            start += stream.read(min(int.from_bytes(start[_LENGTH_AT:], "little"), _LONGEST_META))
            checksum = hashlib.file_digest(stream, lambda: hmac.new(key, start[:-_SIZE], "sha256"))
    except OSError:
        return False
    return checksum.digest() == start[-_SIZE:]
