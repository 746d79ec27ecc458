"""ROC, confusion, calibration and free-response plots for `cadx evaluate`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from cadx.domain.intervals import wilson
from cadx.domain.suggestion import CLASSES
from cadx.models.preprocess import Array
from cadx.training.evaluation.answers import Answers
from cadx.training.evaluation.unaided import Unaided, free_response

_BINS = (0.05, 0.2, 0.5, 0.8)


def write_plots(folder: Path, source: str, methods: dict[str, Answers]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rating = {name: answers for name, answers in methods.items() if answers.predictions}
    for kind, draw, shown in (
        ("roc", _roc, methods),
        ("confusion", _confusion, rating),
        ("calibration", _calibration, rating),
    ):
        figure = Figure((12, 4 * -(-len(shown) // 3)), layout="constrained")
        figure.suptitle(source)
        for place, (name, answers) in enumerate(shown.items(), 1):
            axes = figure.add_subplot(-(-len(shown) // 3), 3, place, title=name.replace("_", " "))
            draw(axes, answers)
        figure.savefig(folder / f"{source}-{kind}.png", dpi=90)


def write_free_response(folder: Path, readings: Sequence[Unaided]) -> None:
    """Plots each data set's cancers against the false alarms on all the normal images, if there are both."""
    normal = [reading for reading in readings if reading.sample.is_normal]
    figure = Figure((7, 5), layout="constrained")
    axes = figure.add_subplot(title="Findings called 4/5, as the threshold of presence falls")
    for source in dict.fromkeys(reading.sample.source for reading in readings):
        cancers = [one for one in readings if one.sample.source == source and one.sample.malignant]
        if curve := free_response([*cancers, *normal]):
            alarms, caught, shipped = curve
            title = f"{source}, {len(cancers)} cancers"
            axes.plot(alarms, caught, "o-", drawstyle="steps-post", markevery=[shipped], label=title)
    if axes.lines:
        axes.legend(loc="lower right", title="The dot is what users get")
        axes.set(xlabel=f"False alarms per image, on {len(normal)} normal images", ylabel="Share of cancers caught")
        axes.set(xlim=(-0.005, max(0.1, axes.get_xlim()[1])), ylim=(0, 1.02))
        figure.savefig(folder / "free-response.png", dpi=90)


def _roc(axes: Axes, answers: Answers) -> None:
    def curve(name: str, truth: Array, scores: Array, width: float) -> None:
        if truth.any() and not truth.all():
            alarms, caught, _ = roc_curve(truth, scores)
            axes.plot(alarms, caught, linewidth=width, label=f"{name}, AUC {auc(alarms, caught):.3f}")

    curve("malignancy", answers.cancers[answers.proven], answers.malignancy[answers.proven], 2.2)
    rated = answers.classes >= 0
    for index, name in enumerate(CLASSES if answers.predictions else ()):
        chances = np.array([prediction.probabilities[index] for prediction in answers.predictions])
        curve(f"class {name}", answers.classes[rated] == index, chances[rated], 1)
    axes.plot((0, 1), (0, 1), ":", color="grey", label="chance")
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity")
    axes.legend(loc="lower right", fontsize="small")


def _confusion(axes: Axes, answers: Answers) -> None:
    rated = answers.classes >= 0
    counts = np.zeros((len(CLASSES),) * 2, int)
    np.add.at(counts, (answers.classes[rated], answers.likeliest[rated]), 1)
    axes.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        axes.text(
            column, row, str(count), ha="center", va="center", color="white" if count > counts.max() / 2 else "black"
        )
    axes.set_xticks(range(len(CLASSES)), CLASSES)
    axes.set_yticks(range(len(CLASSES)), CLASSES)
    axes.set(xlabel="Likeliest class", ylabel="Radiologist's category")


def _calibration(axes: Axes, answers: Answers) -> None:
    chances, truth = answers.malignancy[answers.proven], answers.cancers[answers.proven]
    bins = np.digitize(chances, _BINS)
    for inside in (bins == number for number in np.unique(bins)):
        stated, cancers, count = chances[inside].mean(), int(truth[inside].sum()), int(inside.sum())
        axes.plot((stated, stated), wilson(cancers, count), color="C0")
        axes.plot(stated, cancers / count, "o", color="C0")
        axes.annotate(f" {cancers}/{count}", (stated, cancers / count), fontsize="small")
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.set(xlabel="Stated malignancy", ylabel="Share that is cancer")
