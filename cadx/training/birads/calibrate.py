"""Fit the ensemble's calibration and safety threshold on lesions as users present them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score

from cadx.domain.errors import BadInputError
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.imaging.picture import Still
from cadx.models.card import Card, Model, dependencies, write_model
from cadx.models.ensemble import CATEGORY, MALIGNANCY, Ensemble, member_scores
from cadx.models.finder import Finder
from cadx.models.lesion_view import LesionView
from cadx.models.odds import sigmoid, softmax
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array
from cadx.models.targets import marked, scans_of, search
from cadx.models.verdict import Calibrator, joint_score
from cadx.training import augment
from cadx.training.datasets import Sample
from cadx.training.evaluation.metrics import Bootstrap
from cadx.training.finder.presence import ON_LESION
from cadx.training.folders import Run, data_facts, drafted
from cadx.training.linear_fits import platt_scaling, refit_near

SENSITIVITY = 0.95
# How sure we are, given so few cancers, that the threshold reaches that sensitivity.
CONFIDENCE = 0.8
DEPENDS_ON = ("finder/finder.onnx", "outline/outline.onnx")
# The finder's possible shares of the malignancy score. Validation chooses.
_FINDER_WEIGHTS = (0.0, 0.25, 0.5)


@dataclass(frozen=True, eq=False)
class LesionFeatures:
    """The members' pooled features and the finder's evidence for one finding, reached by one path."""

    sample: Sample
    features: dict[str, Array]
    evidence: float


def features_by_path(
    samples: Sequence[Sample], ensemble: Ensemble, finder: Finder, outliner: Outliner, progress: Progress
) -> list[LesionFeatures]:
    """Reads each lesion by its box, by a hurried box on a copy as another scanner might show it, and with no box.

    A normal image gives whatever the finder wrongly shows on it.
    """
    read = []
    for index, sample in enumerate(progress.track("Reading images as users would", samples)):
        picture, rng = sample.picture(), np.random.default_rng(index)
        shown = search(scans_of(picture.frame(0), picture.calibration, None), finder, outliner)
        if sample.box:
            other_scanner = Still(augment.rescan(sample.grey(), rng))
            hurried = augment.hurried(sample.box, picture.width, picture.height, rng)
            targets = [
                marked(picture, Mark.around(sample.box), outliner),
                marked(other_scanner, Mark.around(hurried), outliner),
                *[target for target in shown if target.placed.iou(sample.box) > ON_LESION][:1],
            ]
        else:
            targets = shown
        for target in targets:
            view = LesionView.of(target, ensemble, finder)
            read.append(LesionFeatures(sample, view.features, view.evidence))
    return read


def calibrate_ensemble(card: Card, files: dict[str, bytes], samples: Sequence[Sample], run: Run) -> Model:
    """Writes the ensemble with a calibration and a threshold for the finder and the outline network beside it."""
    held = [sample for sample in samples if sample.split == "validation" and not sample.doppler]
    require_both_outcomes([sample for sample in held if sample.box], 1, "The validation split")
    with drafted("birads", files) as draft:
        ensemble = Ensemble(draft)
    finder, outliner = Finder(Model(run.out, "finder")), Outliner(Model(run.out, "outline"))
    read = features_by_path(held, ensemble, finder, outliner, run.progress)
    scores = np.array([member_scores(each.features, ensemble.heads) for each in read])
    proven, truth = _outcomes(read)
    evidence = np.array([each.evidence for each in read])
    aucs = {w: float(roc_auc_score(truth, joint_score(scores, evidence, w)[proven])) for w in _FINDER_WEIGHTS}
    facts = {
        "settings": fit_calibrator(read, scores, max(aucs, key=aucs.__getitem__)).model_dump(mode="json"),
        "depends_on": dependencies(run.out, *DEPENDS_ON),
        "validation_auc_by_finder_weight": {str(weight): round(auc, 4) for weight, auc in aucs.items()},
        "calibrated_on": data_facts(held, run.seed)["data"],
    }
    return write_model(run.out, {name: part for name, part in card.items() if name != "figures"} | facts, files)


def recalibrate_ensemble(samples: Sequence[Sample], run: Run) -> Model:
    """`cadx train birads --keep-networks`."""
    run.prepare()
    model = Model(run.out, "birads")
    return calibrate_ensemble(model.card, model.files(), samples, run)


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


def _outcomes(read: Sequence[LesionFeatures]) -> tuple[Array, Array]:
    """Which rows have a proven outcome, and which of those are cancers."""
    proven = np.array([each.sample.malignant is not None for each in read])
    return proven, np.array([bool(each.sample.malignant) for each in read])[proven]


def fit_calibrator(read: Sequence[LesionFeatures], scores: Array, finder_weight: float) -> Calibrator:
    """`scores` holds each row's logits by member, and must come from heads that never saw the row's patient."""
    samples, (proven, truth) = [each.sample for each in read], _outcomes(read)
    patients = np.array([sample.patient for sample in samples])[proven]
    joint = joint_score(scores, np.array([each.evidence for each in read]), finder_weight)[proven]
    # A lesion's several paths are one piece of evidence.
    weights = np.full(len(truth), len(set(samples)) / len(samples))
    slope, offset = platt_scaling(joint, truth, weights)
    cut = safety_cut(joint[truth], list(patients[truth]))
    return Calibrator.parse(
        {
            "class_bias": _class_bias(samples, scores[..., CATEGORY]),
            "member_lines": [platt_scaling(own, truth, weights) for own in scores[proven, :, MALIGNANCY].T],
            "line": (slope, offset),
            "threshold": round(float(sigmoid(slope * cut + offset)), 4),
            "finder_weight": finder_weight,
            "centre_weighted": True,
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
