"""One method's answers on a set of lesions, and their figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cadx.domain.suggestion import CLASSES
from cadx.models.odds import logit
from cadx.models.preprocess import Array
from cadx.models.verdict import BIOPSY, Calibrator, Prediction
from cadx.training.datasets import Sample
from cadx.training.evaluation.metrics import Bootstrap, by_patient


@dataclass(frozen=True, eq=False)
class Answers:
    samples: Sequence[Sample]
    # A chance of malignancy, or any score in 0..1 that rises with it.
    malignancy: Array
    suggested_biopsy: Array | None = None
    predictions: Sequence[Prediction] = ()

    @property
    def proven(self) -> Array:
        return np.array([sample.malignant is not None for sample in self.samples])

    @property
    def cancers(self) -> Array:
        return np.array([bool(sample.malignant) for sample in self.samples])

    @property
    def classes(self) -> Array:
        """The radiologist's, with -1 where there is none."""
        return np.array([-1 if sample.class_index is None else sample.class_index for sample in self.samples])

    @property
    def likeliest(self) -> Array:
        return np.array([CLASSES.index(prediction.likeliest) for prediction in self.predictions])

    def by_patient(self) -> tuple[Array, Array]:
        """Whether each patient with an outcome has cancer, and the mean log odds of the patient's views."""
        patients = [sample.patient for sample in self.samples if sample.malignant is not None]
        return by_patient(patients, self.cancers[self.proven], logit(self.malignancy[self.proven]))

    def figures(self) -> dict[str, Any]:
        bootstrap = Bootstrap([sample.patient for sample in self.samples])
        figures: dict[str, Any] = {"auc": bootstrap.auc(self.cancers, self.malignancy, self.proven)}
        if self.proven.any():
            truth, scores = self.by_patient()
            figures["auc_by_patient"] = Bootstrap([str(index) for index in range(len(truth))]).auc(truth, scores)
        if self.suggested_biopsy is not None:
            figures["sensitivity"] = bootstrap.share(self.suggested_biopsy, self.cancers)
            figures["specificity"] = bootstrap.share(~self.suggested_biopsy, self.proven & ~self.cancers)
        if self.predictions:
            classes, likeliest, rated = self.classes, self.likeliest, self.classes >= 0
            figures["brier"] = bootstrap.mean((self.malignancy - self.cancers) ** 2, self.proven)
            figures["accuracy"] = bootstrap.share(likeliest == classes, rated)
            figures["balanced_accuracy"] = bootstrap.balanced_accuracy(classes, likeliest, rated)
            for index, name in enumerate(CLASSES):
                truth, called = classes == index, rated & (likeliest == index)
                figures[f"class {name}"] = {
                    "precision": bootstrap.share(truth, called),
                    "recall": bootstrap.share(called, truth),
                    "f1": bootstrap.f1(truth, called),
                    "auc": bootstrap.auc(
                        truth, np.array([prediction.probabilities[index] for prediction in self.predictions]), rated
                    ),
                }
        return figures


def answers_from(samples: Sequence[Sample], predictions: Sequence[Prediction], calibrator: Calibrator) -> Answers:
    biopsy = np.array([calibrator.suggested(prediction) == BIOPSY for prediction in predictions])
    return Answers(samples, np.array([prediction.malignancy for prediction in predictions]), biopsy, predictions)
