"""`cadx train adapt`: refit the heads, the calibration and the threshold on a site's own labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cadx.domain.errors import BadInputError
from cadx.models.analyser import Analyser
from cadx.models.card import Model, packed, write_model
from cadx.models.ensemble import CATEGORY, MALIGNANCY, MEMBER_NAMES, member_scores
from cadx.models.preprocess import Array
from cadx.models.verdict import Calibrator
from cadx.training.birads.calibrate import LesionFeatures, features_by_path, fit_calibrator, require_both_outcomes
from cadx.training.datasets import Sample
from cadx.training.evaluation.answers import Answers, answers_from
from cadx.training.folders import Run, data_facts
from cadx.training.linear_fits import folds, refit_binary_near, refit_near

LEAST_PATIENTS = 3
# How hard a head is held to its old weights, for features of unit length.
_PULL = 0.3


def adapt(samples: list[Sample], run: Run) -> dict[str, Any]:
    """Writes a whole new folder, and returns old against new on the export's test patients. Nothing is switched."""
    if run.out.resolve() == run.base.resolve():
        raise BadInputError("Adapting keeps the old models to go back to. Choose another output folder.")
    labelled = [s for s in samples if s.box and (s.malignant is not None or s.class_index is not None)]
    held = [sample for sample in labelled if sample.split == "test"]
    tested = {sample.patient for sample in held}
    learning = [sample for sample in labelled if sample.patient not in tested]
    require_both_outcomes(learning, LEAST_PATIENTS, "Outside the test split, adapting")
    if not held:
        raise BadInputError("The data has no labelled patient in the test split to compare old and new on.")
    old, source = Analyser(run.base), Model(run.base, "birads")
    run.prepare()
    seen = features_by_path(learning, old.ensemble, old.outliner, run.progress)

    # A site has few cancers, so every patient serves the threshold, scored by heads that did not see that patient.
    scores = np.zeros((len(seen), len(MEMBER_NAMES), 4))
    for out in run.progress.track("Refitting", list(folds([each.sample.patient for each in seen], 5, run.seed))):
        heads = _refitted(old.ensemble.heads, [seen[index] for index in np.flatnonzero(~out)])
        scores[out] = [member_scores(seen[index].features, heads) for index in np.flatnonzero(out)]
    calibrator, heads = fit_calibrator([each.sample for each in seen], scores), _refitted(old.ensemble.heads, seen)

    test = [each for each in features_by_path(held, old.ensemble, old.outliner, run.progress) if each.path == "box"]
    figures = {
        "old": _answers(test, old.ensemble.heads, old.calibrator).figures(),
        "new": _answers(test, heads, calibrator).figures(),
    }
    card = {
        **source.card,
        "settings": calibrator.model_dump(mode="json"),
        "adapted": {"from": old.version, **data_facts(labelled, run.seed)},
        "figures": figures,
    }
    # The probe's recorded answers are those of the old heads.
    card.pop("export", None)
    write_model(run.out, card, source.files() | {"heads.npz": packed(heads)})
    return figures


def _refitted(heads: dict[str, Array], seen: Sequence[LesionFeatures]) -> dict[str, Array]:
    samples = [each.sample for each in seen]
    rated, proven = (
        np.array([getattr(s, label) is not None for s in samples]) for label in ("class_index", "malignant")
    )
    classes = np.array([sample.class_index or 0 for sample in samples])
    truth = np.array([bool(sample.malignant) for sample in samples])
    weights = np.full(len(seen), len(set(samples)) / len(seen))
    refitted = {}
    for name, head in heads.items():
        features = np.array([each.features[name] for each in seen])
        pull = _PULL * float((features**2).sum(1).mean())
        category = refit_near(head[:, CATEGORY], features[rated], classes[rated], pull, weights[rated])
        malignancy = refit_binary_near(head[:, MALIGNANCY], features[proven], truth[proven], pull, weights[proven])
        refitted[name] = np.column_stack([category, malignancy])
    return refitted


def _answers(seen: Sequence[LesionFeatures], heads: dict[str, Array], calibrator: Calibrator) -> Answers:
    predictions = [calibrator.combine(member_scores(each.features, heads), "average") for each in seen]
    return answers_from([each.sample for each in seen], predictions, calibrator)
