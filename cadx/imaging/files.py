"""Open a DICOM, picture or video file by what it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.file_kinds import START_BYTES, looks_like_dicom
from cadx.imaging.picture import Picture
from cadx.imaging.picture_files import PictureFile, Stack
from cadx.imaging.video import Video

VIDEO_SUFFIXES = {".mp4", ".m4v", ".avi", ".mov", ".mpg", ".mpeg"}


@contextmanager
def open_picture(path: Path) -> Iterator[Picture]:
    with path.open("rb") as stream:
        yield read_picture(stream, path)


def read_picture(stream: BinaryIO, name: Path) -> Picture:
    """The stream stays the caller's, and must stay open."""
    if looks_like_dicom(stream.read(START_BYTES)):
        return DicomPicture(read_dicom(stream))
    return Video(stream) if name.suffix.lower() in VIDEO_SUFFIXES else Stack(PictureFile(stream))
