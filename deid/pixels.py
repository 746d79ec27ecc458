"""Erase boxes from decoded frames, and make a header describe those frames rather than the source's."""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset, uid

from cadx.domain.errors import BadInputError
from cadx.domain.geometry import SQUARE, Box
from cadx.imaging.dicom_file import text
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.picture import Array
from cadx.imaging.syntaxes import RETIRED_JPEG

_LOSSY = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, *RETIRED_JPEG, *uid.MPEGTransferSyntaxes}


def erased(picture: DicomPicture, index: int, boxes: Sequence[Box]) -> Array:
    """Give a frame's stored values, with the boxes filled by whichever value shows as black."""
    frame = picture.stored(index).copy()
    if (frame.shape[1], frame.shape[0]) != (picture.width, picture.height):
        raise BadInputError("The frames are not of the size that the header states.")
    bits, signed = _depth(picture, frame), frame.dtype.kind == "i"
    if picture.photometric == "PALETTE COLOR":
        black = int(picture.palette[: 2**bits].sum(axis=1).argmin())
    elif picture.photometric == "MONOCHROME1":
        black = 2 ** (bits - signed) - 1
    else:
        black = -(2 ** (bits - 1)) if signed else 0
    for box in boxes:
        frame[box.clipped(picture.width, picture.height).slices] = black
    return frame


def describe_pixels(header: Dataset, picture: DicomPicture, frame: Array) -> None:
    """State the colours, depth, number and shape of the frames as they are written: decoded and little endian."""
    source = picture.file.syntax
    if frame.ndim == 3:
        header.SamplesPerPixel, header.PhotometricInterpretation, header.PlanarConfiguration = 3, "RGB", 0
    else:
        header.SamplesPerPixel = 1
        header.pop("PlanarConfiguration", None)
        if picture.photometric not in ("MONOCHROME1", "PALETTE COLOR"):
            header.PhotometricInterpretation = "MONOCHROME2"
    header.BitsAllocated = 8 * frame.itemsize
    header.BitsStored = _depth(picture, frame)
    header.HighBit = header.BitsStored - 1
    if source in _LOSSY:
        header.LossyImageCompression = "01"
    if not source.is_little_endian:
        for element in header.iterall():
            if element.VR == "OW" and element.value:
                element.value = np.frombuffer(element.value, np.uint16).byteswap().tobytes()
    _count_frames(header, picture)
    if source in uid.MPEGTransferSyntaxes and (stretch := picture.calibration.stretch) != SQUARE:
        # The shape may have been stated in the video alone.
        header.PixelAspectRatio = [round(1000 * stretch.down), round(1000 * stretch.across)]


def _depth(picture: DicomPicture, frame: Array) -> int:
    return min(int(picture.header.BitsStored), 8 * frame.itemsize)


def _count_frames(header: Dataset, picture: DicomPicture) -> None:
    if picture.frames > 1 or "NumberOfFrames" in header:
        header.add_new("NumberOfFrames", "IS", picture.frames)
    if picture.frames > 1 and text(header, "SOPClassUID") == uid.UltrasoundImageStorage:
        header.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
