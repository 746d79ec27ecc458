"""Fit the heads that suggest descriptors, and keep those that beat always giving the commonest value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cadx.domain.lexicon import LEXICONS
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.models.descriptors import MEASURES, lesion_features, suggested_value
from cadx.models.finder import Finder
from cadx.models.odds import linear
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array
from cadx.models.targets import marked
from cadx.training.datasets import Sample
from cadx.training.evaluation.metrics import Bootstrap
from cadx.training.linear_fits import folds, logistic_head

_COST = 0.1
# How freely the finder's hundreds of features are weighted, beside the plain measures. Cross-validation chooses.
_FREEDOMS = (0.0, 0.15, 0.3)
# A descriptor is offered if it beats the commonest value in this share of resamples.
_SURE = 0.9


@dataclass
class Descriptors:
    terms: dict[str, list[str]] = field(default_factory=dict)
    heads: dict[str, Array] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)


def fit_descriptors(samples: Sequence[Sample], finder: Finder, outliner: Outliner, progress: Progress) -> Descriptors:
    """Learns from our own outlines, which are smoother than the published ones."""
    described = []
    for sample in progress.track("Learning descriptors", [sample for sample in samples if sample.descriptors]):
        if sample.box and (target := marked(sample.picture(), Mark.around(sample.box), outliner)).outline:
            close_up = finder.close_up(target.scan, target.focus)
            described.append((sample, lesion_features(target.scan, target.outline, close_up)))
    fitted = Descriptors()
    for name, descriptor in LEXICONS["5"].descriptors.items():
        rows = [
            (s.patient, s.descriptors[name], f) for s, f in described if s.descriptors.get(name) in descriptor.values
        ]
        if len(rows) < 50:
            continue
        patients, labels, features = (np.array(column) for column in zip(*rows, strict=True))
        values, counts = np.unique(labels, return_counts=True)
        if np.sort(counts)[:-1].sum() < 10:
            continue
        trials = {freedom: _cross_validated(name, patients, labels, features, freedom) for freedom in _FREEDOMS}
        freedom = max(trials, key=lambda freedom: (trials[freedom][0] == labels).mean())
        suggested, bootstrap = trials[freedom][1], Bootstrap(list(patients))
        given, right, commonest = suggested != "", suggested == labels, labels == values[counts.argmax()]
        offered = bool((bootstrap.means(right, given) > bootstrap.means(commonest, given)).mean() >= _SURE)
        fitted.figures[name] = {
            "right_if_always_given": {str(key): int((each[0] == labels).sum()) for key, each in trials.items()},
            "given": bootstrap.share(given),
            "accuracy": bootstrap.share(right, given),
            "commonest_value": bootstrap.share(commonest, given),
            "offered": offered,
        }
        if offered:
            fitted.terms[name], fitted.heads[name] = values.tolist(), _head(features, labels, freedom)
    return fitted


def _head(features: Array, labels: Array, freedom: float) -> Array:
    return logistic_head(features, labels, _COST, np.where(np.arange(features.shape[1]) < MEASURES, 1, freedom))


def _cross_validated(name: str, patients: Array, labels: Array, features: Array, freedom: float) -> tuple[Array, Array]:
    """Gives each lesion's likeliest value, and what would be suggested, from heads that did not see its patient."""
    likeliest, suggested = np.empty_like(labels), np.empty_like(labels)
    for out in folds(list(patients), 10):
        head, values = _head(features[~out], labels[~out], freedom), np.unique(labels[~out])
        likeliest[out] = values[linear(features[out], head).argmax(1)]
        suggested[out] = [suggested_value(name, values.tolist(), head, one) or "" for one in features[out]]
    return likeliest, suggested
