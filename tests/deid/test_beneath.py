"""What may be put back from beneath a box."""

import io

import pytest

from cadx.deid.beneath import is_unwritten, shows_identity
from cadx.deid.identifiers import Identifiers
from cadx.domain.geometry import Box
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.wrapping import ultrasound_dataset
from support.barcodes import draw_barcode
from support.cleaned import tissue
from support.samples import a_study, encoded
from support.stamps import write

BOX = Box(16, 32, 76, 24)


def clip_with(draw):
    """Three frames, of which only the middle one is drawn on."""
    frames = [tissue(96, 128, 2) for _ in range(3)]
    draw(frames[1])
    return DicomPicture(read_dicom(io.BytesIO(encoded(ultrasound_dataset(frames, a_study())))))


def test_a_barcode_on_any_frame_is_an_identity_even_in_part():
    clip = clip_with(lambda frame: draw_barcode(frame, "QRCode", (45, 45)))
    assert shows_identity(clip, [Box(30, 30, 8, 8)], Identifiers())
    assert not shows_identity(clip, [Box(100, 30, 20, 20)], Identifiers())


@pytest.mark.parametrize(
    ("words", "style", "is_tissue"),
    [("", {}, True), ("سلمى حداد", {"face": "NotoNaskhArabic-Bold.ttf"}, False), ("Okafor", {"colour": 150}, False)],
)
def test_writing_is_noticed_whether_or_not_it_can_be_read(words, style, is_tissue):
    assert is_unwritten(clip_with(lambda frame: write(frame, words, (20, 30), **style)), [BOX]) is is_tissue
