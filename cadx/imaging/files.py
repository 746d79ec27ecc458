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


@contextmanager
def open_picture(path: Path) -> Iterator[Picture]:
    with path.open("rb") as stream:
        if looks_like_dicom(stream.read(132)):
            yield DicomPicture(read_dicom(stream))
        elif path.suffix.lower() in VIDEO_SUFFIXES:
            yield Video(stream)
        else:
            yield Still(read_photo(stream))


def read_photo(stream: BinaryIO) -> Array:
    """As displayed: turned by its EXIF orientation."""
    too_large = BadInputError(f"The picture is past the limit of {limits.FRAME_PIXELS // 10**6} megapixels.")
    try:
        with Image.open(stream, formats=["PNG", "JPEG", "BMP", "TIFF"]) as picture:
            if picture.width * picture.height > limits.FRAME_PIXELS:
                raise too_large
            upright = ImageOps.exif_transpose(picture)
            if upright.mode.startswith(("I", "F")):
                deep = np.asarray(upright, np.float32)
                return np.asarray((deep * (255 / max(deep.max(), 1))).round(), np.uint8)
            return np.asarray(upright.convert("RGBA").convert("RGB"))
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise BadInputError("This is not a DICOM, PNG, JPEG or video file.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise BadInputError(f"The picture is damaged or truncated: {error}.") from None
