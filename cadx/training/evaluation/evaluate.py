"""`cadx evaluate`: measure a folder of models through the same calls that users make."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cadx.domain.errors import BadInputError
from cadx.domain.marks import Mark
from cadx.domain.progress import Progress
from cadx.domain.suggestion import CLASSES, MemberOpinion, Opinion
from cadx.models.analyser import Analyser
from cadx.models.card import Model, write_card
from cadx.models.ensemble import MEMBER_NAMES
from cadx.models.odds import sigmoid
from cadx.models.outline import polygon_mask
from cadx.models.preprocess import Array
from cadx.models.verdict import BIOPSY, Prediction, vote_shares
from cadx.training import augment
from cadx.training.datasets import Sample
from cadx.training.evaluation.answers import Answers, answers_from
from cadx.training.evaluation.heat import heat_figures, heat_peaks
from cadx.training.evaluation.metrics import Bootstrap, compared
from cadx.training.evaluation.unaided import Unaided, read_unaided, unaided_figures

METHODS = (*MEMBER_NAMES, "average", "vote", "hand_drawn", "no_box", "phog", "radiologist")

Figures = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    """One labelled lesion, read in every way."""

    sample: Sample
    boxed: Opinion
    hand_drawn: Opinion
    unaided: Unaided
    phog: float
    # Where there is a mask: the Dice of the outlines with no box and in the labelled box, and where the heat peaks.
    dice: tuple[float, float] | None
    peaks: dict[str, float] | None


@dataclass(frozen=True)
class Readings:
    lesions: list[Reading] = field(default_factory=list)
    # Normal images too.
    unaided: list[Unaided] = field(default_factory=list)


def read_all(samples: Sequence[Sample], analyser: Analyser, progress: Progress) -> dict[str, Readings]:
    """Reads every image, and groups the readings by data set."""
    readings: dict[str, Readings] = {}
    for index, sample in enumerate(progress.track("Evaluating", samples)):
        picture, own = sample.picture(), readings.setdefault(sample.source, Readings())
        unaided = read_unaided(sample, picture, analyser)
        own.unaided.append(unaided)
        if not sample.box:
            continue
        hurried = augment.hurried(sample.box, picture.width, picture.height, np.random.default_rng(index))
        boxed, hand_drawn = (analyser.assess(picture, Mark.around(box)) for box in (sample.box, hurried))
        dice = peaks = None
        if sample.mask:
            mask = sample.own_mask()
            dice = _dice(unaided.analysis.lesions, sample.all_masks(mask.shape)), _dice([boxed], mask)
            peaks = heat_peaks(boxed, mask)
        own.lesions.append(Reading(sample, boxed, hand_drawn, unaided, analyser.classical(picture, 0), dice, peaks))
    return readings


def _dice(lesions: Sequence[Opinion], truth: Array) -> float:
    drawn = np.zeros_like(truth)
    for lesion in lesions:
        if lesion.contour:
            drawn |= polygon_mask(lesion.contour, truth.shape[1], truth.shape[0])
    return float(2 * (drawn & truth).sum() / max(1, drawn.sum() + truth.sum()))


def prediction_of(opinion: Opinion | MemberOpinion) -> Prediction:
    return Prediction(np.array([opinion.probabilities[name] for name in CLASSES]), opinion.malignancy)


def answers(readings: Sequence[Reading], analyser: Analyser) -> dict[str, Answers]:
    samples, boxed = [reading.sample for reading in readings], [reading.boxed for reading in readings]
    predictions = {name: [prediction_of(opinion.members[name]) for opinion in boxed] for name in MEMBER_NAMES}
    predictions["average"] = [prediction_of(opinion) for opinion in boxed]
    predictions["vote"] = [
        Prediction(vote_shares([m.category for m in o.members.values()]), o.malignancy) for o in boxed
    ]
    predictions["hand_drawn"] = [prediction_of(reading.hand_drawn) for reading in readings]
    found = {name: answers_from(samples, each, analyser.calibrator) for name, each in predictions.items()}
    found["no_box"] = Answers(
        samples,
        np.array([reading.unaided.analysis.malignancy or 0.0 for reading in readings]),
        np.array([bool(reading.unaided.alarms) for reading in readings]),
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
        "any_lesion_reported": bootstrap.share(np.array([bool(r.unaided.analysis.lesions) for r in readings])),
        "labelled_lesion_found": bootstrap.share(np.array([bool(r.unaided.on_lesion) for r in readings])),
        "declined": bootstrap.share(np.array([r.unaided.analysis.status == "unsuitable" for r in readings])),
    }
    offered = {name for reading in readings for name in reading.boxed.descriptors if name in reading.sample.descriptors}
    for name in sorted(offered):
        labels = np.array([reading.sample.descriptors.get(name, "") for reading in readings])
        guesses = np.array([reading.boxed.descriptors.get(name, "") for reading in readings])
        values, counts = np.unique(labels[labels != ""], return_counts=True)
        given = (labels != "") & (guesses != "")
        figures[name] = {
            "given": bootstrap.share(guesses != "", labels != ""),
            "accuracy": bootstrap.share(guesses == labels, given),
            "commonest_value": bootstrap.share(labels == values[counts.argmax()], given),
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


def figures_of(both: Readings, analyser: Analyser, pairs: Sequence[tuple[str, str]]) -> Figures:
    readings, unaided = both.lesions, {"unaided": unaided_figures(both.unaided)}
    if not readings:
        return unaided
    peaks = [(reading.sample.patient, reading.peaks) for reading in readings if reading.peaks]
    methods = answers(readings, analyser)
    return {
        **unaided,
        **{name: each.figures() for name, each in methods.items()},
        "views_combined": view_figures(readings, analyser),
        "outline": outline_figures(readings),
        "heat_peaks": heat_figures([patient for patient, _ in peaks], [own for _, own in peaks]),
        **{f"{first} against {second}": comparison(methods, first, second) for first, second in pairs},
    }


def images_of(samples: Sequence[Sample], split: str) -> list[Sample]:
    chosen = [sample for sample in samples if split in (sample.split, "all")]
    if not chosen:
        raise BadInputError(f"The data has no labelled image in the {split} split. `--split all` takes every one.")
    return chosen


def record(analyser: Analyser, split: str, by_source: dict[str, Figures], phog_folds: Figures | None) -> None:
    """Writes each model's figures into its card. The models' version does not change."""
    parts = {
        "birads": (
            *MEMBER_NAMES,
            "average",
            "vote",
            "hand_drawn",
            "no_box",
            "views_combined",
            "radiologist",
            "heat_peaks",
        ),
        "finder": ("unaided",),
        "outline": ("outline",),
        "phog": ("phog",),
    }
    for task, names in parts.items():
        figures: Figures = {source: {n: own[n] for n in names if n in own} for source, own in by_source.items()}
        figures = {source: own for source, own in figures.items() if own}
        # A folder from before there was a finder has no card of its own for it.
        if not (analyser.folder / task).exists():
            continue
        if task == "phog" and phog_folds:
            figures["ten_fold"] = phog_folds
        write_card(analyser.folder, {**Model(analyser.folder, task).card, "figures": {"split": split, **figures}})
