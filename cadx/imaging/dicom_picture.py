"""Decode a DICOM image's frames, with the right colours."""

import io
import itertools
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, as_pixel_options

from cadx.domain.calibration import Calibration
from cadx.domain.errors import BadInputError, CadxError
from cadx.domain.panels import PHOTOGRAPHED_TYPE
from cadx.imaging.decoding import decode
from cadx.imaging.dicom_file import DicomFile, malformed_as_error, number, text
from cadx.imaging.joined import Joined, Span
from cadx.imaging.picture import Array, Picture
from cadx.imaging.regions import read_calibration, unsuitable_by_header
from cadx.imaging.syntaxes import undecodable
from cadx.imaging.video import Video


class DicomPicture(Picture):
    def __init__(self, file: DicomFile) -> None:
        if not file.parts:
            raise BadInputError(
                f"This object holds no image: it is of the class {uid.UID(text(file.header, 'SOPClassUID')).name}."
            )
        if problem := undecodable(file.syntax):
            raise BadInputError(problem)
        self.file, self.header = file, file.header
        self.width, self.height, self.frames = int(self.header.Columns), int(self.header.Rows), file.frames
        self.photometric = text(self.header, "PhotometricInterpretation")
        self._video = None
        if file.syntax in uid.MPEGTransferSyntaxes:
            self._video = Video(
                io.BufferedReader(Joined([(file.stream, part) for part in file.parts[1:]])), self.frames
            )
        with malformed_as_error():
            self.photographed = PHOTOGRAPHED_TYPE in text(self.header, "ImageType")
            on_paper = Calibration(reason="it was photographed from paper")
            self.calibration = on_paper if self.photographed else read_calibration(self.header)
            self.unsuitable = unsuitable_by_header(self.header)
            self.frames_per_second = self._frame_rate() if self.frames > 1 else None

    def frame(self, index: int) -> Array:
        with malformed_as_error():
            return self.displayed(self.stored(index))

    def stream(self, step: int = 1) -> Iterator[tuple[int, Array]]:
        return self._video.stream(step) if self._video else super().stream(step)

    def stored(self, index: int) -> Array:
        """The frame's own values at their own depth: grey levels, palette indices, or RGB."""
        if not 0 <= index < self.frames:
            raise BadInputError(f"There is no frame {index}: the image has {self.frames}.")
        if self._video:
            return self._video.frame(index)
        try:
            options = {**as_pixel_options(self.header), "number_of_frames": 1, "pixel_keyword": "PixelData"}
            options.pop("extended_offsets", None)
            options.setdefault("planar_configuration", 0)
            decoded = decode(self.file.syntax, self._encoded(index, options), options)
        except CadxError:
            raise
        except Exception as error:
            raise BadInputError(
                f"Frame {index + 1} cannot be decoded: its data is damaged ({type(error).__name__})."
            ) from None
        return decoded.astype(decoded.dtype.newbyteorder("="), copy=False)

    def displayed(self, stored: Array) -> Array:
        if stored.ndim == 3:
            depth = int(self.header.BitsStored)
            return stored if stored.dtype == np.uint8 else (stored >> (depth - 8)).astype(np.uint8)
        if self.photometric == "PALETTE COLOR":
            return np.take(self.palette, stored, axis=0, mode="clip")
        if stored.dtype != np.uint8:
            low, high = self._grey_range
            stored = (
                (np.clip((stored.astype(np.float32) - low) / max(high - low, 1), 0, 1) * 255).round().astype(np.uint8)
            )
        return 255 - stored if self.photometric == "MONOCHROME1" else stored

    @property
    def is_windowed(self) -> bool:
        """Whether the display may hide grey levels that the file holds."""
        return self.photometric.startswith("MONOCHROME")

    @cached_property
    def palette(self) -> Array:
        bits = int(self.header.BitsAllocated)
        try:
            colours = apply_color_lut(np.arange(2**bits, dtype=f"u{bits // 8}"), self.header)[:, :3]
        except Exception as error:
            raise BadInputError(f"The image's colour palette is damaged ({type(error).__name__}).") from None
        if not self.file.syntax.is_little_endian and "RedPaletteColorLookupTableData" in self.header:
            # pydicom reads a plain table's words in the machine's order.
            colours = colours.byteswap()
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)

    @cached_property
    def _grey_range(self) -> tuple[float, float]:
        centre, width = number(self.header, "WindowCenter"), number(self.header, "WindowWidth")
        if centre is not None and width:
            slope, intercept = number(self.header, "RescaleSlope") or 1, number(self.header, "RescaleIntercept") or 0
            return (centre - width / 2 - intercept) / slope, (centre + width / 2 - intercept) / slope
        first = self.stored(0)
        return float(first.min()), float(first.max())

    def _encoded(self, index: int, options: dict[str, Any]) -> bytes:
        if self.file.syntax.is_encapsulated:
            return encapsulate([b"".join(map(self.file.read, self._fragments[index]))])
        samples = 2 if self.photometric == "YBR_FULL_422" else options["samples_per_pixel"]
        length = self.width * self.height * samples * options["bits_allocated"] // 8
        start = self.file.parts[0].start + index * length
        if not self.file.syntax.is_little_endian:
            options["pixel_vr"] = self.file.read(
                Span(self.file.element.start + 4, self.file.element.start + 6)
            ).decode()
        return self.file.read(Span(start, start + length)) + bytes(length % 2)

    @cached_property
    def _fragments(self) -> list[list[Span]]:
        """The fragments of each frame, worked out once so that any frame of a long clip is one seek away."""
        table, *fragments = self.file.parts
        if self.frames == 1:
            return [fragments]
        if len(fragments) == self.frames:
            return [[fragment] for fragment in fragments]
        if len(table):
            offsets = {offset for (offset,) in struct.iter_unpack("<I", self.file.read(table))}
            starts = [i for i, part in enumerate(fragments) if part.start - fragments[0].start in offsets]
        else:
            ends = [
                i for i, part in enumerate(fragments) if b"\xff\xd9" in self.file.read(Span(part.end - 4, part.end))
            ]
            starts = [0, *(end + 1 for end in ends[:-1])]
        if len(starts) < self.frames:
            raise BadInputError(f"The clip states {self.frames} frames but holds {len(starts)}.")
        return [fragments[start:end] for start, end in itertools.pairwise([*starts, len(fragments)])]

    def _frame_rate(self) -> float | None:
        times = [float(time) for time in text(self.header, "FrameTimeVector").split("\\")[1:] if time]
        milliseconds = number(self.header, "FrameTime") or (sum(times) / len(times) if times else 0)
        if milliseconds > 0:
            return 1000 / milliseconds
        stated = number(self.header, "CineRate") or number(self.header, "RecommendedDisplayFrameRate") or 0
        return stated if stated > 0 else self._video.frames_per_second if self._video else None
