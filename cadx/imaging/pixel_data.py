"""Hold a file's pixel data against its header: how many frames it has, where each lies, and whether the two agree."""

import io
import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydicom import uid

from cadx.domain import limits
from cadx.domain.errors import BadInputError
from cadx.imaging.codestreams import Codestream, read_codestream
from cadx.imaging.joined import Joined, Span
from cadx.imaging.sample_order import PROBES, are_halves, fits_at_all_better, fits_better, has_rows_of
from cadx.imaging.syntaxes import undecodable

if TYPE_CHECKING:
    from cadx.imaging.dicom_file import DicomFile
    from cadx.imaging.video import Video

# Enough of a frame for its own description, and for the pattern of its rows.
_CODESTREAM_START, _MOST_SAMPLED = 4096, 2**22
_CONFLICT = "The pixel data does not agree with the header"


@dataclass(frozen=True)
class PixelFormat:
    """What a header states of its pixels."""

    width: int
    height: int
    samples: int
    bits: int
    frames: int
    photometric: str
    is_planar: bool

    @property
    def is_subsampled(self) -> bool:
        return self.samples == 3 and self.photometric.endswith("_422")

    def frame_bytes(self, samples: int | None = None) -> int:
        return -(-self.width * self.height * (samples or (2 if self.is_subsampled else self.samples)) * self.bits // 8)

    def size_conflict(self, width: int, height: int) -> str | None:
        if (width, height) == (self.width, self.height):
            return None
        swapped = " Rows and Columns look swapped." * ((height, width) == (self.width, self.height))
        return f"{_CONFLICT}: it is {width}×{height} pixels, and the header says {self.width}×{self.height}.{swapped}"

    def conflict_with(self, stream: Codestream) -> str | None:
        if stream.samples not in (1, 3) or (stream.samples == 3 and self.photometric == "PALETTE COLOR"):
            return f"{_CONFLICT}: it has {stream.samples} samples to a pixel, and the header says {self.samples}."
        if stream.precision > self.bits:
            return f"{_CONFLICT}: it has {stream.precision} bits to a sample, and the header says {self.bits}."
        return self.size_conflict(stream.width, stream.height)

    def row_conflict(self, samples: NDArray[Any], per_pixel: int) -> str | None:
        """Find out whether a frame's rows are as long as its stated height."""
        stated, swapped = self.width * per_pixel, self.height * per_pixel
        # A few probes clear a sound scan quickly, but on a black screen with a word or two they can mislead.
        for probes in (PROBES, len(samples) // 16):
            is_sound = has_rows_of(samples, stated, probes) and not fits_better(samples, swapped, stated, probes)
            if is_sound or not has_rows_of(samples, swapped, probes):
                return None
        # A test pattern repeats at many distances. Only at the length of a true row does it repeat best.
        beside = (swapped - 4 * per_pixel, swapped + 4 * per_pixel)
        is_best = all(fits_at_all_better(samples, swapped, than=length) for length in beside)
        return self.size_conflict(self.height, self.width) if is_best else None


@dataclass(frozen=True)
class Layout:
    frames: int
    # Why the pixels must not be shown.
    conflict: str | None = None
    # Of compressed data: each frame's fragments.
    fragments: tuple[tuple[Span, ...], ...] = ()
    # Of uncompressed data, with each pair of pixels sharing its chroma.
    is_subsampled: bool = False
    # The bytes that follow the last uncompressed frame.
    padding: int = 0


def why_unshown(file: "DicomFile") -> str | None:
    """Say why an image cannot be shown, as far as that is known without decoding it."""
    return (undecodable(file.syntax) or file.layout.conflict) if file.parts else None


def layout_of(file: "DicomFile", stated: PixelFormat) -> Layout:
    if undecodable(file.syntax):
        return Layout(stated.frames)
    if file.syntax in uid.MPEGTransferSyntaxes:
        layout = _video(file, stated)
    else:
        layout = _compressed(file, stated) if len(file.parts) > 1 else _uncompressed(file, stated)
    if layout.frames > limits.FRAMES:
        return Layout(stated.frames, f"{layout.frames} frames are past the limit of {limits.FRAMES}.")
    return layout


def video_in(file: "DicomFile") -> "Video":
    # OpenCV is slow to load, and a retrieve of stills does without it.
    from cadx.imaging.video import Video

    return Video(io.BufferedReader(Joined([(file.stream, part) for part in file.parts[1:] or file.parts])))


def _video(file: "DicomFile", stated: PixelFormat) -> Layout:
    try:
        video = video_in(file)
    except BadInputError as error:
        return Layout(stated.frames, str(error))
    # Scanners work out the count from the duration, which can be a frame or two over.
    if video.frames < stated.frames - 2:
        return _too_few(stated, video.frames)
    return Layout(video.frames, stated.size_conflict(video.width, video.height))


def _compressed(file: "DicomFile", stated: PixelFormat) -> Layout:
    fragments, starts = file.parts[1:], sorted({0, *file.frame_starts})
    if len(starts) < stated.frames:
        if len(fragments) != stated.frames:
            return _too_few(stated, len(starts))
        # A frame whose start is damaged fails by itself, and the others can be shown.
        starts = list(range(len(fragments)))
    frames = tuple(fragments[start:end] for start, end in itertools.pairwise([*starts, len(fragments)]))
    first = fragments[0]
    stream = read_codestream(file.read(Span(first.start, min(first.end, first.start + _CODESTREAM_START))))
    return Layout(len(frames), stated.conflict_with(stream) if stream else None, frames)


def _uncompressed(file: "DicomFile", stated: PixelFormat) -> Layout:
    if stated.bits not in (8, 16):
        return Layout(stated.frames)
    (data,), length = file.parts, stated.frame_bytes()
    samples = _sampled(file, stated, Span(data.start, data.start + length))
    is_subsampled = stated.is_subsampled and not _is_full_size(stated, len(data), samples)
    length = length if is_subsampled else stated.frame_bytes(stated.samples)
    per_pixel = 2 if is_subsampled else 1 if stated.is_planar else stated.samples
    excess = Span(data.start + stated.frames * length, data.end)
    conflict = _wider_rows(file, stated, length, per_pixel) or stated.row_conflict(samples, per_pixel)
    frames, row = stated.frames, length // stated.height
    if not conflict and len(excess) >= max(2, row) and any(block.strip(b"\0") for block in file.blocks(excess)):
        if len(data) % length < max(2, row):
            frames = len(data) // length
        elif len(excess) > length or has_rows_of(_sampled(file, stated, excess), stated.width * per_pixel):
            # This is more of the picture, and not padding.
            conflict = f"{_CONFLICT}: it holds more than the header says, and no whole number of frames."
    # A value's length is even.
    padding = max(0, len(data) - frames * length - frames * length % 2)
    return Layout(frames, conflict, is_subsampled=is_subsampled, padding=padding)


def _sampled(file: "DicomFile", stated: PixelFormat, span: Span) -> NDArray[Any]:
    start, size = file.read(Span(span.start, min(span.end, span.start + _MOST_SAMPLED))), stated.bits // 8
    return np.frombuffer(start, f"{'<' if file.syntax.is_little_endian else '>'}u{size}", len(start) // size)


def _wider_rows(file: "DicomFile", stated: PixelFormat, length: int, per_pixel: int) -> str | None:
    """Find out whether data is larger than stated because its rows are longer, or its pixels deeper or in colour."""
    (data,), column = file.parts, stated.frames * length // stated.width
    width, left = divmod(len(data), column)
    if width <= stated.width or left > 1:
        return None
    samples = _sampled(file, stated, data)
    if stated.bits == 8 and stated.samples == 1 and width % (2 * stated.width) == 0 and are_halves(samples):
        return f"{_CONFLICT}: it has 16 bits to a sample, and the header says 8."
    row = stated.width * per_pixel
    if width % stated.width:
        is_wider = fits_at_all_better(samples, width * per_pixel, than=row)
    else:
        # Further frames make the data so many times larger, but so do two to four bytes in place of each one.
        is_wider = not has_rows_of(samples, row) and any(has_rows_of(samples, times * row) for times in (2, 3, 4))
    return f"{_CONFLICT}: its rows are longer than the header says." if is_wider else None


def _is_full_size(stated: PixelFormat, size: int, samples: NDArray[Any]) -> bool:
    """Tell whether data labelled 4:2:2 has three samples to a pixel. Two such frames are as long as three true ones."""
    whole = stated.frame_bytes(3)
    if size < stated.frames * whole or size % whole > 1:
        return False
    return has_rows_of(samples, 3 * stated.width) or not has_rows_of(samples, 2 * stated.width)


def _too_few(stated: PixelFormat, held: int) -> Layout:
    return Layout(stated.frames, f"The clip states {stated.frames} frames but holds {held}.")
