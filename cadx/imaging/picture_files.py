"""Read PNG, JPEG, BMP and TIFF files, a page at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import SQUARE, Stretch
from cadx.imaging.file_kinds import START_BYTES, is_heic, is_zip
from cadx.imaging.picture import Array, Picture

_HEIC = (
    "HEIC pictures cannot be read. Convert it to JPEG: on an iPhone, send it by Mail, or choose Settings, Camera, "
    "Formats, Most Compatible; on a Mac, export it from Preview; on Windows, open it in Photos and choose Save as."
)
_TOO_LARGE = f"The picture is past the limit of {limits.FRAME_PIXELS // 10**6} megapixels."
# The bit of a TIFF's New Subfile Type that marks a page as a preview of another.
_PREVIEW = 1
# The EXIF orientations that lay a picture on its side.
_SIDEWAYS = range(5, 9)


class PictureFile:
    """A file's pages, turned by the EXIF orientation. A TIFF or an animated PNG can have several."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        # Each page's place in the file, and its size as stored.
        self.pages: list[tuple[int, tuple[int, int]]] = []
        with self._reading():
            self._file = file = Image.open(stream, formats=["PNG", "JPEG", "BMP", "TIFF"])
            self.stretch = self._stretch()
            if file.format == "TIFF":
                self._list_tiff_pages()
            else:
                # The further pictures in a phone's JPEG are previews and depth maps.
                count = getattr(file, "n_frames", 1) if file.format == "PNG" else 1
                self.pages = [(place, file.size) for place in range(min(count, limits.FRAMES + 1))]
        if len(self.pages) > limits.FRAMES:
            raise BadInputError(f"The file is past the limit of {limits.FRAMES} pages.")
        if any(width * height > limits.FRAME_PIXELS for _, (width, height) in self.pages):
            raise BadInputError(_TOO_LARGE)

    def page(self, index: int) -> Array:
        with self._reading():
            self._file.seek(self.pages[index][0])
            return _eight_bit(ImageOps.exif_transpose(self._file))

    def _list_tiff_pages(self) -> None:
        for place in range(limits.FRAMES + 1):
            try:
                self._file.seek(place)
            except EOFError:
                return
            if not (place and self._file.getexif().get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW):
                self.pages.append((place, self._file.size))

    def _stretch(self) -> Stretch:
        info = self._file.info
        across, down = map(float, info.get("jfif_density") or info.get("aspect") or info.get("dpi") or (1, 1))
        if not (across > 0 and down > 0):
            return SQUARE
        is_sideways = self._file.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        # These count pixels to a length, so the denser axis has the shorter side.
        return Stretch.of_pixel(across, down) if is_sideways else Stretch.of_pixel(down, across)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Image.DecompressionBombError:
            raise BadInputError(_TOO_LARGE) from None
        except UnidentifiedImageError:
            raise BadInputError(_why_unknown(self._stream)) from None
        except (OSError, SyntaxError, ValueError, EOFError, TypeError) as error:
            raise BadInputError(f"The picture is damaged or truncated: {error}.") from None


class Stack(Picture):
    """A picture file as a still, or as a clip if it has several pages."""

    def __init__(self, file: PictureFile) -> None:
        if len({size for _, size in file.pages}) > 1:
            raise BadInputError("The pages differ in size, so they are not one clip. Save each as a file of its own.")
        self._file, self._first, self.frames = file, file.page(0), len(file.pages)
        self.height, self.width = self._first.shape[:2]
        self.calibrate(replace(self.calibration, stretch=file.stretch))

    def frame(self, index: int) -> Array:
        return self._file.page(index) if index else self._first


def _eight_bit(picture: Image.Image) -> Array:
    if picture.mode.startswith(("I", "F")):
        deep = np.asarray(picture, np.float32)
        return np.asarray((deep * (255 / max(deep.max(), 1))).round(), np.uint8)
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGBA").convert("RGB"))


def _why_unknown(stream: BinaryIO) -> str:
    stream.seek(0)
    start = stream.read(START_BYTES)
    if start.startswith(b"%PDF"):
        return "This is a PDF. To read the pictures of a report, add --photo."
    if is_zip(start):
        return "This is a zip. Unpack it first."
    return _HEIC if is_heic(start) else "This is not a DICOM, PNG, JPEG, TIFF or video file."
