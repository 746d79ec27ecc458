"""Telling lesions from normal tissue, and the rules around that."""

import cv2
import numpy as np
import pytest

from cadx.app.demo import phantom
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.imaging.picture import Still
from cadx.models.analyser import Analyser
from cadx.models.descriptors import lesion_features, orientation, suggested_value
from cadx.models.outline import blobs
from cadx.models.patches import PATCH, WHOLE, as_patches, cells, grid_of, laid_out
from cadx.training.datasets import read_samples
from support.phantoms import BENIGN, CANCER, scan, tissue
from support.scans import analyser
from support.shared import shared


@pytest.mark.parametrize("seed", range(20))
def test_patches_keep_a_views_shape_and_can_be_laid_out_again(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(300, 900, 2)
    columns, rows = grid_of(width, height, WHOLE)
    assert columns / rows == pytest.approx(width / height, rel=0.15) and abs(columns * rows - WHOLE) < 15
    view = rng.random((rows * PATCH, columns * PATCH))
    assert np.array_equal(laid_out(cells(view, PATCH), columns, PATCH), view)
    positions = as_patches(view)[:, PATCH**2 :]
    assert positions.sum(1) == pytest.approx(1) and len(np.unique(positions, axis=0)) == columns * rows


def test_a_plain_blob_does_not_hide_a_fainter_one():
    chance = np.zeros((100, 200), np.float32)
    chance[20:50, 20:60], chance[60:80, 120:150], chance[5:15, 170:190] = 0.99, 0.3, 0.03
    assert [one.box for one in blobs(chance, 0.05)] == [(20, 20, 40, 30), (120, 60, 30, 20)]
    assert len(blobs(chance)) == 1


@pytest.mark.parametrize("name", [BENIGN, CANCER])
def test_presence_alone_decides_what_is_shown_and_a_box_is_always_read(name):
    (grey, box), strict = scan(name), Analyser(threads=1)
    (lesion,) = strict.analyse(Still(grey), Progress()).lesions
    assert lesion.presence > 0.5 and lesion.box.iou(box) > 0.6
    strict.finder.settings["threshold"] = lesion.presence + 1e-3
    assert strict.analyse(Still(grey), Progress()).status == "no_lesion"
    boxed = strict.assess(Still(grey), Mark.around(box))
    assert (boxed.presence, boxed.malignancy > 0.5) == (None, lesion.malignancy > 0.5)


def test_a_second_cancer_beside_a_plainer_one_is_shown():
    (sample,) = (one for one in read_samples([shared("data/BUS-UCLM")]) if one.image.stem == "FLKA_003")
    lesions = analyser().analyse(sample.picture(), Progress()).lesions
    mask = sample.all_masks(sample.grey().shape)
    assert [(one.category, mask[one.box.slices].mean() > 0.5) for one in lesions] == [("4/5", True)] * 2
    assert lesions[0].box.overlap(lesions[1].box).area == 0


def test_simulated_normal_tissue_gets_no_mark():
    assert analyser().analyse(Still(tissue()), Progress()).status == "no_lesion"


def test_real_normal_images_are_mostly_left_alone():
    normal = [s for s in read_samples([shared("data/BUS-UCLM")]) if s.split == "validation" and s.is_normal][::3]
    called = [analyser().analyse(sample.picture(), Progress()).category == "4/5" for sample in normal]
    assert len(called) == 18 and sum(called) <= 3


def test_heat_peaks_on_the_lesion_or_its_shadow_and_never_on_padding():
    grey, box = scan(CANCER)
    grey, box = grey[box.y - 5 :, box.x - 5 :], box._replace(x=5, y=5)
    opinion = analyser().assess(Still(grey), Mark.around(box))
    window = opinion.heat_window
    for heat in (opinion.heat, *(member.heat for member in opinion.members.values())):
        enlarged = cv2.resize(np.array(heat, np.float32), (window.w, window.h))
        y, x = np.add(np.unravel_index(enlarged.argmax(), enlarged.shape), (window.y, window.x))
        assert x >= 0 and y >= 0
        assert heat is not opinion.heat or (box.x <= x <= box.right and y >= box.y)


@pytest.mark.parametrize(("mass", "true"), [(phantom.CANCER, "shadowing"), (phantom.CYST, "enhancement")])
def test_posterior_features_never_contradict_what_plainly_lies_behind_the_mass(mass, true):
    (grey, box), finder = phantom.Phantom(1, mass).frame(), analyser().finder
    features = lesion_features(grey, analyser().outliner.in_box(grey, box), finder.close_up(grey, box))
    values = ["enhancement", "none", "shadowing"]
    # Heads that are each certain of one value.
    heads = [np.vstack([np.zeros((len(features), 3)), 9 * row]) for row in np.eye(3)]
    assert {suggested_value("posterior", values, head, features) for head in heads} == {true, None}
    assert analyser().assess(Still(grey), Mark.around(box)).descriptors.get("posterior", true) == true


def test_a_round_lesion_is_not_taller_than_wide_by_a_pixel():
    assert [orientation(50, height).get("orientation") for height in (40, 50, 51, 55, 56)] == [
        "parallel", "parallel", None, None, "not parallel",
    ]  # fmt: skip
