"""What is fitted on top of the outline network: when to report a lesion, what is ultrasound, and the descriptors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cadx.domain.lexicon import LEXICON
from cadx.domain.progress import Progress
from cadx.models.descriptors import lesion_measures
from cadx.models.odds import linear
from cadx.models.outliner import Outliner
from cadx.models.preprocess import Array
from cadx.training import augment
from cadx.training.datasets import Sample, read_mask
from cadx.training.evaluation.metrics import Bootstrap
from cadx.training.folders import Run
from cadx.training.linear_fits import folds, logistic_head
from cadx.training.outline.not_ultrasound import other_picture
from cadx.training.outline.views import lesion_free

# The shares of validation lesions that are at least faintly, and plainly, seen.
FAINT_RECALL, PLAIN_RECALL = 0.985, 0.96
_EXAMPLES = 300
_DESCRIPTOR_COST = 0.1
# A descriptor is offered if it beats the commonest value in this share of resamples.
_SURE = 0.9


def fit_detection(held: Sequence[Sample], outliner: Outliner, progress: Progress) -> dict[str, float]:
    confidences = []
    for sample in progress.track("Choosing when to report a lesion", held):
        assert sample.box
        candidates = outliner.survey(sample.grey()).candidates
        confidences += [rough.confidence for rough in candidates if rough.box.iou(sample.box) > 0.1][:1]
    faint, plain = np.quantile(confidences or [0.5], (1 - FAINT_RECALL, 1 - PLAIN_RECALL))
    return {"faint": round(float(faint), 3), "plain": round(float(plain), 3)}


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


@dataclass
class Descriptors:
    terms: dict[str, list[str]] = field(default_factory=dict)
    heads: dict[str, Array] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)


def fit_descriptors(samples: Sequence[Sample], outliner: Outliner, progress: Progress) -> Descriptors:
    """Learned from our own outlines, which are smoother than the published ones."""
    described = []
    for sample in progress.track("Learning descriptors", [sample for sample in samples if sample.descriptors]):
        grey = sample.grey()
        if sample.box and (outline := outliner.in_box(grey, sample.box)):
            described.append((sample, lesion_measures(grey, outline)))
    fitted = Descriptors()
    for name, descriptor in LEXICON.descriptors.items():
        rows = [
            (s.patient, s.descriptors[name], m) for s, m in described if s.descriptors.get(name) in descriptor.values
        ]
        if len(rows) < 50:
            continue
        patients, labels, measures = (np.array(column) for column in zip(*rows, strict=True))
        values, counts = np.unique(labels, return_counts=True)
        if np.sort(counts)[:-1].sum() < 10:
            continue
        guesses = np.empty_like(labels)
        for out in folds(list(patients), 10):
            head = logistic_head(measures[~out], labels[~out], _DESCRIPTOR_COST)
            guesses[out] = np.unique(labels[~out])[linear(measures[out], head).argmax(1)]
        bootstrap, right, commonest = Bootstrap(list(patients)), guesses == labels, labels == values[counts.argmax()]
        offered = bool((bootstrap.means(right) > bootstrap.means(commonest)).mean() >= _SURE)
        fitted.figures[name] = {
            "accuracy": bootstrap.share(right),
            "commonest_value": bootstrap.share(commonest),
            "offered": offered,
        }
        if offered:
            fitted.terms[name] = values.tolist()
            fitted.heads[name] = logistic_head(measures, labels, _DESCRIPTOR_COST)
    return fitted
