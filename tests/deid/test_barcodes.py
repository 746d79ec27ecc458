import cv2
import numpy as np
import pytest

from cadx.deid.barcodes import find_barcodes, read_barcodes
from cadx.imaging.wrapping import ultrasound_dataset
from support.barcodes import LINEAR, MATRIX, draw_barcode
from support.cleaned import cleaned, tissue
from support.samples import a_study
from support.stamps import write

STYLES = [{}, {"ink": 255, "paper": 0, "angle": 90, "module": 1}, {"angle": 30}, {"ink": 255, "paper": None}]


def erased(grey):
    mask = np.zeros(grey.shape, bool)
    for box in find_barcodes(grey, np.zeros_like(grey)):
        mask[box.slices] = True
    return mask


@pytest.mark.parametrize("kind", MATRIX + LINEAR)
def test_each_kind_is_found_plain_small_and_inverted_tilted_and_straight_on_tissue(kind):
    for style in STYLES:
        pixels = tissue(300, 380)
        symbol = draw_barcode(pixels, kind, (190, 150), **style)
        found = erased(pixels)
        assert found[symbol].mean() > 0.95, style
        assert not found[:3].any()


@pytest.mark.parametrize(("kind", "module"), [("QRCode", 1), ("QRCode", 6), ("PDF417", 2), ("Code39", 2)])
def test_the_quick_look_at_a_clips_frames_finds_faded_barcodes_on_their_sides(kind, module):
    pixels = tissue(380, 260)
    symbol = draw_barcode(pixels, kind, (130, 190), module, 90, ink=60, paper=170, quiet_zone=6)
    assert any(symbol[box.slices].sum() > 0.9 * symbol.sum() for box in read_barcodes(pixels, np.zeros_like(pixels)))


def test_speckle_a_grey_bar_a_ruler_and_a_label_are_no_barcodes():
    speckle = np.random.default_rng(1).rayleigh(70, (200, 400)).clip(0, 255).astype(np.uint8)
    pixels = np.zeros((400, 480), np.uint8)
    pixels[:300, :400] = cv2.resize(speckle, (400, 300))
    pixels[10:266, 410:430] = np.arange(256)[:, None] // 8 * 8
    pixels[10:390:5, 450:466] = 255
    write(pixels, "LT AXILLA 11:00 1.1 x 1.1 CM", (20, 340), face="DejaVuSans-Bold.ttf")
    assert not erased(pixels).any()


def test_barcodes_on_single_frames_of_a_clip_are_erased_from_all():
    frames = [tissue(160, 320) for _ in range(6)]
    symbols = draw_barcode(frames[0], "Aztec", (40, 40)) | draw_barcode(frames[2], "QRCode", (130, 40))
    symbols |= draw_barcode(frames[2], "DataMatrix", (220, 40)) | draw_barcode(frames[4], "Code128", (290, 80), 1, 90)
    result = cleaned(ultrasound_dataset(frames, a_study())).pixel_array
    assert not result[:, symbols].any()
    assert np.array_equal(result[:, 100:, :250], np.array(frames)[:, 100:, :250])
