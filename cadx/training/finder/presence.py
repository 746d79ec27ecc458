"""Fit the chance that a candidate is a lesion, and the threshold from which it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cadx.domain.geometry import Box
from cadx.imaging.picture import Picture
from cadx.models.finder import Candidate, Finder
from cadx.models.preprocess import Array
from cadx.models.targets import scans_of
from cadx.training.datasets import Sample
from cadx.training.linear_fits import refit_binary_near

# An outline is on a labelled lesion if their boxes overlap by this much.
ON_LESION = 0.1
# The share of the validation cancers that have a candidate on them which is still shown.
CANCERS_SHOWN = 0.99


@dataclass(frozen=True, eq=False)
class Proposal:
    """A candidate on a labelled image, with its box in the whole image's pixels."""

    sample: Sample
    candidate: Candidate
    box: Box

    @property
    def on_lesion(self) -> bool:
        return bool(self.sample.box and self.box.iou(self.sample.box) > ON_LESION)


def proposals_on(sample: Sample, picture: Picture, finder: Finder) -> list[Proposal]:
    return [
        Proposal(sample, candidate, candidate.outline.box.moved(area.x, area.y))
        for scan, area in scans_of(picture.frame(0), picture.calibration, None).readable
        for candidate in finder.candidates(scan)
    ]


def fit_presence(scores: Array, truth: Array) -> Array:
    """Fits a head on the candidates' scores, held near their plain mean."""
    return refit_binary_near(np.append(np.full(scores.shape[1], 1 / scores.shape[1]), 0), scores, truth, 2.0)


def least_presence(cancers: Sequence[float]) -> float:
    """Gives the threshold that the cancers' candidates pass. A few plain cancers cannot raise it past 0.9."""
    return round(min(0.9, float(np.quantile(cancers, 1 - CANCERS_SHOWN, method="lower"))) - 1e-4, 4)
