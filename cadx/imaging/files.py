"""Open a DICOM, picture or video file by what it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.imaging.dicom_file import looks_like_dicom, read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Array, Picture, Still
from cadx.imaging.video import Video

VIDEO_SUFFIXES = {".mp4", ".m4v", ".avi", ".mov", ".mpg", ".mpeg"}
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")
_HEIC = (
    "HEIC pictures cannot be read. Convert it to JPEG: on an iPhone, send it by Mail, or choose Settings, Camera, "
    "Formats, Most Compatible; on a Mac, export it from Preview; on Windows, open it in Photos and choose Save as."
)


@contextmanager
def open_picture(path: Path) -> Iterator[Picture]:
    with path.open("rb") as stream:
        if looks_like_dicom(stream.read(132)):
            yield DicomPicture(read_dicom(stream))
        elif path.suffix.lower() in VIDEO_SUFFIXES:
            yield Video(stream)
        else:
            yield Still(read_photos(stream, first_only=True)[0])


def read_photos(stream: BinaryIO, *, first_only: bool = False) -> list[Array]:
    """Read a picture file's pages, turned by the EXIF orientation. Only a TIFF has several."""
    too_large = BadInputError(f"The picture is past the limit of {limits.FRAME_PIXELS // 10**6} megapixels.")
    try:
        with Image.open(stream, formats=["PNG", "JPEG", "BMP", "TIFF"]) as picture:
            count = 1 if first_only or picture.format != "TIFF" else getattr(picture, "n_frames", 1)
            pages = []
            for page in range(count):
                picture.seek(page)
                if picture.width * picture.height > limits.FRAME_PIXELS:
                    raise too_large
                check_pages(count, count * picture.width * picture.height)
                pages.append(_eight_bit(ImageOps.exif_transpose(picture)))
            return pages
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise BadInputError(_why_unknown(stream)) from None
    except (OSError, SyntaxError, ValueError, EOFError, TypeError) as error:
        raise BadInputError(f"The picture is damaged or truncated: {error}.") from None


def check_pages(count: int, pixels: int) -> None:
    if count > limits.PAGES or pixels > limits.PAGE_PIXELS:
        raise BadInputError(
            f"The file is past the limit of {limits.PAGES} pages, or {limits.PAGE_PIXELS // 10**6} megapixels in all."
        )


def _eight_bit(picture: Image.Image) -> Array:
    if picture.mode.startswith(("I", "F")):
        deep = np.asarray(picture, np.float32)
        return np.asarray((deep * (255 / max(deep.max(), 1))).round(), np.uint8)
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGBA").convert("RGB"))


def _why_unknown(stream: BinaryIO) -> str:
    stream.seek(0)
    start = stream.read(12)
    if start.startswith(b"%PDF"):
        return "This is a PDF. To read the pictures of a report, add --photo."
    return _HEIC if start[4:] in _HEIC_BRANDS else "This is not a DICOM, PNG, JPEG or video file."
