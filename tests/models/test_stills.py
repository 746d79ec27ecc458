"""The shipped models on stills."""

import cv2
import numpy as np
import pytest

from cadx.domain.calibration import Calibration, Region
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.domain.lexicon import LEXICONS
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.suggestion import Analysis
from cadx.imaging.picture import Still
from support import scans
from support.phantoms import BENIGN, CANCER, scan, tissue
from support.scans import analyser, on_screen, tinted, with_flow


def analysed(pixels):
    return analyser().analyse(Still(pixels), Progress())


@pytest.mark.parametrize(("name", "suspicious"), [(scans.CANCER, True), (scans.BENIGN, False)])
def test_a_real_lesion_is_found_outlined_and_rated(name, suspicious):
    grey, box = scans.scan(name)
    analysis = analysed(grey)
    (lesion,) = analysis.lesions
    assert lesion.box.iou(box) > 0.7
    assert (lesion.category == "4/5", analysis.malignancy > 0.5) == (suspicious, suspicious)
    assert 20 <= len(lesion.contour) <= 48 and all(map(lesion.box.holds, lesion.contour))
    assert sum(lesion.probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert [np.max(member.heat) for member in lesion.members.values()] == [255] * 3
    assert lesion.size_mm is None
    assert lesion.descriptors["shape"] == ("irregular" if suspicious else "oval")
    assert all(LEXICONS["5"].descriptors[name].allows((term,)) for name, term in lesion.descriptors.items())
    assert Analysis.model_validate_json(analysis.model_dump_json()) == analysis


def test_on_a_tinted_screen_places_are_in_the_whole_images_pixels():
    grey, box = scan(CANCER)
    (lesion,) = analysed(tinted(on_screen(grey), (1, 0.85, 0.6))).lesions
    assert lesion.box.iou(box.moved(170, 90)) > 0.7
    assert lesion.heat_window.overlap(lesion.box) == lesion.box
    assert lesion.category == "4/5"


def test_a_split_screen_takes_the_worse_of_its_two_lesions():
    benign, cancer = scan(BENIGN)[0], scan(CANCER)[0]
    analysis = analysed(np.hstack([cv2.resize(benign, cancer.shape[::-1]), cancer]))
    assert [lesion.box.x > cancer.shape[1] for lesion in analysis.lesions] == [True, False]
    assert analysis.malignancy == analysis.lesions[0].malignancy > 0.5


def test_a_cancer_that_fills_the_picture_is_found():
    grey, box = scan(CANCER)
    close = grey[box.grown(0.05 * box.w, 0.05 * box.h).clipped(*grey.shape[::-1]).slices]
    assert analysed(cv2.resize(close, None, fx=3, fy=3)).category == "4/5"


def test_a_small_lesion_is_found_in_a_panorama():
    grey, box = scan(BENIGN)
    beside = np.pad(tissue(), ((0, 0), (0, 2 * grey.shape[1])), mode="reflect")
    (lesion,) = analysed(np.hstack([beside, grey])).lesions
    assert lesion.box.iou(box.moved(beside.shape[1], 0)) > 0.6


def test_no_lesion_is_never_called_normal():
    analysis = analysed(tissue())
    assert (analysis.status, analysis.malignancy) == ("no_lesion", None)
    assert "normal" not in analysis.reason.lower()


@pytest.mark.parametrize(("slack", "shift"), [(0, 0), (0.35, 0), (-0.12, 0), (0.1, 0.2)])
def test_a_hand_drawn_box_stays_as_given_and_keeps_the_verdict(slack, shift):
    grey, box = scan(CANCER)
    drawn = box.grown(slack * box.w, slack * box.h).moved(round(shift * box.w), 0).clipped(*grey.shape[::-1])
    opinion = analyser().assess(Still(grey), Mark.around(drawn))
    assert (opinion.box, opinion.category) == (drawn, "4/5")
    assert opinion.size_px == pytest.approx((box.w, box.h), rel=0.2)


def test_a_box_is_analysed_where_the_image_would_be_declined():
    grey, box = scan(CANCER)
    assert analysed(with_flow(grey, box)).status == "unsuitable"
    assert analyser().assess(Still(with_flow(grey, box)), Mark.around(box)).category == "4/5"
    for tiny in (Box(0, 0, 4, 4), Box(2, 2, 30, 4)):
        assert analyser().assess(Still(np.zeros((40, 40), np.uint8)), Mark.around(tiny)).box == tiny


def test_one_click_outlines_a_lesion():
    grey, box = scan(BENIGN)
    assert analyser().assess(Still(grey), Mark(kind="spot", points=[box.centre])).box.iou(box) > 0.7


def test_a_readers_outline_is_kept_and_measured_on_each_axis_own_scale():
    picture = Still(scan(BENIGN)[0])
    picture.calibration = Calibration((Region(Box(0, 0, picture.width, picture.height), 0.1, 0.3),))
    points = ((60.0, 80.0), (110.0, 60.0), (159.0, 80.0), (110.0, 109.0))
    opinion = analyser().assess(picture, Mark(kind="outline", points=points))
    assert (opinion.contour, opinion.outlined_by) == (points, "reader")
    assert (opinion.size_px, opinion.size_mm) == ((100, 50), (10, 15))
    assert opinion.descriptors["orientation"] == "not parallel"


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        (Mark.around(Box(900, 900, 50, 50)), "outside the image"),
        (Mark.around(Box(10, 10, 50, 50), frame=1), "no frame 1"),
        (Mark(kind="spot", points=[(-5, 20)]), "outside the image"),
        (Mark(kind="spot", points=[(50, 50)]), "outline nothing"),
    ],
)
def test_a_mark_that_cannot_be_read_names_the_cause(mark, cause):
    with pytest.raises(BadInputError, match=cause):
        analyser().assess(Still(np.zeros((200, 200), np.uint8)), mark)


@pytest.mark.parametrize("name", [BENIGN, CANCER])
def test_the_resnets_heat_is_not_pushed_into_a_corner(name):
    grey, box = scan(name)
    heat = np.array(analyser().assess(Still(grey), Mark.around(box)).members["resnet50"].heat)
    assert heat[1:3, 1:3].max() == 255 and heat[-1, 0] < 128
