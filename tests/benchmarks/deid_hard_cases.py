"""White text on the brightest tissue, plain tissue, and barcodes, on test-split images of BUS-BRA and BrEaST.

A third of the images are as published, a third have their gain raised by 30%, and a third their mid-tones lifted. The
rules were tuned on training-split images with the first five Latin fonts, and these stamps use the other five. A stamp
counts if at least 60% of its ink differs from the tissue by 8 grey levels, and is erased when at most 1% of that ink is
left. A barcode is erased when at most 5% of it is left. Every fifth image has been through JPEG.
"""

import cv2
import numpy as np

from benchmarks.deid_erasure import share
from cadx.training.datasets import read_samples
from support.barcodes import LINEAR, MATRIX, draw_barcode
from support.cleaned import cleaned
from support.samples import an_image
from support.shared import shared
from support.stamps import LATIN, stamp_on_brightest

IMAGES, SEED = 110, 2028
# Ink and paper: a label, an inverted one, a faded one, and white straight on the tissue.
LOOKS = [(0, 255), (0, 255), (255, 0), (60, 170), (255, None)]


def brightened(pixels, index):
    return [pixels, np.clip(pixels * 1.3, 0, 255), 255 * (pixels / 255) ** 0.6][index % 3].round().astype(np.uint8)


def blackened(pixels, index):
    """Which pixels are black after cleaning."""
    if index % 5 == 4:
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1], cv2.IMREAD_UNCHANGED)
    return ~np.atleast_3d(cleaned(an_image(pixels=np.maximum(pixels, 1))).pixel_array).any(axis=2)


def white_text(samples, rng):
    for index, sample in enumerate(samples):
        before = brightened(sample.pixels(), index)
        ink = stamp_on_brightest(pixels := before.copy(), rng, LATIN[5:]).ink
        visible = ink & (cv2.absdiff(pixels, before).max(axis=2) >= 8)
        if visible.sum() >= 0.6 * ink.sum():
            yield blackened(pixels, index)[visible].mean() >= 0.99


def plain_tissue(samples):
    return [not blackened(brightened(sample.pixels(), index), index).any() for index, sample in enumerate(samples)]


def barcodes(samples, rng):
    for index, sample in enumerate(samples):
        pixels, (ink, paper) = cv2.resize(sample.grey(), (560, 480)), LOOKS[rng.integers(len(LOOKS))]
        angle = rng.choice([0, 0, 90, rng.integers(360)])
        module = rng.choice([2, 3] if angle % 90 else [1, 1.5, 2, 3])
        kind = (MATRIX + LINEAR)[index % len(MATRIX + LINEAR)]
        symbol = draw_barcode(pixels, kind, (280, 240), module, float(angle), ink, paper, rng.choice([2, 4, 10]))
        yield blackened(pixels, index)[symbol].mean() >= 0.95


def run():
    rng = np.random.default_rng(SEED)
    every = list({sample.image: sample for sample in read_samples([shared("data")]) if sample.split == "test"}.values())
    stamped = [sample for sample in every if sample.source != "BUS-UCLM"]
    samples = [stamped[index] for index in rng.permutation(len(stamped))[:IMAGES]]
    trials = {
        "White text on the brightest tissue erased": white_text(samples, rng),
        # BrEaST's images were published without text.
        "Plain images untouched": plain_tissue([sample for sample in every if sample.source == "BrEaST"]),
        "Barcodes erased": barcodes(samples[:66], rng),
    }
    for name, trial in trials.items():
        outcomes = list(trial)
        yield name, share(sum(outcomes), len(outcomes))
