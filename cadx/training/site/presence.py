"""Teach the finder what a site's normal tissue looks like, with a linear head on its features."""

from collections.abc import Sequence

import numpy as np

from cadx.domain.progress import Progress
from cadx.models.finder import Finder, presence_score
from cadx.models.odds import linear, logit
from cadx.models.preprocess import Array
from cadx.training.datasets import Sample
from cadx.training.finder.presence import ON_LESION, Proposal, proposals_on
from cadx.training.linear_fits import folds, refit_binary_near

# Fewer than this on either side would teach it one woman's breast, and not a scanner.
LEAST_PATIENTS = 3
# How hard the head is held to no change, for features of unit length.
_PULL = 0.02
# In log odds, below the faintest cancer.
_MARGIN = 0.25


def fit_site_head(samples: Sequence[Sample], finder: Finder, seed: int, progress: Progress) -> Array | None:
    """Gives the head that is added to the finder's own presence score, or None where the site has too little."""
    proposals = [
        one for sample in progress.track("Reading the site's images", samples) for one in _known(sample, finder)
    ]
    return site_head(proposals, finder.heads["presence"], finder.settings["threshold"], seed)


def site_head(proposals: Sequence[Proposal], general: Array, threshold: float, seed: int) -> Array | None:
    """Its bias is set so that no cancer that is shown today is lost, by heads that did not see that patient."""
    truth, patients = np.array([one.on_lesion for one in proposals]), np.array([p.sample.patient for p in proposals])
    if not proposals or min(len(set(patients[truth])), len(set(patients[~truth]))) < LEAST_PATIENTS:
        return None
    features = np.array([one.candidate.features for one in proposals])
    before = np.array([presence_score(one.candidate, general, None) for one in proposals])
    after = before.copy()
    for out in folds(list(patients), 10, seed):
        after[out] += linear(features[out], _fitted(features[~out], before[~out], truth[~out]))
    cut = float(logit(threshold))
    shown = truth & (before >= cut)
    cancers = shown & np.array([bool(one.sample.malignant) for one in proposals])
    # Benign lesions count too, since a site has too few cancers to show where its faintest lies.
    lowest = min(after[cancers].min(initial=np.inf) - _MARGIN, np.quantile(after[shown], 0.05) if shown.any() else cut)
    head = _fitted(features, before, truth)
    head[-1] += cut - min(lowest, 0.0)
    return head


def _fitted(features: Array, before: Array, truth: Array) -> Array:
    mean = features.mean(0)
    pull = _PULL * float(((features - mean) ** 2).sum(1).mean())
    # The finder's own score goes in so large that the pull holds its weight at 1.
    rigid = 1e-3
    start = np.concatenate([[1 / rigid], np.zeros(features.shape[1] + 1)])
    head = refit_binary_near(start, np.column_stack([before * rigid, features - mean]), truth, pull)[1:]
    head[-1] -= mean @ head[:-1]
    return head


def _known(sample: Sample, finder: Finder) -> list[Proposal]:
    """The candidates that the reader's word makes a lesion, or no lesion."""
    proposals = proposals_on(sample, sample.picture(), finder)
    if sample.is_normal:
        return proposals
    return [
        one for one in proposals if one.on_lesion or (sample.dismissed and one.box.iou(sample.dismissed) > ON_LESION)
    ]
