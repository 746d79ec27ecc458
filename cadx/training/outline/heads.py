"""Fit the head that tells ultrasound from other pictures, on the outline network's features."""

from collections.abc import Sequence

import numpy as np

from cadx.models.odds import linear
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array
from cadx.training import augment
from cadx.training.datasets import Sample, read_mask
from cadx.training.folders import Run
from cadx.training.linear_fits import logistic_head
from cadx.training.outline.not_ultrasound import other_picture
from cadx.training.outline.views import lesion_free

_EXAMPLES = 300


def fit_ultrasound(
    training: Sequence[Sample], held: Sequence[Sample], outliner: Outliner, run: Run
) -> tuple[Array, float]:
    """A linear head, and its cut. Declining a real scan is the worse fault, so the cut lies well on the other side."""
    rng = np.random.default_rng(run.seed)

    def scan(sample: Sample) -> Array:
        assert sample.mask and sample.box
        grey = sample.grey()
        tissue = lesion_free(grey, read_mask(sample.mask), grey.shape[1], rng) if rng.random() < 0.25 else None
        grey = augment.rescan(grey if tissue is None else tissue, rng)
        augment.annotate(grey, sample.box, rng)
        return grey

    def texture(grey: Array) -> Array:
        return outliner.survey(grey, mirrored=False).texture

    chosen = [training[index] for index in rng.permutation(len(training))[:_EXAMPLES]]
    pairs = [(texture(scan(s)), texture(other_picture(rng))) for s in run.progress.track("Learning ultrasound", chosen)]
    head = logistic_head(np.concatenate(pairs), np.tile([1, 0], len(pairs)), 0.05)[:, 1]
    lowest = min(float(linear(outliner.survey(sample.grey()).texture, head)) for sample in held)
    return head, round(min(0.0, lowest) - 1, 2)
