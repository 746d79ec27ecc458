"""`cadx evaluate`: measure a folder of models through the same calls that users make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cadx.domain.errors import BadInputError
from cadx.domain.progress import Progress
from cadx.domain.suggestion import CLASSES, Analysis, MemberOpinion, Opinion
from cadx.imaging.picture import Still
from cadx.models.analyser import Analyser
from cadx.models.card import Model, write_card
from cadx.models.ensemble import MEMBER_NAMES
from cadx.models.odds import sigmoid
from cadx.models.outline import polygon_mask
from cadx.models.preprocess import Array
from cadx.models.targets import box_mark
from cadx.models.verdict import BIOPSY, Prediction, vote_shares
from cadx.training import augment
from cadx.training.datasets import Sample, read_mask
from cadx.training.evaluation.answers import Answers, answers_from
from cadx.training.evaluation.metrics import Bootstrap, compared

METHODS = (*MEMBER_NAMES, "average", "vote", "hand_drawn", "no_box", "phog", "radiologist")
# An outline is on the labelled lesion if their boxes overlap by this much.
_ON_LESION = 0.1

Figures = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    sample: Sample
    boxed: Opinion
    hand_drawn: Opinion
    unaided: Analysis
    phog: float
    # Of the outlines with no box and in the labelled box, where there is a mask.
    dice: tuple[float, float] | None

    @property
    def on_lesion(self) -> list[Opinion]:
        return [lesion for lesion in self.unaided.lesions if lesion.box.iou(self.boxed.box) > _ON_LESION]


def read_all(samples: Sequence[Sample], analyser: Analyser, progress: Progress) -> dict[str, list[Reading]]:
    """By data set."""
    readings: dict[str, list[Reading]] = {}
    for index, sample in enumerate(progress.track("Evaluating", samples)):
        assert sample.box
        picture = Still(sample.pixels())
        hurried = augment.hurried(sample.box, picture.width, picture.height, np.random.default_rng(index))
        boxed, hand_drawn = (analyser.assess(picture, box_mark(box)) for box in (sample.box, hurried))
        unaided = analyser.analyse(picture, Progress())
        dice = None
        if sample.mask:
            mask = read_mask(sample.mask)
            dice = _dice(unaided.lesions, np.max([mask, *map(read_mask, sample.other_masks)], 0)), _dice([boxed], mask)
        reading = Reading(sample, boxed, hand_drawn, unaided, analyser.classical(picture, 0), dice)
        readings.setdefault(sample.source, []).append(reading)
    return readings


def _dice(lesions: Sequence[Opinion], truth: Array) -> float:
    drawn = np.zeros_like(truth)
    for lesion in lesions:
        if lesion.contour:
            drawn |= polygon_mask(lesion.contour, truth.shape[1], truth.shape[0])
    return float(2 * (drawn & truth).sum() / max(1, drawn.sum() + truth.sum()))


def _prediction(opinion: Opinion | MemberOpinion) -> Prediction:
    return Prediction(np.array([opinion.probabilities[name] for name in CLASSES]), opinion.malignancy)


def answers(readings: Sequence[Reading], analyser: Analyser) -> dict[str, Answers]:
    samples, boxed = [reading.sample for reading in readings], [reading.boxed for reading in readings]
    predictions = {name: [_prediction(opinion.members[name]) for opinion in boxed] for name in MEMBER_NAMES}
    predictions["average"] = [_prediction(opinion) for opinion in boxed]
    predictions["vote"] = [
        Prediction(vote_shares([m.category for m in o.members.values()]), o.malignancy) for o in boxed
    ]
    predictions["hand_drawn"] = [_prediction(reading.hand_drawn) for reading in readings]
    found = {name: answers_from(samples, each, analyser.calibrator) for name, each in predictions.items()}
    # A cancer counts as caught only by an outline on it. A benign image is a false alarm by any outline.
    counted = [reading.on_lesion if reading.sample.malignant else reading.unaided.lesions for reading in readings]
    found["no_box"] = Answers(
        samples,
        np.array([reading.unaided.malignancy or 0.0 for reading in readings]),
        np.array([any(lesion.category == BIOPSY for lesion in lesions) for lesions in counted]),
    )
    found["phog"] = Answers(samples, np.array([reading.phog for reading in readings]))
    if all(sample.birads for sample in samples):
        categories = np.array([sample.birads for sample in samples], float)
        found["radiologist"] = Answers(samples, categories / 10, categories >= 4)
    return found


def comparison(methods: dict[str, Answers], first: str, second: str) -> Figures | None:
    """None where a method is missing, or there are too few patients to test."""
    if not ({first, second} <= set(methods) and methods[first].proven.any()):
        return None
    truth = methods[first].by_patient()[0]
    if min(truth.sum(), (~truth).sum()) < 2:
        return None
    return compared(truth, {name: sigmoid(methods[name].by_patient()[1]) for name in (first, second)})


def outline_figures(readings: Sequence[Reading]) -> Figures:
    bootstrap = Bootstrap([reading.sample.patient for reading in readings])
    masked = np.array([reading.dice is not None for reading in readings])
    dice = np.array([reading.dice or (0, 0) for reading in readings])
    figures: Figures = {
        "dice": bootstrap.mean(dice[:, 0], masked),
        "dice_in_box": bootstrap.mean(dice[:, 1], masked),
        "any_lesion_reported": bootstrap.share(np.array([bool(r.unaided.lesions) for r in readings])),
        "labelled_lesion_found": bootstrap.share(np.array([bool(r.on_lesion) for r in readings])),
        "declined": bootstrap.share(np.array([r.unaided.status == "unsuitable" for r in readings])),
    }
    offered = {name for reading in readings for name in reading.boxed.descriptors if name in reading.sample.descriptors}
    for name in sorted(offered):
        labels = np.array([reading.sample.descriptors.get(name, "") for reading in readings])
        guesses = np.array([reading.boxed.descriptors.get(name, "") for reading in readings])
        values, counts = np.unique(labels[labels != ""], return_counts=True)
        figures[name] = {
            "accuracy": bootstrap.share(guesses == labels, labels != ""),
            "commonest_value": bootstrap.share(labels == values[counts.argmax()], labels != ""),
        }
    return figures


def view_figures(readings: Sequence[Reading], analyser: Analyser) -> Figures:
    """A public data set's patient has one lesion, so the patient's images are its views."""
    views: dict[tuple[str, bool | None], list[Opinion]] = {}
    for reading in readings:
        views.setdefault((reading.sample.patient, reading.sample.malignant), []).append(reading.boxed)
    biopsy = np.array([analyser.combined(each).category == BIOPSY for each in views.values()])
    bootstrap = Bootstrap([patient for patient, _ in views])
    return {
        "sensitivity": bootstrap.share(biopsy, np.array([outcome is True for _, outcome in views])),
        "specificity": bootstrap.share(~biopsy, np.array([outcome is False for _, outcome in views])),
    }


def figures_of(readings: Sequence[Reading], analyser: Analyser, pairs: Sequence[tuple[str, str]]) -> Figures:
    methods = answers(readings, analyser)
    return {
        **{name: each.figures() for name, each in methods.items()},
        "views_combined": view_figures(readings, analyser),
        "outline": outline_figures(readings),
        **{f"{first} against {second}": comparison(methods, first, second) for first, second in pairs},
    }


def lesions_of(samples: Sequence[Sample], split: str) -> list[Sample]:
    chosen = [sample for sample in samples if sample.box and split in (sample.split, "all")]
    if not chosen:
        raise BadInputError(f"The data has no labelled lesion in the {split} split. `--split all` takes every one.")
    return chosen


def record(analyser: Analyser, split: str, by_source: dict[str, Figures], phog_folds: Figures | None) -> None:
    """Writes each model's figures into its card. The models' version does not change."""
    parts = {
        "birads": (*MEMBER_NAMES, "average", "vote", "hand_drawn", "no_box", "views_combined", "radiologist"),
        "outline": ("outline",),
        "phog": ("phog",),
    }
    for task, names in parts.items():
        figures: Figures = {source: {n: own[n] for n in names if n in own} for source, own in by_source.items()}
        if task == "phog" and phog_folds:
            figures["ten_fold"] = phog_folds
        write_card(analyser.folder, {**Model(analyser.folder, task).card, "figures": {"split": split, **figures}})
