"""Pixel data that its header describes wrongly gives the true picture, or is set aside with the cause."""

import io
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.pixels import convert_color_space

from cadx.domain.errors import BadInputError
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.pixel_data import PixelFormat, why_unshown
from support.samples import a_scan, an_image, changed, compressed, encoded, picture_of, saved, with_overlay

GREY = a_scan()
RGB = np.dstack([GREY] * 3)
RGB[30:60, 40:90] = (200, 40, 20)
SEPIA = (np.dstack([GREY] * 3) * (0.7, 0.6, 0.5) + 30).astype(np.uint8)
YBR = convert_color_space(RGB, "RGB", "YBR_FULL")


def packed(pixels, kind="JPEG", **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **({"quality": 98} if kind == "JPEG" else {}) | options)
    return stream.getvalue()


def without_jfif(jpeg, marker=b""):
    return jpeg[:2] + marker + jpeg[20:]


def adobe(transform):
    return b"\xff\xee\x00\x0eAdobe\x00d\0\0\0\0" + bytes([transform])


def error(shown, true):
    return np.abs(shown.astype(int) - true).mean()


def by_dcmtk(folder, dataset, *command):
    subprocess.run([*command, saved(dataset, folder / "in.dcm"), folder / "out"], check=True)
    return (folder / "out").read_bytes()


def raw_jpeg(true):
    """RGB samples in a stream that has no marker to say so."""
    stream = io.BytesIO()
    Image.frombytes("YCbCr", true.shape[1::-1], true.tobytes()).save(stream, "JPEG", quality=98, subsampling=0)
    return without_jfif(stream.getvalue())


JPEGS = {
    "JFIF": lambda true: packed(true, subsampling=1),
    "bare and subsampled": lambda true: without_jfif(packed(true, subsampling=1)),
    "bare": lambda true: without_jfif(packed(true, subsampling=0)),
    "Adobe YCbCr": lambda true: without_jfif(packed(true, subsampling=0), adobe(1)),
    "Adobe RGB": lambda true: packed(true, keep_rgb=True),
    "progressive": lambda true: packed(true, progressive=True, subsampling=0),
    "bare RGB": raw_jpeg,
}


@pytest.mark.parametrize("kind", JPEGS)
def test_a_jpeg_has_its_true_colours_under_any_label(kind):
    for label in ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422"):
        for planar in (0, 1):
            dataset = changed(an_image(pixels=RGB), PhotometricInterpretation=label, PlanarConfiguration=planar)
            shown = picture_of(compressed(dataset, uid.JPEGBaseline8Bit, [JPEGS[kind](RGB)])).frame(0)
            assert error(shown, RGB) < 2, (label, planar)


@pytest.mark.parametrize("kind", ["bare", "bare RGB"])
def test_a_tinted_scan_labelled_rgb_tells_its_own_colours(kind):
    dataset = compressed(an_image(pixels=SEPIA), uid.JPEGBaseline8Bit, [JPEGS[kind](SEPIA)])
    assert error(picture_of(dataset).frame(0), SEPIA) < 2


@pytest.mark.parametrize(
    "command",
    [
        ("dcmcjpeg", "+e1"),
        ("dcmcjpeg", "+ee", "+q", "98"),
        ("dcmcjpls", "+in"),
        ("dcmcjpls",),
        ("dcmcrle",),
        ("dcmcjpeg", "+ep", "+q", "98"),
    ],
)
def test_planar_configuration_means_nothing_to_a_compressed_frame(command, tmp_path):
    dataset = pydicom.dcmread(io.BytesIO(by_dcmtk(tmp_path, an_image(pixels=RGB), *command)))
    for planar in (0, 1):
        assert error(picture_of(changed(dataset, PlanarConfiguration=planar)).frame(0), RGB) < 2


@pytest.mark.parametrize(("label", "transform"), [("RGB", 0), ("RGB", 1), ("YBR_RCT", 1), ("YBR_FULL", 1)])
def test_jpeg_2000_under_planar_configuration_1(label, transform):
    dataset = changed(an_image(pixels=RGB), PlanarConfiguration=1, PhotometricInterpretation=label)
    frame = packed(RGB, "JPEG2000", no_jp2=bool(transform), mct=transform)
    assert np.array_equal(picture_of(compressed(dataset, uid.JPEG2000Lossless, [frame])).frame(0), RGB)


def pairs(ybr):
    return np.stack([ybr[:, ::2, 0], ybr[:, 1::2, 0], ybr[:, ::2, 1], ybr[:, ::2, 2]], axis=2)


