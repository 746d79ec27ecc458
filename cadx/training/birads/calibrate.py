"""Fit the ensemble's calibration and safety threshold on lesions as users present them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import stats

from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.imaging.picture import Still
from cadx.models.ensemble import CATEGORY, MALIGNANCY, MEMBER_NAMES, Ensemble, pooled
from cadx.models.odds import sigmoid, softmax
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array
from cadx.models.targets import box_mark, marked, search
from cadx.models.verdict import Calibrator
from cadx.training import augment
from cadx.training.datasets import Sample
from cadx.training.evaluation.metrics import Bootstrap
from cadx.training.linear_fits import platt_scaling, refit_near

SENSITIVITY = 0.95
# How sure we are, given so few cancers, that the threshold reaches that sensitivity.
CONFIDENCE = 0.8


@dataclass(frozen=True, eq=False)
class LesionFeatures:
    """The members' pooled features for one lesion, reached by one path."""

    sample: Sample
    path: str
    features: dict[str, Array]


def features_by_path(
    samples: Sequence[Sample], ensemble: Ensemble, outliner: Outliner, progress: Progress
) -> list[LesionFeatures]:
    """By the labelled box, by a hurried box on the image as another scanner might show it, and by our own outline."""
    seen = []
    for index, sample in enumerate(progress.track("Reading lesions as users would", samples)):
        assert sample.box
        rng = np.random.default_rng(index)
        picture = Still(sample.pixels())
        other_scanner = Still(augment.rescan(sample.grey(), rng))
        hurried = augment.hurried(sample.box, picture.width, picture.height, rng)
        targets = {
            "box": marked(picture, box_mark(sample.box), outliner),
            "hand_drawn": marked(other_scanner, box_mark(hurried), outliner),
        }
        for target in search(picture.frame(0), picture.calibration, outliner).targets:
            if target.box.moved(target.area.x, target.area.y).iou(sample.box) > 0.1:
                targets.setdefault("no_box", target)
        seen += [
            LesionFeatures(sample, path, pooled(ensemble.feature_maps(t.scan, t.focus))) for path, t in targets.items()
        ]
    return seen


class Labelled(Protocol):
    @property
    def patient(self) -> str: ...
    @property
    def malignant(self) -> bool | None: ...


def require_both_outcomes(samples: Sequence[Labelled], least: int, purpose: str) -> None:
    ill, well = (len({s.patient for s in samples if s.malignant is outcome}) for outcome in (True, False))
    if min(ill, well) < least:
        raise BadInputError(
            f"{purpose} needs at least {least} patients with a proven cancer and {least} with a proven benign lesion. "
            f"There are {ill} and {well}."
        )


def fit_calibrator(samples: Sequence[Sample], scores: Array) -> Calibrator:
    """`scores` holds each row's logits by member, and must come from heads that never saw the row's patient."""
    proven = np.array([sample.malignant is not None for sample in samples])
    truth = np.array([bool(sample.malignant) for sample in samples])[proven]
    patients = np.array([sample.patient for sample in samples])[proven]
    evidence = scores[proven, :, MALIGNANCY]
    # A lesion's several paths are one piece of evidence.
    weights = np.full(len(truth), len(set(samples)) / len(samples))
    slope, offset = platt_scaling(evidence.mean(1), truth, weights)
    cut = safety_cut(evidence.mean(1)[truth], list(patients[truth]))
    return Calibrator.parse(
        {
            "class_bias": _class_bias(samples, scores[..., CATEGORY]),
            "member_lines": [platt_scaling(evidence[:, i], truth, weights) for i in range(len(MEMBER_NAMES))],
            "line": (slope, offset),
            "threshold": round(float(sigmoid(slope * cut + offset)), 4),
        }
    )


def safety_cut(cancers: Array, patients: Sequence[str]) -> float:
    """A lower confidence bound on the score that 95% of cancers pass.

    Resampling cannot reach below the lowest cancer seen, so with few patients the normal tolerance bound decides.
    """
    order = np.argsort(cancers)
    below = np.cumsum(Bootstrap(patients).weights[:, order], 1)
    quantiles = cancers[order][(below > (1 - SENSITIVITY) * below[:, -1:]).argmax(1)]
    count = max(2, len(set(patients)))
    reach = stats.nct.ppf(CONFIDENCE, count - 1, stats.norm.ppf(SENSITIVITY) * np.sqrt(count)) / np.sqrt(count)
    return float(
        min(np.quantile(quantiles, 1 - CONFIDENCE), cancers.mean() - reach * cancers.std(ddof=min(1, len(cancers) - 1)))
    )


def _class_bias(samples: Sequence[Sample], logits: Array) -> list[float]:
    """Halfway, in the logarithm, between the classes' own frequencies and equal ones, as in training."""
    rated = [index for index, sample in enumerate(samples) if sample.class_index is not None]
    labels = np.array([samples[index].class_index for index in rated], int)
    counts = np.bincount(labels, minlength=3) + 1
    weights = np.sqrt(counts.mean() / counts)[labels] * len(set(samples)) / len(samples)
    # Scaled up so that the pull holds the identity in place and lets only the bias move.
    rigid = 1e-3
    together = np.log(softmax(logits[rated]).mean(1))
    head = refit_near(np.vstack([np.eye(3) / rigid, np.zeros(3)]), together * rigid, labels, 5.0, weights)
    return [round(float(bias), 3) for bias in head[-1]]
