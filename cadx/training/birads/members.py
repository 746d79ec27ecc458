"""Fine-tune one member of the BI-RADS ensemble."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
from numpy.random import Generator
from sklearn.metrics import roc_auc_score

from cadx.domain.progress import Progress
from cadx.models.networks.birads import LOSS_WEIGHTS, LOSSES, MASK_CELL, MEMBERS, build_member
from cadx.models.preprocess import Array, cut, lesion_square, network_input
from cadx.models.shape import SHAPE_MEASURES, mask_box, shape_measures
from cadx.training import augment
from cadx.training.datasets import Sample
from cadx.training.fit import Batch, Plan, fit

Degrade = Callable[[Array, Generator], Array]


def lesion_mask(sample: Sample, shape: tuple[int, ...]) -> Array:
    """The published mask, or else the filled box."""
    if sample.mask:
        return sample.own_mask()
    mask = np.zeros(shape, np.uint8)
    if sample.box:
        mask[sample.box.slices] = 1
    return mask


class _Lesions:
    """Training lesions in memory, served as augmented batches. A missing label gets the weight 0."""

    def __init__(self, samples: list[Sample], size: int, grid: int, degrade: Degrade | None) -> None:
        self.samples, self.size, self.grid, self.degrade = samples, size, grid, degrade
        self.images = [sample.grey() for sample in samples]
        self.masks = [lesion_mask(sample, image.shape) for sample, image in zip(samples, self.images, strict=True)]
        measures = np.array([shape_measures(mask) for mask in self.masks])
        self.shape_mean, self.shape_spread = measures.mean(0), measures.std(0) + 1e-3
        counts = np.bincount([s.class_index for s in samples if s.class_index is not None], minlength=3) + 1
        self.class_weights = np.sqrt(counts.mean() / counts)

    def batch(self, indices: list[int], rng: Generator) -> Batch:
        crops, targets, weights = zip(*(self._example(index, rng) for index in indices), strict=True)

        def stacked(rows: tuple[dict[str, Array], ...]) -> dict[str, Array]:
            return {name: np.array([row[name] for row in rows], np.float32) for name in LOSSES}

        return np.array(crops), stacked(targets), stacked(weights)

    def _example(self, index: int, rng: Generator) -> tuple[Array, dict[str, Array], dict[str, Array]]:
        sample = self.samples[index]
        grey, mask = augment.warp(self.images[index], self.masks[index], rng, turn=12, stretch=0.1)
        grey = augment.rescan(grey, rng)
        box = mask_box(mask)
        augment.annotate(grey, box, rng)
        if self.degrade:
            grey = self.degrade(grey, rng)
        window = lesion_square(augment.hand_drawn(box, rng))
        cells = cut(mask.astype(np.float32), window, self.grid * MASK_CELL).reshape([self.grid, MASK_CELL] * 2)
        outlined = float(sample.mask is not None)
        shape = (
            (shape_measures(mask) - self.shape_mean) / self.shape_spread if outlined else np.zeros(len(SHAPE_MEASURES))
        )
        targets = {
            "category": np.eye(3)[sample.class_index or 0],
            "malignancy": np.array([bool(sample.malignant)]),
            "shape": shape,
            "mask": cells.transpose(0, 2, 1, 3).reshape(self.grid, self.grid, -1),
        }
        weights = {
            "category": np.array(0 if sample.class_index is None else self.class_weights[sample.class_index]),
            "malignancy": np.array(sample.malignant is not None),
            "shape": np.array(outlined),
            "mask": np.full((self.grid, self.grid), outlined),
        }
        return network_input(grey, window, self.size), targets, weights


def train_member(
    name: str,
    samples: list[Sample],
    checkpoints: Path,
    progress: Progress,
    *,
    seed: int,
    epochs: int | None = None,
    degrade: Degrade | None = None,
) -> keras.Model:
    member = replace(MEMBERS[name], epochs=epochs or MEMBERS[name].epochs)
    keras.utils.set_random_seed(seed)
    model = build_member(member)
    training = [s for s in samples if s.split == "train" and s.box]
    lesions = _Lesions(training, member.size, model.output["mask"].shape[1], degrade)
    held = [(s, s.box) for s in samples if s.split == "validation" and s.box and s.malignant is not None]
    crops = np.array([network_input(s.grey(), lesion_square(box), member.size) for s, box in held])

    def validate(trained: keras.Model) -> dict[str, float]:
        answers = trained.predict(crops, verbose=0)
        right = answers["category"].argmax(1) == np.array([s.class_index for s, _ in held])
        auc = roc_auc_score([s.malignant for s, _ in held], answers["malignancy"][:, 0])
        return {"auc": round(float(auc), 4), "accuracy": round(float(right.mean()), 4)}

    fit(
        model,
        Plan(name, member.epochs, member.rate, len(training), seed),
        losses={"loss": LOSSES, "loss_weights": LOSS_WEIGHTS},
        batch=lesions.batch,
        validate=validate,
        checkpoints=checkpoints,
        progress=progress,
    )
    return model
