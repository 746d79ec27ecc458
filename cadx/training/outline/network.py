"""Train the outline network."""

from pathlib import Path

import keras
import numpy as np
from numpy.random import Generator

from cadx.domain.geometry import Box
from cadx.domain.progress import Progress
from cadx.models.networks.outline import SIZE, build_outliner, outline_loss
from cadx.models.preprocess import Array, cut, network_input
from cadx.training.datasets import Sample
from cadx.training.fit import Batch, Plan, fit
from cadx.training.outline.views import training_view

EPOCHS = 22
RATE = 1.2e-3


def _with_all_masks(sample: Sample) -> tuple[Array, Array]:
    grey = sample.grey()
    return grey, sample.all_masks(grey.shape)


def train_outliner(
    samples: list[Sample], checkpoints: Path, progress: Progress, *, seed: int, epochs: int | None = None
) -> keras.Model:
    keras.utils.set_random_seed(seed)
    model = build_outliner()
    training = [_with_all_masks(s) for s in samples if s.split == "train" and (s.mask or not s.box)]
    held = [_with_all_masks(s) for s in samples if s.split == "validation" and s.mask]
    wholes = [Box(0, 0, grey.shape[1], grey.shape[0]) for grey, _ in held]
    inputs = np.array([network_input(grey, whole, SIZE) for (grey, _), whole in zip(held, wholes, strict=True)])
    truth = np.array([cut(mask * 255, whole, SIZE // 2) > 127 for (_, mask), whole in zip(held, wholes, strict=True)])

    def batch(indices: list[int], rng: Generator) -> Batch:
        views = [training_view(*training[index], SIZE, rng) for index in indices]
        return tuple(np.array(part) for part in zip(*views, strict=True))

    def validate(trained: keras.Model) -> dict[str, float]:
        found = trained.predict(inputs, verbose=0)[..., 0] > 0
        dice = 2 * (found & truth).sum((1, 2)) / np.maximum(1, found.sum((1, 2)) + truth.sum((1, 2)))
        return {"dice": round(float(dice.mean()), 4)}

    plan = Plan("outline", epochs or EPOCHS, RATE, len(training), seed)
    fit(
        model,
        plan,
        losses={"loss": outline_loss},
        batch=batch,
        validate=validate,
        checkpoints=checkpoints,
        progress=progress,
    )
    return model