@pytest.mark.parametrize(
    ("label", "planar", "samples"),
    [
        ("YBR_FULL_422", 0, YBR),
        ("YBR_FULL_422", 0, RGB),
        ("YBR_FULL_422", 0, pairs(YBR)),
        ("YBR_PARTIAL_422", 0, pairs((YBR * np.array([219, 224, 224]) / 255 + (16, 15.6, 15.6)).round())),
        ("YBR_FULL", 0, RGB),
        ("RGB", 0, YBR),
        ("RGB", 1, RGB),
        ("RGB", 0, RGB.transpose(2, 0, 1)),
        ("YBR_FULL", 1, YBR),
    ],
)
@pytest.mark.parametrize("frames", [1, 2])
def test_uncompressed_colour_under_a_wrong_label(label, planar, samples, frames):
    dataset = changed(an_image(pixels=RGB, frames=frames), PhotometricInterpretation=label, PlanarConfiguration=planar)
    picture = picture_of(changed(dataset, PixelData=samples.astype(np.uint8).tobytes() * frames))
    assert picture.frames == frames
    assert error(picture.frame(frames - 1), RGB) < 1


def test_the_stream_overrules_the_header_on_its_coding_and_its_samples():
    grey_as_colour = compressed(an_image(pixels=RGB), uid.JPEGBaseline8Bit, [packed(GREY)])
    assert error(picture_of(grey_as_colour).frame(0), GREY[..., None]) < 1
    colour_as_grey = compressed(an_image(pixels=GREY), uid.JPEGBaseline8Bit, [packed(RGB, "JPEG2000")])
    assert np.array_equal(picture_of(colour_as_grey).frame(0), RGB)


def test_12_bit_jpeg_decodes_as_dcmtk_does(tmp_path):
    deep = changed(an_image(pixels=GREY), BitsAllocated=16, BitsStored=12, HighBit=11)
    deep.add_new("PixelData", "OW", (GREY.astype("<u2") * 16).tobytes())
    data = by_dcmtk(tmp_path, deep, "dcmcjpeg", "+ee", "+bt")
    reference = by_dcmtk(tmp_path, pydicom.dcmread(io.BytesIO(data)), "dcmdjpeg")
    assert np.array_equal(picture_of(data).stored(0), pydicom.dcmread(io.BytesIO(reference)).pixel_array)
    assert error(picture_of(data).frame(0), GREY * (255 / GREY.max())) < 3


def swapped(dataset):
    return changed(dataset, Rows=dataset.Columns, Columns=dataset.Rows)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: swapped(compressed(an_image(pixels=GREY), uid.JPEGBaseline8Bit, [packed(GREY)])), "look swapped"),
        (lambda: swapped(compressed(an_image(pixels=GREY), uid.JPEG2000, [packed(GREY, "JPEG2000")])), "look swapped"),
        (lambda: swapped(an_image(pixels=GREY)), "look swapped"),
        (lambda: swapped(an_image(pixels=a_scan(150, 156))), "look swapped"),
        (lambda: swapped(an_image(pixels=RGB, frames=2)), "look swapped"),
        (lambda: compressed(an_image(), uid.JPEGBaseline8Bit, [packed(GREY)]), "160×120 pixels, and the header says"),
        (lambda: changed(an_image(pixels=GREY), PixelData=RGB.tobytes()), "rows are longer"),
        (lambda: changed(an_image(pixels=GREY), Columns=159), "rows are longer"),
        (lambda: changed(an_image(pixels=RGB, frames=2), Columns=150), "rows are longer"),
        (lambda: changed(an_image(pixels=np.vstack([GREY, 0 * GREY[:30]])), Columns=140), "rows are longer"),
        (lambda: changed(an_image(pixels=GREY), PixelData=(GREY.astype("<u2") * 16).tobytes()), "16 bits to a sample"),
        (lambda: changed(an_image(pixels=GREY), Rows=100), "no whole number of frames"),
        (lambda: compressed(an_image(pixels=GREY, frames=3), uid.JPEGBaseline8Bit, [packed(GREY)] * 2), "holds 2"),
    ],
)
def test_what_cannot_be_reconciled_is_set_aside_on_arrival(make, cause):
    data = encoded(make())
    assert cause in why_unshown(read_dicom(io.BytesIO(data)))
    with pytest.raises(BadInputError, match=cause):
        picture_of(data)


def test_a_conflict_that_only_decoding_shows_is_named_then():
    rle = an_image(pixels=GREY)
    rle.compress(uid.RLELossless)
    later = compressed(an_image(pixels=GREY, frames=2), uid.JPEGBaseline8Bit, [packed(GREY), packed(GREY.T)])
    joined = compressed(an_image(pixels=GREY), uid.JPEGBaseline8Bit, [packed(GREY) * 2])
    for dataset, index, cause in ((swapped(rle), 0, "swapped"), (later, 1, "swapped"), (joined, 0, "several frames")):
        with pytest.raises(BadInputError, match=cause):
            picture_of(dataset).frame(index)


def test_a_split_screen_of_twins_and_a_padded_still_are_left_alone():
    twins = np.hstack([GREY[:, :120]] * 2)
    assert np.array_equal(picture_of(an_image(pixels=twins)).frame(0), twins)
    assert picture_of(changed(an_image(pixels=GREY), PixelData=GREY.tobytes() + bytes(GREY.size))).frames == 1


