"""Decode a DICOM image's frames, with the right colours."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.pixels import apply_color_lut, as_pixel_options

from cadx.domain.calibration import Calibration
from cadx.domain.errors import BadInputError, CadxError
from cadx.domain.geometry import SQUARE
from cadx.domain.panels import PHOTOGRAPHED_TYPE
from cadx.imaging.codestreams import Coding, holds_several_frames, read_codestream
from cadx.imaging.colours import as_rgb
from cadx.imaging.decoding import DecoderError, decode, decode_codestream
from cadx.imaging.dicom_file import DicomFile, malformed_as_error, number, text
from cadx.imaging.grey_levels import Levels, spread_over, stated_levels
from cadx.imaging.imaging_mode import unsuitable_by_header
from cadx.imaging.joined import Span
from cadx.imaging.overlay_planes import Ink, ink_on
from cadx.imaging.picture import Array, Picture
from cadx.imaging.pixel_data import video_in, why_unshown
from cadx.imaging.regions import read_calibration
from cadx.imaging.sample_order import in_true_planes


class DicomPicture(Picture):
    def __init__(self, file: DicomFile) -> None:
        if not file.parts:
            raise BadInputError(
                f"This object holds no image: it is of the class {uid.UID(text(file.header, 'SOPClassUID')).name}."
            )
        if problem := why_unshown(file):
            raise BadInputError(problem)
        self.file, self.header = file, file.header
        self.width, self.height, self.frames = file.stated.width, file.stated.height, file.frames
        self.photometric = file.stated.photometric
        self._video = video_in(file) if file.syntax in uid.MPEGTransferSyntaxes else None
        with malformed_as_error():
            self.photographed = PHOTOGRAPHED_TYPE in text(self.header, "ImageType")
            self.unsuitable = unsuitable_by_header(self.header)
            self.calibrate(self._calibration())
            self.frames_per_second = self._frame_rate() if self.frames > 1 else None

    def frame(self, index: int) -> Array:
        with malformed_as_error():
            return self.displayed(self.stored(index))

    def stream(self, step: int = 1) -> Iterator[tuple[int, Array]]:
        return self._video.stream(step) if self._video else super().stream(step)

    def ink(self, index: int) -> Ink:
        """What the overlay planes draw on a frame. It is never part of the frame, so no network takes it for tissue."""
        return ink_on(self.header, index, self.width, self.height)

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
            decoded = (self._decompressed if self.file.layout.fragments else self._unpacked)(index, options)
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
        grey = self._levels(stored) if self._levels else stored
        return 255 - grey if self.photometric == "MONOCHROME1" else grey

    @property
    def is_windowed(self) -> bool:
        """Whether the display may hide grey levels that the file holds."""
        return self.photometric.startswith("MONOCHROME") and self._levels is not None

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
    def _levels(self) -> Levels | None:
        is_8_bit = self.file.stated.bits <= 8 and not number(self.header, "PixelRepresentation")
        stated = stated_levels(self.header, is_8_bit=is_8_bit)
        return stated or (None if is_8_bit and self.file.stated.bits == 8 else spread_over(self.stored(0)))

    def _unpacked(self, index: int, options: dict[str, Any]) -> Array:
        file, stated, is_subsampled = self.file, self.file.stated, self.file.layout.is_subsampled
        length = stated.frame_bytes(2 if is_subsampled else stated.samples)
        start = file.parts[0].start + index * length
        if stated.samples == 3:
            options["photometric_interpretation"] = "YBR_FULL_422" if is_subsampled else "RGB"
            options["planar_configuration"] = int(stated.is_planar and not is_subsampled)
        syntax = uid.ExplicitVRLittleEndian if file.syntax.is_little_endian else uid.ExplicitVRBigEndian
        if not syntax.is_little_endian:
            options["pixel_vr"] = file.read(Span(file.element.start + 4, file.element.start + 6)).decode()
        samples = decode(syntax, file.read(Span(start, start + length)) + bytes(length % 2), options)
        if samples.ndim == 2:
            return samples
        if not is_subsampled:
            samples = in_true_planes(samples, is_planar=stated.is_planar)
        return as_rgb(samples, self.photometric, is_doubted=stated.is_subsampled != is_subsampled)

    def _decompressed(self, index: int, options: dict[str, Any]) -> Array:
        data, stated = b"".join(map(self.file.read, self.file.layout.fragments[index])), self.file.stated
        if not (stream := read_codestream(data)):
            return self._run_length_decoded(data, options)
        if conflict := stated.conflict_with(stream):
            raise BadInputError(conflict)
        if holds_several_frames(data):
            raise BadInputError("The pixel data runs several frames together, so some would not be shown.")
        samples = decode_codestream(stream, data, options)
        if samples.ndim == 2:
            grey = samples.astype(f"{samples.dtype.kind}{max(1, stated.bits // 8)}", copy=False)
            return grey if stated.samples == 1 else np.dstack([grey] * 3)
        # JPEG 2000 undoes its own colour transforms.
        label = "RGB" if self.photometric in ("YBR_ICT", "YBR_RCT") else self.photometric
        is_contradicted = stream.colours is not None and stream.colours[:3] != label[:3]
        is_doubted = is_contradicted or (stream.coding is Coding.JPEG and not stream.colours and label == "RGB")
        return as_rgb(samples, stream.colours or label, is_doubted=is_doubted)

    def _run_length_decoded(self, data: bytes, options: dict[str, Any]) -> Array:
        if self.file.syntax != uid.RLELossless:
            raise DecoderError
        samples = decode(uid.RLELossless, data, options)
        if conflict := self.file.stated.row_conflict((samples if samples.ndim == 2 else samples[..., 0]).ravel(), 1):
            raise BadInputError(conflict)
        return samples if samples.ndim == 2 else as_rgb(samples, self.photometric, is_doubted=False)

    def _calibration(self) -> Calibration:
        if self.photographed:
            return Calibration(reason="it was photographed from paper")
        calibration = read_calibration(self.header)
        if self._video and not calibration.regions and calibration.stretch == SQUARE:
            return replace(calibration, stretch=self._video.calibration.stretch)
        return calibration

    def _frame_rate(self) -> float | None:
        times = [float(time) for time in text(self.header, "FrameTimeVector").split("\\")[1:] if time]
        milliseconds = number(self.header, "FrameTime") or (sum(times) / len(times) if times else 0)
        if milliseconds > 0:
            return 1000 / milliseconds
        stated = number(self.header, "CineRate") or number(self.header, "RecommendedDisplayFrameRate") or 0
        return stated if stated > 0 else self._video.frames_per_second if self._video else None
