"""The simulator's truth, real pairs, and the networks that only training sees."""

import shutil

import numpy as np
import pytest
from PIL import Image

from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.imaging.quads import flattened
from cadx.models.preprocess import resized
from cadx.training.datasets import Sample
from cadx.training.photos.layouts import HELD_OUT, TRAINING
from cadx.training.photos.real_pairs import listed_pairs, matched_pairs
from cadx.training.photos.sheets import simulated_sheet
from support import scans
from support.paper import on_a_desk, report_page
from support.phantoms import CANCER, scan, scan_path
from support.scans import analyser


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


@pytest.mark.parametrize("seed", range(12))
def test_a_simulated_panels_corners_hold_its_scan_upright_and_inside_the_photo(seed):
    layouts = (TRAINING + HELD_OUT)[seed % 9 :][:1]
    samples = [Sample("", "", "train", scan_path(CANCER))] * (1 + seed % 8)
    sheet = simulated_sheet(samples, layouts, 900, np.random.default_rng(seed))
    assert len(sheet.panels) == len(samples) and not set(TRAINING) & set(HELD_OUT)
    for panel in sheet.panels:
        assert np.all((panel.quad >= 0) & (panel.quad <= sheet.shot.pixels.shape[1::-1]))
        cut = flattened(sheet.shot.electronic, panel.scan, 16, 16)
        assert likeness(cut[1:-1, 1:-1], resized(scan(CANCER)[0], 16, 16)[1:-1, 1:-1]) > 0.85


def test_real_pairs_are_matched_to_their_originals_however_the_page_lies(tmp_path):
    from support.scans import BENIGN, CANCER, scan, scan_path

    page = report_page([scan(name)[0] for name in (BENIGN, CANCER)])
    Image.fromarray(np.rot90(on_a_desk(*page)[0])).save(tmp_path / "sheet.jpg")
    for name in (CANCER, BENIGN, "bus_0001-l"):
        shutil.copy(scan_path(name), tmp_path)

    def pairs(*rows):
        (tmp_path / "pairs.csv").write_text("\n".join(["Photo;Original;Patient;Pathology", *rows]))
        return matched_pairs(listed_pairs(tmp_path), analyser().cutter, Progress())

    cancer, benign = pairs(f"sheet.jpg;{CANCER}.png;007;Malignant", "", f"sheet.jpg;{BENIGN}.png;8;benign")
    assert (cancer.sample.malignant, cancer.sample.patient, benign.sample.malignant) == (True, "007", False)
    for pair in (cancer, benign):
        assert likeness(pair.photo[30:-30, 30:-30], pair.original[30:-30, 30:-30]) > 0.8
    with pytest.raises(BadInputError, match="No picture on it is like bus_0001-l"):
        pairs("sheet.jpg;bus_0001-l.png;9;benign")
    with pytest.raises(BadInputError, match="benign or malignant"):
        pairs(f"sheet.jpg;{CANCER}.png;9;unknown")


@pytest.mark.download
def test_the_discriminator_learns_to_tell_and_the_generator_to_restore():
    import keras

    from cadx.models.networks.photos import Pix2Pix

    keras.utils.set_random_seed(0)
    original = resized(scans.scan(scans.CANCER)[0], 256, 256)[None, ..., None] / np.float32(255)
    pairs, model = np.concatenate([0.5 + 0.4 * original, original], -1), Pix2Pix()
    model.compile(keras.optimizers.Adam(2e-3), lambda _, losses: losses, jit_compile=False)
    for _ in range(25):
        model.train_on_batch(pairs, np.zeros(1))
    restored = np.asarray(model.generator(pairs[..., :1], training=True))
    assert np.abs(restored - original).mean() < np.abs(pairs[..., :1] - original).mean() / 2
    real, unrestored = (model.discriminator(pairs[:, 64:192, 64:192, channels]) for channels in ([0, 1], [0, 0]))
    assert np.mean(real) > np.mean(unrestored)
