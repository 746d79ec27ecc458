"""Refit the ensemble's linear heads, its calibration and its threshold on a site's lesions."""

from collections.abc import Sequence

import numpy as np

from cadx.models.analyser import Analyser
from cadx.models.ensemble import CATEGORY, MALIGNANCY, MEMBER_NAMES, member_scores
from cadx.models.preprocess import Array
from cadx.models.verdict import Calibrator
from cadx.training.birads.calibrate import SENSITIVITY, LesionFeatures, features_by_path, fit_calibrator
from cadx.training.datasets import Sample
from cadx.training.folders import Run
from cadx.training.linear_fits import folds, refit_binary_near, refit_near

LEAST_PATIENTS = 3
# How hard a head is held to its old weights, for features of unit length.
_PULL = 0.3


def refit_ensemble(samples: Sequence[Sample], old: Analyser, run: Run) -> tuple[dict[str, Array], Calibrator] | None:
    """Gives the new heads and calibrator, or None where too few patients have a proven cancer or benign lesion."""
    lesions = [s for s in samples if s.box and (s.malignant is not None or s.class_index is not None)]
    if min(len({s.patient for s in lesions if s.malignant is outcome}) for outcome in (True, False)) < LEAST_PATIENTS:
        return None
    read = features_by_path(lesions, old.ensemble, old.finder, old.outliner, run.progress)

    # A site has few cancers, so every patient serves the threshold, scored by heads that did not see that patient.
    scores = np.zeros((len(read), len(MEMBER_NAMES), 4))
    for out in run.progress.track("Refitting", list(folds([each.sample.patient for each in read], 5, run.seed))):
        heads = _refitted(old.ensemble.heads, [read[index] for index in np.flatnonzero(~out)])
        scores[out] = [member_scores(read[index].features, heads) for index in np.flatnonzero(out)]
    calibrator = fit_calibrator(read, scores, old.calibrator.finder_weight)
    if all(sample.class_index is None for sample in lesions):
        calibrator = calibrator.but(class_bias=old.calibrator.class_bias)
    # The bound from a handful of cancers would call every lesion 4/5. The old threshold stands if they pass it.
    cancers = [
        calibrator.combine(own, each.evidence, "average").malignancy
        for each, own in zip(read, scores, strict=True)
        if each.sample.malignant
    ]
    passed = min(old.calibrator.threshold, round(float(np.quantile(cancers, 1 - SENSITIVITY, method="lower")), 4))
    return _refitted(old.ensemble.heads, read), calibrator.but(threshold=max(calibrator.threshold, passed))


def _refitted(heads: dict[str, Array], read: Sequence[LesionFeatures]) -> dict[str, Array]:
    samples = [each.sample for each in read]
    rated, proven = (
        np.array([getattr(s, label) is not None for s in samples]) for label in ("class_index", "malignant")
    )
    classes = np.array([sample.class_index or 0 for sample in samples])
    truth = np.array([bool(sample.malignant) for sample in samples])
    weights = np.full(len(read), len(set(samples)) / len(read))
    refitted = {}
    for name, head in heads.items():
        features = np.array([each.features[name] for each in read])
        pull = _PULL * float((features**2).sum(1).mean())
        category = refit_near(head[:, CATEGORY], features[rated], classes[rated], pull, weights[rated])
        malignancy = refit_binary_near(head[:, MALIGNANCY], features[proven], truth[proven], pull, weights[proven])
        refitted[name] = np.column_stack([category, malignancy])
    return refitted
