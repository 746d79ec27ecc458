"""`cadx train` and `cadx evaluate`: make and measure folders of models."""

import importlib
import importlib.util
import json
import os
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from cadx.cli.analyse import Models
from cadx.cli.context import AsJson, print_json, progress_bar, say, show
from cadx.domain.errors import BadInputError

commands = typer.Typer()

Data = Annotated[
    list[Path], typer.Option(metavar="DIR...", help="BUS-BRA, BrEaST, a `cadx export`, or a folder that holds them.")
]
# So that `--data A B` works as well as `--data A --data B`.
MoreData = Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")]
_TRAIN_EXTRA = ("keras", "keras_hub", "onnx", "tensorflow", "tf2onnx")


class Task(StrEnum):
    BIRADS = "birads"
    OUTLINE = "outline"
    PHOG = "phog"
    VIDEO = "video"
    PHOTO = "photo"
    ADAPT = "adapt"


class Backbone(StrEnum):
    DENSENET = "densenet121"
    MOBILENET = "mobilenet"


class Split(StrEnum):
    TEST = "test"
    VALIDATION = "validation"
    ALL = "all"


@commands.command()
def train(
    task: Annotated[Task, typer.Argument(help="The model to make. `adapt` refits the ensemble on a site's export.")],
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of models to write, for `--models`.")],
    more: MoreData = None,
    models: Models = None,
    checkpoints: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where a stopped run resumes from. Default: OUT/checkpoints.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    epochs: Annotated[int | None, typer.Option(min=1, help="In place of each network's own number.")] = None,
    backbone: Annotated[Backbone, typer.Option(help="The video model's network.")] = Backbone.DENSENET,
    as_json: AsJson = False,
) -> None:
    """Train one model. The others are copied from the shipped ones, or from --models, so that OUT is complete.

    `video` takes clips in the folders benign/PATIENT/ and malignant/PATIENT/, or simulates sweeps from stills.
    `photo` simulates printed reports from stills, and also takes a folder of real photos with a pairs.csv.
    """
    if task in (Task.BIRADS, Task.OUTLINE, Task.PHOTO) or backbone is Backbone.MOBILENET:
        _need_keras()
    from cadx.models.card import SHIPPED
    from cadx.training.datasets import read_samples
    from cadx.training.folders import Run

    folders = [*data, *(more or ())]
    with progress_bar() as progress:
        run = Run(out, models or SHIPPED, checkpoints or out / "checkpoints", progress, seed, epochs)
        if task is Task.VIDEO:
            from cadx.training.video.train import train_video

            figures = train_video(folders, backbone, run).card["figures"]
        elif task is Task.PHOTO:
            from cadx.training.photos.train import train_photo

            figures = train_photo(folders, run).card["figures"]
        elif task is Task.ADAPT:
            from cadx.training.birads.adapt import adapt

            figures = adapt(read_samples(folders), run)
        else:
            trainer = getattr(importlib.import_module(f"cadx.training.{task}.train"), f"train_{task}")
            figures = {"settings": trainer(read_samples(folders), run).settings}
    if as_json:
        print_json(figures)
    elif task is Task.ADAPT:
        old, new = (dict(_flat(figures[age])) for age in ("old", "new"))
        show([{"held-back patients": name, "old": old[name], "new": new[name]} for name in old], False)
    else:
        _show_figures(figures)
    say(f"The models are in {out}. Nothing uses them until you choose to:")
    say(f'  for one command, --models "{out}"; for the workspace, cadx settings "models={out.resolve()}"')


@commands.command()
def evaluate(
    data: Data,
    more: MoreData = None,
    models: Models = None,
    split: Annotated[Split, typer.Option(help="`all` suits data that the models were not trained on.")] = Split.TEST,
    compare: Annotated[
        tuple[str, str] | None,
        typer.Option(
            metavar="A B",
            help="Two of: vgg16, resnet50, densenet121, average, vote, hand_drawn, no_box, phog, radiologist.",
        ),
    ] = None,
    folds: Annotated[bool, typer.Option(help="Cross-validate PHOG in ten folds of all the data.")] = True,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the plots and figures.json here.")] = None,
    record: Annotated[bool, typer.Option("--record", help="Write the figures into the models' cards.")] = False,
    as_json: AsJson = False,
) -> None:
    """Measure the models on labelled images. Intervals are 95%, from resampling patients."""
    from cadx.models.analyser import Analyser
    from cadx.models.card import Model
    from cadx.training.datasets import read_samples
    from cadx.training.evaluation import evaluate as evaluation
    from cadx.training.phog.train import cross_validated

    if compare and len(set(compare) & set(evaluation.METHODS)) < 2:
        raise typer.BadParameter(f"Choose two of: {', '.join(evaluation.METHODS)}.", param_hint="--compare")
    if record and not models:
        raise typer.BadParameter("Name the folder whose cards to write, with --models.", param_hint="--record")
    pairs = [compare] if compare else [("average", "radiologist"), ("average", "phog")]
    samples, analyser = read_samples([*data, *(more or ())]), Analyser(models)
    lesions, phog = evaluation.lesions_of(samples, split), Model(analyser.folder, "phog")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        readings = evaluation.read_all(lesions, analyser, progress)
        ten_fold = cross_validated(samples, phog.settings, progress) if folds else None
    by_source = {source: evaluation.figures_of(own, analyser, pairs) for source, own in readings.items()}
    figures = {"model": analyser.version, "split": str(split), **by_source, "phog_ten_fold": ten_fold}
    if as_json:
        print_json(figures)
    else:
        _show_figures(figures)
    if record:
        evaluation.record(analyser, split, by_source, ten_fold)
    if out:
        from cadx.training.evaluation.plots import write_plots

        (out / "figures.json").write_text(json.dumps(figures, indent=1))
        for source, own in readings.items():
            write_plots(out, source, evaluation.answers(own, analyser))
    else:
        say("Add --out DIR for the ROC, confusion and calibration plots.")


def _need_keras() -> None:
    if missing := [name for name in _TRAIN_EXTRA if not importlib.util.find_spec(name)]:
        raise BadInputError(
            f'Training a network needs {", ".join(missing)}. In the cadx source folder, run: pip install ".[train]"'
        )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def _show_figures(figures: dict[str, Any]) -> None:
    show([{"figure": name, "value": text} for name, text in _flat(figures)], False)


def _flat(figures: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in figures.items():
        name = f"{prefix}{key.replace('_', ' ')}"
        if isinstance(value, dict) and "low" in value:
            count = f"{value['hits']}/{value['n']}" if "hits" in value else f"n={value['n']}"
            yield name, f"{value['value']:.3f} ({value['low']:.3f} to {value['high']:.3f}), {count}"
        elif isinstance(value, dict):
            yield from _flat(value, f"{name}: ")
        else:
            yield name, "not measured" if value is None else str(value)
