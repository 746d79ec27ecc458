"""Fine-tune the finder network."""

from collections.abc import Sequence

import keras
import numpy as np
from numpy.random import Generator
from sklearn.metrics import roc_auc_score

from cadx.domain.geometry import Box
from cadx.models.card import Model
from cadx.models.networks.finder import build_finder, finder_loss, relative_rate
from cadx.models.outliner import Outliner
from cadx.models.patches import EVIDENCE, MASK, MASK_CELL, PATCH, WHOLE, as_patches, cells
from cadx.models.preprocess import cut, network_input
from cadx.training.datasets import Sample
from cadx.training.finder.scenes import Scene, scenes_of
from cadx.training.finder.views import Views
from cadx.training.fit import Batch, Plan, fit
from cadx.training.folders import Run

EPOCHS = 16
RATE = 9e-5
# The share of steps that are on close-ups.
_CLOSE_UPS = 0.35
# BUS-BRA is three quarters of the images, and has the scanners that look least like today's.
_REPEATED = ("BrEaST", "BUS-UCLM")


def train_finder_network(samples: Sequence[Sample], run: Run) -> keras.Model:
    """Trains from the last whole epoch, and returns the network in full precision."""
    usable = [sample for sample in samples if (sample.mask or not sample.box) and not sample.doppler]
    outliner = Outliner(Model(run.base, "outline"))
    training = [
        scene
        for sample in run.progress.track("Reading images", [s for s in usable if s.split == "train"])
        for scene in scenes_of(sample, outliner) * (2 if sample.source in _REPEATED else 1)
    ]
    held = [scene for sample in usable if sample.split == "validation" for scene in scenes_of(sample)]
    views = Views(training)

    def batch(indices: list[int], rng: Generator) -> Batch:
        scenes = [training[index] for index in indices]
        if rng.random() < _CLOSE_UPS:
            made = [views.close_up(scene, rng, of_lesion=True) for scene in scenes]
            made += [views.close_up(scene, rng, of_lesion=False) for scene in scenes[: len(scenes) // 2]]
        else:
            made = [views.whole(scene, rng) for scene in scenes]
        return tuple(np.array(part) for part in zip(*made, strict=True))

    keras.utils.set_random_seed(run.seed)
    keras.config.set_dtype_policy("mixed_bfloat16" if run.bfloat16 else "float32")
    try:
        model = build_finder()
    finally:
        keras.config.set_dtype_policy("float32")
    fit(
        model,
        Plan("finder", run.epochs or EPOCHS, RATE, len(training), run.seed),
        losses={"loss": finder_loss},
        batch=batch,
        validate=lambda trained: _validated(trained, held),
        checkpoints=run.checkpoints,
        progress=run.progress,
        relative_rate=relative_rate,
    )
    full = build_finder()
    full.set_weights(model.get_weights())
    return full


def _validated(model: keras.Model, held: Sequence[Scene]) -> dict[str, float]:
    """Rough figures for the log, on scans squeezed to squares so that they go in batches."""
    side = round(WHOLE**0.5)
    wholes = [Box(0, 0, scene.grey.shape[1], scene.grey.shape[0]) for scene in held]
    patches = [
        as_patches(network_input(s.grey, box, side * PATCH)[..., 0]) for s, box in zip(held, wholes, strict=True)
    ]
    masks = [cut(scene.mask * 255, box, side * MASK_CELL) > 127 for scene, box in zip(held, wholes, strict=True)]
    truth, answers = (
        np.array([cells(mask, MASK_CELL) for mask in masks]),
        model.predict(np.array(patches), 8, verbose=0),
    )
    found, lesion = answers[..., MASK] > 0, truth.any((1, 2))
    dice = 2 * (found & truth).sum((1, 2)) / np.maximum(1, found.sum((1, 2)) + truth.sum((1, 2)))
    figures = {"dice": dice[lesion].mean(), "false_alarms": found[~lesion].any((1, 2)).sum()}
    cancers = np.array([bool(scene.malignant) for scene in held])[lesion]
    if cancers.any() and not cancers.all():
        evidence = (answers[..., EVIDENCE] * truth.sum(2)).sum(1)[lesion] / truth.sum((1, 2))[lesion]
        figures["auc"] = roc_auc_score(cancers, evidence)
    return {name: round(float(value), 4) for name, value in figures.items()}