def test_a_black_screen_with_a_word_on_it_or_a_test_pattern_is_not_taken_for_swapped():
    rng, stated = np.random.default_rng(0), PixelFormat(800, 600, 1, 8, 1, "MONOCHROME2", is_planar=False)
    for place in rng.integers(20, 600, (200, 2)).tolist():
        screen = cv2.putText(np.zeros((600, 800), np.uint8), "LEFT 2:00", place, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255)
        assert stated.row_conflict(screen.ravel(), 1) is None
    assert replace(stated, width=640, height=480).row_conflict((np.arange(640 * 480) % 256).astype(np.uint8), 1) is None


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("padding", [b"left over", b"\xff" * 3000, np.random.default_rng(0).bytes(2400)], ids=len)
def test_padding_after_the_last_frame_is_neither_shown_nor_copied(padding, frames):
    dataset = an_image(pixels=GREY, frames=frames)
    sound = read_dicom(io.BytesIO(encoded(dataset)))
    picture = picture_of(changed(dataset, PixelData=dataset.PixelData + padding))
    assert picture.frames == frames and np.array_equal(picture.frame(0), GREY)
    assert b"".join(picture.file.unpadded_element()) == sound.read(sound.element)


@pytest.mark.parametrize("stated", [None, 0, 1, 2, 5])
@pytest.mark.parametrize("kind", ["native", "jpeg", "fragmented", "rle"])
def test_a_clip_has_the_frames_that_its_data_holds(kind, stated):
    frames = [a_scan(seed=seed) for seed in range(5)]
    dataset = changed(an_image(pixels=GREY, frames=5), PixelData=np.stack(frames).tobytes())
    if kind == "rle":
        dataset.compress(uid.RLELossless)
    elif kind != "native":
        layout = {"fragments_per_frame": 3, "has_bot": False} if kind == "fragmented" else {}
        compressed(dataset, uid.JPEGBaseline8Bit, list(map(packed, frames)), **layout)
    picture = picture_of(changed(dataset, NumberOfFrames=stated))
    assert picture.frames == 5
    assert max(error(shown, frames[index]) for index, shown in picture.stream()) < 1


def a_lut():
    item = Dataset()
    item.LUTDescriptor = [128, 0, 8]
    item.add_new("LUTData", "US", [2 * level + 1 for level in range(128)])
    return [item]


@pytest.mark.parametrize(
    ("attributes", "option"),
    [
        ({"WindowCenter": 32, "WindowWidth": 64}, "+Wi"),
        ({"WindowCenter": [90, 128], "WindowWidth": [120, 256], "PhotometricInterpretation": "MONOCHROME1"}, "+Wi"),
        ({"WindowCenter": 100, "WindowWidth": 200, "RescaleSlope": 2, "RescaleIntercept": -50}, "+Wi"),
        ({"WindowCenter": 90, "WindowWidth": 100, "VOILUTFunction": "SIGMOID"}, "+Wi"),
        ({"VOILUTSequence": a_lut()}, "+Wl"),
    ],
)
def test_an_8_bit_window_shows_as_in_dcmtk(attributes, option, tmp_path):
    dataset = changed(an_image(pixels=GREY), **attributes)
    reference = np.asarray(Image.open(io.BytesIO(by_dcmtk(tmp_path, dataset, "dcm2pnm", option, "1"))))
    picture = picture_of(dataset)
    assert error(picture.frame(0), reference) < 1 < error(GREY, reference)
    assert picture.is_windowed and np.array_equal(picture.stored(0), GREY)


@pytest.mark.parametrize(("centre", "width"), [(127, 254), (128, 256), (2048, 4096), (0, 0), (0, 1)])
def test_a_window_that_says_nothing_or_would_blank_the_picture_is_not_applied(centre, width):
    picture = picture_of(changed(an_image(pixels=GREY), WindowCenter=centre, WindowWidth=width))
    assert np.array_equal(picture.frame(0), GREY) and not picture.is_windowed


def test_overlay_planes_lie_where_dcmtk_draws_them_and_stay_out_of_the_frame(tmp_path):
    plane = np.eye(21, 35, dtype=np.uint8)
    dataset = with_overlay(with_overlay(an_image(pixels=GREY // 2), plane, (-4, 10)), plane, (110, 140), 0x6002)
    reference = np.asarray(Image.open(io.BytesIO(by_dcmtk(tmp_path, dataset, "dcm2pnm"))))
    picture = picture_of(dataset)
    assert np.array_equal(picture.ink(0).mask, reference == 255)
    assert np.array_equal(picture.frame(0), GREY // 2)


def test_an_overlay_lies_on_the_frames_that_it_names_and_a_damaged_one_says_so():
    planes = np.stack([np.eye(5, 7, dtype=np.uint8), np.ones((5, 7), np.uint8)])
    clip = picture_of(with_overlay(an_image(frames=4), planes, first_frame=2))
    assert [0 if clip.ink(index).mask is None else clip.ink(index).mask.sum() for index in range(4)] == [0, 5, 35, 0]
    on_all = with_overlay(an_image(frames=3), planes[0])
    assert picture_of(on_all).ink(2).mask.sum() == 5 and not picture_of(on_all).ink(2).is_damaged
    on_all[0x6000, 0x10].value = 500
    assert picture_of(on_all).ink(0).is_damaged
