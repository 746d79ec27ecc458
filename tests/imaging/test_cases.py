"""Files of the kinds that other tools get wrong, with real tissue in them."""

import json

import numpy as np
import pytest

from cadx.domain.errors import BadInputError
from cadx.imaging.files import open_picture
from cadx.imaging.markup.reader import read_markup
from support.shared import shared

AS_CONTROL = (
    "planar1_jpeg",
    "planar1_j2k",
    "ybr_jpeg_adobe_marker",
    "ybr_partial_jpeg",
    "ybr_jpeg_labelled_rgb_no_jfif",
    "native_444_labelled_422",
)


def case(name):
    return shared(f"cases/files/{name}{'' if '.' in name else '.dcm'}")


def frames_of(name):
    with open_picture(case(name)) as picture:
        return np.stack([np.atleast_3d(frame) for _, frame in picture.stream()]).astype(int)


def length_on(name, *line):
    with open_picture(case(name)) as picture:
        return str(picture.calibration.measure(*line))


def test_each_case_gives_its_true_picture():
    for control, names in {
        "control_jpeg": AS_CONTROL,
        "frames_control": ("frames_says_2", "frames_no_count", "frames_stack.tif"),
        "meta_without_preamble": ("says_explicit_is_implicit", "says_implicit_is_explicit"),
    }.items():
        true = frames_of(control)
        for name in names:
            shown = frames_of(name)
            assert len(shown) == len(true) and np.abs(shown - true).mean() < 2, name
    assert len(frames_of("frames_control")) == 6
    assert frames_of("window_8bit").mean() == pytest.approx(107, abs=1)
    assert length_on("spectrum_over_scan", (20, 120), (120, 120)) == "100 px"
    assert length_on("enhanced_volume", (20, 120), (120, 120)) == "10.0 mm"
    with open_picture(case("overlay")) as picture:
        assert read_markup(picture, picture.header).label.place == "Left 2:00"
    with pytest.raises(BadInputError, match="swapped"):
        frames_of("rows_columns_swapped")


def test_the_ai_sees_the_true_shape_and_answers_in_the_files_own_pixels(cadx):
    def lesions(*arguments):
        return [json.loads(line)["lesions"][0] for line in cadx("analyse", *arguments, "--json").out.splitlines()]

    square, tall, wide = lesions(*map(case, ("pixels_square", "pixels_3_2", "pixels_2_3_no_region")))
    for lesion, down in ((tall, 2 / 3), (wide, 3 / 2)):
        assert lesion["malignancy"] == pytest.approx(square["malignancy"], abs=0.1)
        assert lesion["descriptors"]["orientation"] == square["descriptors"]["orientation"]
        assert lesion["box"] == pytest.approx(np.multiply(square["box"], (1, down, 1, down)), abs=8)
    assert tall["size_mm"] == pytest.approx(square["size_mm"], abs=0.8)
    (boxed,) = lesions(case("pixels_3_2"), "--roi", ",".join(map(str, tall["box"])))
    assert boxed["box"] == tall["box"] and boxed["malignancy"] == pytest.approx(tall["malignancy"], abs=0.1)
