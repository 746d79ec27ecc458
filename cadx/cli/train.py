"""`cadx train` and `cadx evaluate`: make and measure folders of models."""

import importlib.util
import json
import os
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from cadx.cli.analyse import Models
from cadx.cli.context import AsJson, open_session, print_json, progress_bar, say, show
from cadx.domain.errors import BadInputError

commands = typer.Typer()

Data = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR...", help="BUS-BRA, BrEaST, BUS-UCLM, a `cadx export`, or a folder of them."),
]
# So that `--data A B` works as well as `--data A --data B`.
MoreData = Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")]
_TRAIN_EXTRA = ("keras", "keras_hub", "onnx", "tensorflow", "tf2onnx")


class Task(StrEnum):
    BIRADS = "birads"
    FINDER = "finder"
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
    task: Annotated[Task, typer.Argument(help="The model to make. `adapt` learns a site's scanner.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of models to write, for `--models`.")],
    data: Data = None,
    more: MoreData = None,
    models: Models = None,
    checkpoints: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where a stopped run resumes from. Default: OUT/checkpoints.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    epochs: Annotated[int | None, typer.Option(min=1, help="In place of each network's own number.")] = None,
    backbone: Annotated[Backbone, typer.Option(help="The video model's network.")] = Backbone.DENSENET,
    keep_networks: Annotated[
        bool, typer.Option("--keep-networks", help="Fit only the thresholds of finder, birads or photo again.")
    ] = False,
    bfloat16: Annotated[
        bool, typer.Option("--bfloat16", help="Train the finder in half the time, on a processor that has bfloat16.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train one model. The others are copied from the shipped ones, or from --models, so that OUT is complete.

    `video` takes clips in the folders benign/PATIENT/ and malignant/PATIENT/, or simulates sweeps from stills.
    `photo` simulates printed reports from stills, and also takes a folder of real photos with a pairs.csv.
    `adapt` with no --data learns from the workspace's signed reports.
    """
    folders = [*(data or ()), *(more or ())]
    if not folders and task is not Task.ADAPT:
        raise typer.BadParameter("Name the folders to learn from.", param_hint="--data")
    if keep_networks and task not in (Task.FINDER, Task.BIRADS, Task.PHOTO):
        raise typer.BadParameter("It is for finder, birads and photo.", param_hint="--keep-networks")
    if task is Task.ADAPT:
        _adapt(folders, out, models, seed, as_json)
        return
    if backbone is Backbone.MOBILENET or not (keep_networks or task in (Task.PHOG, Task.VIDEO)):
        _need_keras()
    from cadx.models.card import SHIPPED, outdated
    from cadx.training import tasks
    from cadx.training.folders import Run

    with progress_bar() as progress:
        run = Run(out, models or SHIPPED, checkpoints or out / "checkpoints", progress, seed, epochs, bfloat16)
        figures = tasks.train(task, folders, run, backbone=backbone, keep_networks=keep_networks)
    if as_json:
        print_json(figures)
    else:
        _show_figures(figures)
    for advice in outdated(out):
        say(advice)
    _say_how_to_use(out)


def _adapt(folders: list[Path], out: Path, models: Path | None, seed: int, as_json: bool) -> None:
    from cadx.models.card import SHIPPED
    from cadx.training.datasets import read_samples
    from cadx.training.folders import Run
    from cadx.training.site.adapt import adapt
    from cadx.training.site.workspace import adapt_workspace

    if folders:
        with progress_bar() as progress:
            adaptation = adapt(read_samples(folders), Run(out, models or SHIPPED, out, progress, seed))
    else:
        with open_session() as session, progress_bar() as progress:
            adaptation = adapt_workspace(session, out, progress, models, seed)
    if as_json:
        print_json({**vars(adaptation), "offered": adaptation.offered})
    else:
        show([dict(zip(("held-back patients", "old", "new"), row, strict=True)) for row in adaptation.summary()], False)
    if not adaptation.reason:
        _say_how_to_use(out)
    elif adaptation.written:
        say(adaptation.reason)
    else:
        raise BadInputError(adaptation.reason)


def _say_how_to_use(out: Path) -> None:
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
    from cadx.training.evaluation.unaided import unaided_figures
    from cadx.training.phog.train import cross_validated

    if compare and len(set(compare) & set(evaluation.METHODS)) < 2:
        raise typer.BadParameter(f"Choose two of: {', '.join(evaluation.METHODS)}.", param_hint="--compare")
    if record and not models:
        raise typer.BadParameter("Name the folder whose cards to write, with --models.", param_hint="--record")
    pairs = [compare] if compare else [("average", "radiologist"), ("average", "phog")]
    samples, analyser = read_samples([*(data or ()), *(more or ())]), Analyser(models)
    images, phog = evaluation.images_of(samples, split), Model(analyser.folder, "phog")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        readings = evaluation.read_all(images, analyser, progress)
        ten_fold = cross_validated(samples, phog.settings, progress) if folds else None
    by_source = {source: evaluation.figures_of(own, analyser, pairs) for source, own in readings.items()}
    unaided = [reading for own in readings.values() for reading in own.unaided]
    if len(readings) > 1:
        by_source["all"] = {"unaided": unaided_figures(unaided)}
    figures = {"model": analyser.version, "split": str(split), **by_source, "phog_ten_fold": ten_fold}
    if as_json:
        print_json(figures)
    else:
        _show_figures(figures)
    if record:
        evaluation.record(analyser, split, by_source, ten_fold)
    if out:
        from cadx.training.evaluation.plots import write_free_response, write_plots

        (out / "figures.json").write_text(json.dumps(figures, indent=1))
        for source, own in readings.items():
            if own.lesions:
                write_plots(out, source, evaluation.answers(own.lesions, analyser))
        write_free_response(out, unaided)
    else:
        say("Add --out DIR for the ROC, confusion, calibration and free-response plots.")


def _need_keras() -> None:
    if missing := [name for name in _TRAIN_EXTRA if not importlib.util.find_spec(name)]:
        raise BadInputError(
            f'Training a network needs {", ".join(missing)}. In the cadx source folder, run: pip install ".[train]"'
        )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def _show_figures(figures: dict[str, Any]) -> None:
    show([{"figure": name, "value": text} for name, text in _flat(figures)], False)


def _flat(figures: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    from cadx.training.evaluation.metrics import as_text

    for key, value in figures.items():
        name = f"{prefix}{key.replace('_', ' ')}"
        if isinstance(value, dict) and "low" in value:
            yield name, as_text(value)
        elif isinstance(value, dict):
            yield from _flat(value, f"{name}: ")
        else:
            yield name, "not measured" if value is None else str(value)
