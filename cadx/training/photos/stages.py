"""Train the detector, the inspector and the generator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from numpy.random import Generator

from cadx.models.networks import photos as networks
from cadx.models.networks.outline import outline_loss
from cadx.models.networks.trunks import RESNET18_TAPS
from cadx.models.photos.views import ROTATION, ULTRASOUND
from cadx.models.preprocess import Array
from cadx.training.fit import Batch, Plan, fit
from cadx.training.folders import Run
from cadx.training.photos.examples import Example, detector_example, inspector_example, restorer_example
from cadx.training.photos.material import Material


@dataclass(frozen=True)
class _Stage:
    name: str
    epochs: int
    rate: float
    loss: Any
    count: Callable[[Material], int]
    example: Callable[[Material, int, Generator], Example]
    # From the truth and the answers on validation patients.
    figures: Callable[[Array, Array], dict[str, float]]

    def train(self, model: keras.Model, training: Material, held: Material, run: Run) -> None:
        def batch(indices: list[int], rng: Generator, material: Material = training) -> Batch:
            examples = (self.example(material, index, rng) for index in indices)
            return tuple(np.array(part) for part in zip(*examples, strict=True))

        inputs, truth = batch(list(range(min(256, self.count(held)))), np.random.default_rng(0), held)

        def validate(trained: keras.Model) -> dict[str, float]:
            answers = trained.predict(inputs, batch_size=16, verbose=0)
            return {label: round(float(value), 4) for label, value in self.figures(truth, answers).items()}

        fit(
            model,
            Plan(f"photo {self.name}", run.epochs or self.epochs, self.rate, self.count(training), run.seed),
            losses={"loss": self.loss},
            batch=batch,
            validate=validate,
            checkpoints=run.checkpoints,
            progress=run.progress,
        )


def train_detector(training: Material, held: Material, run: Run) -> keras.Model:
    """First to find panels; then, on smaller crops and with more of the trunk frozen, to part and trim them."""

    def figures(truth: Array, logits: Array) -> dict[str, float]:
        return {"iou": ((logits > 0) & (truth > 0.5)).sum() / max(1, ((logits > 0) | (truth > 0.5)).sum())}

    def train(model: keras.Model, name: str, epochs: int, loss: Any) -> None:
        def example(material: Material, index: int, rng: Generator) -> Example:
            return detector_example(material.sheets[index], model.input.shape[1], rng)

        _Stage(name, epochs, 1.5e-3, loss, lambda some: len(some.sheets), example, figures).train(
            model, training, held, run
        )

    keras.utils.set_random_seed(run.seed)
    rough, fine = networks.build_detector(256), networks.build_detector(192, RESNET18_TAPS[1])
    served = networks.build_detector(networks.DETECTOR_SIZE)
    train(rough, "detector", 7, outline_loss)
    _copy_weights(rough, fine)
    train(fine, "detector edges", 12, networks.within_panel_loss)
    _copy_weights(fine, served)
    return served


def _copy_weights(source: keras.Model, target: keras.Model) -> None:
    # Layer by layer, since freezing changes the order of a model's own list.
    for one, other in zip(source._flatten_layers(), target._flatten_layers(), strict=True):
        if not isinstance(one, keras.Model):
            other.set_weights(one.get_weights())


def train_inspector(training: Material, held: Material, run: Run) -> keras.Model:
    def example(material: Material, index: int, rng: Generator) -> Example:
        sheet = material.sheets[rng.integers(len(material.sheets))]
        return inspector_example(material.pairs[index], sheet, networks.INSPECTOR_SIZE, rng)

    def figures(truth: Array, answers: Array) -> dict[str, float]:
        scans = truth[:, ULTRASOUND] > 0
        upright = truth[:, ROTATION].argmax(1) == answers[:, ROTATION].argmax(1)
        told = (answers[:, ULTRASOUND] > 0) == scans
        return {"rotation": upright[scans].sum() / max(1, scans.sum()), "ultrasound": told.mean()}

    keras.utils.set_random_seed(run.seed)
    model = networks.build_inspector()
    stage = _Stage("inspector", 4, 1.5e-3, networks.inspector_loss, lambda some: len(some.pairs), example, figures)
    stage.train(model, training, held, run)
    return model


def train_generator(training: Material, held: Material, run: Run) -> keras.Model:
    def example(material: Material, index: int, rng: Generator) -> Example:
        return restorer_example(material.pairs[index], networks.RESTORER_SIZE, rng), np.zeros(())

    def figures(_: Array, losses: Array) -> dict[str, float]:
        return {"held_loss": losses.mean()}

    keras.utils.set_random_seed(run.seed)
    model = networks.Pix2Pix()
    stage = _Stage("generator", 2, 2e-3, lambda _, losses: losses, lambda some: len(some.pairs), example, figures)
    stage.train(model, training, held, run)
    return model.generator
