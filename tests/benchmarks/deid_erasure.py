"""Erasure of invented names, IDs and dates, stamped three to an image on test-split images of BUS-BRA and BrEaST.

The stamps are described in support/stamps.py. The files go through `deidentify`, with nothing in their headers that
matches a stamp. A stamp is erased when at most 1% of its ink pixels lie outside solid black: no text reader judges.
A lesion is untouched when every pixel of its mask is as it was.
"""

import tempfile
from pathlib import Path

import numpy as np
from pydicom import dcmread

from cadx.deid import deidentify
from cadx.domain.intervals import wilson
from cadx.training.datasets import read_mask, read_samples
from support.cleaned import KEY
from support.samples import an_image, saved
from support.shared import shared
from support.stamps import stamp

IMAGES, STAMPS_EACH, SEED = 170, 3, 2027


def share(hits, total):
    low, high = wilson(hits, total)
    return f"{hits} of {total}, {hits / total:.1%} (95% interval {low:.1%} to {high:.1%})"


def run():
    rng, cases = np.random.default_rng(SEED), {}
    samples = [sample for sample in read_samples([shared("data")]) if sample.split == "test" and sample.mask]
    with tempfile.TemporaryDirectory() as name:
        for index in rng.permutation(len(samples))[:IMAGES]:
            pixels, lesion = samples[index].pixels().copy(), read_mask(samples[index].mask) > 0
            stamps = stamp(pixels, rng, STAMPS_EACH, lesion)
            cases[saved(an_image(pixels=pixels), Path(name, "in", f"{index}.dcm"))] = pixels, lesion, stamps
        left, changed = [], []
        for outcome in deidentify(Path(name, "in"), Path(name, "out"), KEY):
            (pixels, lesion, stamps), result = cases[outcome.source], dcmread(outcome.written).pixel_array
            left += [one.share_left(result) for one in stamps]
            changed.append((result != pixels).any(axis=2)[lesion].mean())
    yield "Stamps erased", share(sum(part <= 0.01 for part in left), len(left))
    yield "Most of a stamp's ink that was left", f"{max(left):.1%}"
    yield "Lesions untouched", share(changed.count(0), len(changed))
    yield "Most of a lesion that was erased", f"{max(changed):.1%}"
