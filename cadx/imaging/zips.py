"""Read the files of a zip where it lies. Nothing is unpacked under a name that the zip chose."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.imaging.file_kinds import START_BYTES, is_zip, looks_like_dicom
from cadx.imaging.spool import Spool

MOST_FILES = 200_000
MOST_BYTES = 500 * 2**30
# Scans pack to a tenth of their size at best. A small zip may hold blank test images, which pack further.
_MOST_RATIO, _FREE_BYTES = 200, 2**30


def may_hold_dicom(stream: BinaryIO) -> bool:
    """Tell a zip of images from a letter or a disc's viewer, which are zips too. A damaged one may be either."""
    try:
        with zipfile.ZipFile(stream) as packed:
            listed = packed.infolist()
            return len(listed) > MOST_FILES or any(_may_be_dicom(packed, member) for member in listed)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        return True


def _may_be_dicom(packed: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    if _why_closed(member) or member.filename.lower().endswith(".zip"):
        return True
    with packed.open(member) as stream:
        return looks_like_dicom(stream.read(START_BYTES))


def members(path: Path) -> Iterator[tuple[Path, Callable[[], BinaryIO]]]:
    """Yield each file's path, as if the zip were a folder, and how to open it."""
    try:
        packed = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise BadInputError("The zip is damaged or cut short. Copy it again.") from None
    listed = [member for member in packed.infolist() if not member.is_dir()]
    size = sum(member.file_size for member in listed)
    if len(listed) > MOST_FILES or size > MOST_BYTES:
        raise BadInputError(f"The zip is past the limit of {MOST_FILES:,} files or {MOST_BYTES >> 30} GB.")
    if size > max(_FREE_BYTES, _MOST_RATIO * path.stat().st_size):
        raise BadInputError(f"The zip expands past the limit of {_MOST_RATIO} times its size.")
    for member in sorted(listed, key=lambda member: member.filename):
        parts = [part for part in member.filename.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        yield Path(f"{path}/{'/'.join(parts)}"), partial(_unpacked, packed, member)


def _why_closed(member: zipfile.ZipInfo) -> str | None:
    if member.flag_bits & 1:
        return "The zip has a password. Unpack it first."
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "The zip uses another compression than Deflate. Unpack it first."
    if member.file_size > limits.FILE_BYTES:
        return f"The file is larger than the limit of {limits.FILE_BYTES >> 30} GB."
    return None


def _unpacked(packed: zipfile.ZipFile, member: zipfile.ZipInfo) -> BinaryIO:
    if cause := _why_closed(member):
        raise BadInputError(cause)
    spool = Spool()
    try:
        with packed.open(member) as stream:
            spool.write(start := stream.read(START_BYTES))
            shutil.copyfileobj(stream, spool, 2**20)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise BadInputError("The zip is damaged at this file. Copy it again.") from None
    unpacked = spool.reader()
    if is_zip(start) and may_hold_dicom(unpacked):
        unpacked.close()
        raise BadInputError("This is a zip inside a zip. Unpack the outer one first.")
    unpacked.seek(0)
    return unpacked
