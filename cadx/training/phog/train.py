"""`cadx train phog`, and the method's cross-validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from cadx.domain.calibration import Calibration
from cadx.domain.progress import Progress
from cadx.models.card import Model, packed, write_model
from cadx.models.phog import neighbour_score, phog
from cadx.models.preprocess import Array
from cadx.models.scan_area import scan_areas
from cadx.training.birads.calibrate import require_both_outcomes
from cadx.training.datasets import Sample
from cadx.training.evaluation.metrics import Bootstrap, at_cut, youden
from cadx.training.folders import RESEARCH_ONLY, Run, data_facts
from cadx.training.linear_fits import folds, platt_scaling
from cadx.training.phog.feature_selection import select_features

_CHOICES = [{"neighbours": neighbours, "cost": cost} for neighbours in (100, 300) for cost in (0.003, 0.03)]


def train_phog(samples: list[Sample], run: Run) -> Model:
    training, held = ([s for s in _proven(samples) if s.split == split] for split in ("train", "validation"))
    require_both_outcomes(training, 2, "Training")
    require_both_outcomes(held, 1, "The validation split")
    run.prepare()
    arrays = _learned(*_table(training, run.progress))
    features, truth = _table(held, run.progress)
    trials = [(choice, np.array([neighbour_score(arrays, row, choice) for row in features])) for choice in _CHOICES]
    choice, scores = max(trials, key=lambda trial: roc_auc_score(truth, trial[1]))
    card = {
        "task": "phog",
        "classes": ["benign", "malignant"],
        "preprocessing": "630 PHOG values from the Canny edges of the whole scan, at 256×256 pixels.",
        "selected_features": len(arrays["selected"]),
        "settings": {**choice, "line": platt_scaling(scores, truth)},
        **data_facts(samples, run.seed),
        "limits": [RESEARCH_ONLY, "Much weaker than the ensemble, and it gives no category."],
    }
    return write_model(run.out, card, {"neighbours.npz": packed(arrays)})


def cross_validated(samples: Sequence[Sample], settings: dict[str, float], progress: Progress) -> dict[str, Any] | None:
    """Ten folds by patient, with the features selected afresh in each. None with too few patients for that."""
    proven = _proven(samples)
    if min(len({s.patient for s in proven if s.malignant is outcome}) for outcome in (True, False)) < 10:
        return None
    features, truth = _table(proven, progress)
    patients = [sample.patient for sample in proven]
    scores = np.zeros(len(proven))
    for out in progress.track("Cross-validating PHOG", list(folds(patients, 10))):
        arrays = _learned(features[~out], truth[~out])
        scores[out] = [neighbour_score(arrays, row, settings) for row in features[out]]
    bootstrap = Bootstrap(patients)
    return {"auc": bootstrap.auc(truth, scores), **at_cut(bootstrap, truth, scores >= youden(truth, scores))}


def _proven(samples: Sequence[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.box and sample.malignant is not None]


def _table(samples: Sequence[Sample], progress: Progress) -> tuple[Array, Array]:
    rows = []
    for sample in progress.track("Measuring edges", samples):
        grey = sample.grey()
        areas = scan_areas(grey, Calibration())
        rows.append(phog(grey[areas[0].box.slices] if len(areas) == 1 else grey))
    return np.array(rows), np.array([sample.malignant for sample in samples], bool)


def _learned(features: Array, truth: Array) -> dict[str, Array]:
    selected = np.array(select_features(features, truth), int)
    mean, spread = features[:, selected].mean(0), features[:, selected].std(0) + 1e-6
    known = (features[:, selected] - mean) / spread
    return {"selected": selected, "mean": mean, "spread": spread, "known": known, "malignant": truth}
