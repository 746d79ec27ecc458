import io
import random
import struct

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut

from cadx.app.studies import viewing, worklist
from cadx.domain.calibration import Region
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.study import StudyFilter
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.imaging.files import open_picture
from support.samples import an_image, encoded
from support.shared import shared

SET_ASIDE = {"ge_vingmed_jpegxl_cine.dcm": "JPEG XL", "philips_jpegls_stray_item.dcm": "stray item"}


def vendor(name):
    return DicomPicture(read_dicom(io.BytesIO(shared(f"dicom/files/{name}.dcm").read_bytes())))


def opened(data):
    return DicomPicture(read_dicom(io.BytesIO(data)))


def test_every_vendor_file_opens_as_pydicom_reads_it_or_names_its_fault():
    paths = sorted(shared("dicom/files").iterdir())
    assert len(paths) > 20
    for path in paths:
        if path.name in SET_ASIDE:
            with pytest.raises(BadInputError, match=SET_ASIDE[path.name]), open_picture(path):
                pass
            continue
        dataset = pydicom.dcmread(path)
        with open_picture(path) as picture:
            whole = dataset.pixel_array if picture.frames > 1 else dataset.pixel_array[None]
            for index in {0, picture.frames - 1}:
                # JPEG decoders may round differently.
                assert np.abs(picture.stored(index).astype(int) - whole[index]).mean() < 1.5, path.name
                assert picture.frame(index).dtype == np.uint8


@pytest.mark.parametrize(
    "twins",
    [
        ("philips_palette", "philips_palette_bigendian"),
        ("philips_palette", "philips_palette_rle_2f"),
        ("acme_rgb_planar0", "acme_rgb_planar1"),
        ("ge_rgb", "ge_j2k_lossless_rct"),
    ],
)
def test_one_image_in_two_encodings_has_the_same_colours(twins):
    assert np.array_equal(*(vendor(name).frame(0) for name in twins))


def test_colours_are_converted_once():
    red, green, blue = vendor("philips_palette").frame(0)[5, 300]
    assert blue > green > red
    for name in ("acuson_ybrfull_rle_planar1", "sonosite_ybr422_jpeg_cine"):
        assert np.median(np.ptp(vendor(name).frame(0), axis=2)) <= 4
    aloka = vendor("aloka_segmented_palette16")
    assert np.array_equal(aloka.frame(0), apply_color_lut(aloka.stored(0), aloka.header) >> 8)


def test_the_philips_caliper_measures_as_labelled():
    assert str(vendor("philips_palette").calibration.measure((460, 426), (499, 437))) == "10.6 mm"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("sonosite_ybr422_jpeg_cine", "resized"),
        ("acuson_jpeg_cine_fragmented_nobot", "negative"),
        ("ge_rgb", "no ultrasound region"),
    ],
)
def test_an_unsound_scale_gives_pixels_and_the_reason(name, reason):
    length = vendor(name).calibration.measure((100, 100), (130, 140))
    assert (str(length), length.mm) == ("50 px", None)
    assert reason in length.reason


def test_clips_have_their_own_frame_rate():
    assert vendor("acme_palette_rle_cine").frames_per_second == pytest.approx(1000 / 76)
    assert opened(encoded(an_image(frames=3, frames_per_second=12.5))).frames_per_second == 12.5


def test_deflated_and_inverted_images():
    dataset = an_image()
    pixels = opened(encoded(dataset)).frame(0)
    dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation = (
        uid.DeflatedExplicitVRLittleEndian,
        "MONOCHROME1",
    )
    assert np.array_equal(opened(encoded(dataset)).frame(0), 255 - pixels)


def test_a_photo_is_turned_by_its_exif(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (40, 20)).save(tmp_path / "a.jpg", exif=exif)
    with open_picture(tmp_path / "a.jpg") as picture:
        assert (picture.width, picture.height) == (20, 40)


def jpeg_clip():
    dataset, frame = an_image(frames=3), io.BytesIO()
    Image.fromarray(dataset.pixel_array[0]).save(frame, "JPEG")
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate([frame.getvalue()] * 3), uid.JPEGBaseline8Bit
    return dataset


@pytest.mark.parametrize("make", [an_image, jpeg_clip])
def test_a_file_cut_anywhere_is_refused(make):
    data = encoded(make())
    for length in [*range(0, 900, 7), *random.Random(1).sample(range(len(data)), 40), len(data) - 1]:
        with pytest.raises(BadInputError):
            opened(data[:length])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"Rows": 60000, "Columns": 60000}, "megapixels"),
        ({"NumberOfFrames": 10**9}, "frames"),
        ({"NumberOfFrames": 5000}, "fewer pixels"),
    ],
)
def test_a_header_that_lies_about_its_size_is_refused(changes, cause):
    dataset = an_image()
    dataset.update(changes)
    with pytest.raises(BadInputError, match=cause):
        opened(encoded(dataset))


def test_a_value_that_claims_gigabytes_is_refused_unread():
    dataset = an_image()
    dataset.add_new(0x00091001, "OB", b"MARK")
    data = encoded(dataset).replace(struct.pack("<I", 4) + b"MARK", struct.pack("<I", 2**32 - 2) + b"MARK")
    with pytest.raises(BadInputError, match="limit of 256 MB"):
        opened(data)


def test_deep_nesting_is_refused():
    dataset = inner = an_image()
    for _ in range(40):
        inner.ReferencedImageSequence = [Dataset()]
        inner = inner.ReferencedImageSequence[0]
    with pytest.raises(BadInputError, match="nests"):
        opened(encoded(dataset))


def test_damaged_lossless_jpeg_cannot_end_the_process():
    source, chance = shared("dicom/files/philips_jpegll_mono.dcm").read_bytes(), random.Random(0)
    whole, start, refused = opened(source).frame(0), source.index(b"\xff\xd8\xff"), 0
    # Four of these make GDCM abort or fault.
    for _ in range(40):
        data = bytearray(source)
        for _ in range(2):
            data[start + chance.randrange(90)] = chance.randrange(256)
        try:
            opened(data).frame(0)
        except BadInputError:
            refused += 1
    assert refused > 20
    assert np.array_equal(opened(source).frame(0), whole)


def test_damaged_files_are_imported_or_refused_and_nothing_else(session, tmp_path, cadx, caplog):
    chance = random.Random(9)
    rle = an_image()
    rle.compress(uid.RLELossless)
    sources = [encoded(d) for d in (an_image(region=Region(Box(2, 2, 90, 90), 0.1, 0.1)), jpeg_clip(), rle)]
    for number in range(300):
        data = bytearray(chance.choice(sources))
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(132, 1200)] = chance.choice([0, 255, 92, chance.randrange(256)])
        # Another instance each time, so that none is skipped as already held.
        data[-40] = number % 256
        (tmp_path / f"{number}.dcm").write_bytes(data)
    result = cadx("import", tmp_path)
    assert result.code == 1
    assert "Tester" not in result.err
    assert caplog.text == ""
    shown = refused = 0
    for study in worklist.list_studies(session, StudyFilter()):
        for image in viewing.list_images(session, study.id):
            try:
                with viewing.open_image(session, image.id) as picture:
                    shown += picture.frame(image.frames - 1).dtype == np.uint8
            except BadInputError:
                refused += 1
    assert shown > 20
    assert refused > 0
