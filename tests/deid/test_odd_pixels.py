"""Files whose header does not describe their pixels plainly."""

import io

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from cadx.deid import Options
from cadx.domain.errors import BadInputError
from support.barcodes import draw_barcode
from support.cleaned import cleaned, cleaned_bytes, tissue
from support.samples import an_image
from support.stamps import write


def named():
    pixels = tissue(64, 160)
    return pixels, write(pixels, "OKAFOR N", (20, 6))


def as_jpeg(grey, photometric, planar=0, **saving):
    stream, rgb = io.BytesIO(), np.dstack([grey] * 3)
    exif = Image.Exif()
    exif[0x013B] = "OKAFOR"
    Image.fromarray(rgb).save(stream, "JPEG", quality=95, exif=exif, comment="OKAFOR", **saving)
    dataset = an_image(pixels=rgb)
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = uid.JPEGBaseline8Bit, encapsulate([stream.getvalue()])
    dataset.PhotometricInterpretation, dataset.PlanarConfiguration = photometric, planar
    return dataset


@pytest.mark.parametrize(
    "labels", [("YBR_FULL_422", 1, False), ("RGB", 0, False), ("YBR_PARTIAL_422", 0, False), ("YBR_FULL", 0, True)]
)
def test_a_mislabelled_jpeg_comes_out_as_plain_rgb_without_its_name_or_its_segments(labels):
    (pixels, ink), (photometric, planar, is_rgb) = named(), labels
    result = cleaned(as_jpeg(pixels, photometric, planar, keep_rgb=is_rgb))
    assert (result.PhotometricInterpretation, result.PlanarConfiguration) == ("RGB", 0)
    assert not result.pixel_array[ink].any()
    assert np.abs(result.pixel_array[40:] - pixels[40:, :, None].astype(int)).mean() < 4
    assert len(result.PixelData) == 3 * pixels.size


@pytest.mark.parametrize("options", [Options(), Options(pixels=False)])
def test_pixels_that_contradict_their_header_never_leave(options):
    dataset = as_jpeg(named()[0], "YBR_FULL_422")
    dataset.Rows, dataset.Columns = dataset.Columns, dataset.Rows
    with pytest.raises(BadInputError, match="does not agree with the header"):
        cleaned_bytes(dataset, options)


def test_frames_past_the_stated_number_are_cleaned_and_counted():
    (last, ink), dataset = named(), an_image(pixels=tissue(64, 160))
    dataset.PixelData += last.tobytes()
    result = cleaned(dataset)
    assert (result.NumberOfFrames, result.SOPClassUID) == (2, uid.UltrasoundMultiFrameImageStorage)
    assert not result.pixel_array[:, ink].any()


def test_what_the_window_hides_is_erased_too():
    pixels = tissue(120, 160) // 4
    pixels[:70] = 150
    hidden = write(pixels, "OKAFOR", (4, 20), size=16) | draw_barcode(pixels, "Aztec", (125, 35), ink=120)
    dataset = an_image(pixels=pixels)
    dataset.WindowCenter, dataset.WindowWidth = 30, 60
    result = cleaned(dataset)
    assert not result.pixel_array[hidden].any()
    assert (result.WindowCenter, result.WindowWidth) == (30, 60)


def test_pixels_that_are_not_square_stay_as_they_are_stored():
    square = tissue(120, 240)
    hidden = write(square, "OKAFOR N", (10, 20)) | draw_barcode(square, "QRCode", (180, 40))
    pixels = np.repeat(square, 2, axis=0)
    dataset = an_image(pixels=pixels)
    dataset.PixelAspectRatio = [1, 2]
    result = cleaned(dataset)
    assert result.PixelAspectRatio == [1, 2]
    assert not result.pixel_array[np.repeat(hidden, 2, axis=0)].any()
    assert np.array_equal(result.pixel_array[190:], pixels[190:])


def test_what_follows_the_last_frame_is_not_copied_with_uncleaned_pixels():
    dataset = an_image(pixels=tissue(16, 16))
    dataset.PixelData += b"OKAFOR"
    assert cleaned(dataset, Options(pixels=False)).PixelData == tissue(16, 16).tobytes()
