"""What a researcher could put back: boxes around simulated text, and boxes at random, on test-split images.

The images and stamps are as in the other two benchmarks. A random box may hold calipers or a scanner's label.
"""

import io

import cv2
import numpy as np

from benchmarks.deid_erasure import share
from benchmarks.deid_hard_cases import brightened
from cadx.deid.beneath import is_unwritten
from cadx.domain.geometry import Box
from cadx.imaging.dicom_file import read_dicom
from cadx.imaging.dicom_picture import DicomPicture
from cadx.training.datasets import read_samples
from support.samples import an_image, encoded
from support.shared import shared
from support.stamps import LATIN, stamp, stamp_on_brightest

IMAGES, SEED = 170, 2029


def passes(pixels, box):
    picture = DicomPicture(read_dicom(io.BytesIO(encoded(an_image(pixels=pixels)))))
    return is_unwritten(picture, [box.clipped(picture.width, picture.height)])


def around(ink):
    return Box(*cv2.boundingRect(ink.astype(np.uint8))).grown(3, 3)


def run():
    rng, text, tissue = np.random.default_rng(SEED), [], []
    test = (one for one in read_samples([shared("data")]) if one.split == "test" and one.source != "BUS-UCLM")
    samples = list({sample.image: sample for sample in test}.values())
    for index, chosen in enumerate(rng.permutation(len(samples))[:IMAGES]):
        plain = brightened(samples[chosen].pixels(), index)
        stamped, white = plain.copy(), plain.copy()
        text += [passes(stamped, around(one.ink)) for one in stamp(stamped, rng, 2, np.zeros(plain.shape[:2]))]
        text.append(passes(white, around(stamp_on_brightest(white, rng, LATIN).ink)))
        size = rng.integers((40, 14), (160, 45))
        tissue.append(passes(plain, Box(*rng.integers(0, plain.shape[1::-1] - size).tolist(), *size.tolist())))
    yield "Boxes of text refused", share(text.count(False), len(text))
    yield "Random boxes allowed", share(sum(tissue), len(tissue))
