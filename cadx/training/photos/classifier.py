"""Fit the two-input classifier, and the poorer ones of the paper's ablation, on the shared trunk's features."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np

from cadx.domain.errors import ModelError
from cadx.models.card import checksum
from cadx.models.networks.photos import RESTORER_SIZE, build_classifier
from cadx.models.photos.rater import Rater
from cadx.models.photos.two_input import classify
from cadx.models.preprocess import Array, resized
from cadx.training.fit import Plan, fit
from cadx.training.folders import Run
from cadx.training.photos.examples import cut_photo
from cadx.training.photos.material import Pair

_EPOCHS, _RATE = 3, 2e-4
_PHOTO, _RESTORED, _BOTH = slice(0, 2048), slice(2048, None), slice(None)
SHIPPED_VARIANT = "both with attention"
_VARIANTS = {"photo alone": _PHOTO, "restored alone": _RESTORED, "both": _BOTH, SHIPPED_VARIANT: _BOTH}


@dataclass(frozen=True, eq=False)
class Classifier:
    channels: slice
    head: dict[str, Array]

    def score(self, features: Array) -> float:
        return classify(self.head, features[self.channels])[0]


def scan_of(pair: Pair, seed: int) -> Array:
    square = cut_photo(pair, RESTORER_SIZE, np.random.default_rng(seed))
    stretch = np.sqrt(pair.aspect)
    return resized(square, round(RESTORER_SIZE * stretch), round(RESTORER_SIZE / stretch))


def fit_classifiers(pairs: Sequence[Pair], rater: Rater, run: Run) -> dict[str, Classifier]:
    known = [pair for pair in pairs if pair.sample.malignant is not None]
    lesions = (
        rater.likeliest_lesion(scan_of(pair, n)) for n, pair in enumerate(run.progress.track("Reading panels", known))
    )
    features = np.array([lesion.two_maps.mean((0, 1)) for lesion in lesions])
    truth = np.array([[pair.sample.malignant] for pair in known], np.float32)
    return {name: Classifier(part, _fitted(name, features[:, part], truth, run)) for name, part in _VARIANTS.items()}


def _fitted(name: str, features: Array, truth: Array, run: Run) -> dict[str, Array]:
    keras.utils.set_random_seed(run.seed)
    # The floor keeps a channel that is all but silent from being blown up.
    mean, spread = features.mean(0), features.std(0) + features.std(0).mean()
    scaled = (features - mean) / spread
    model = build_classifier(features.shape[1], attention=name == SHIPPED_VARIANT)
    fit(
        model,
        Plan(f"photo classifier, {name}", _EPOCHS, _RATE, len(features), run.seed),
        losses={"loss": keras.losses.BinaryCrossentropy(from_logits=True, label_smoothing=0.04)},
        batch=lambda indices, _: (scaled[indices], truth[indices]),
        validate=lambda _: {},
        checkpoints=run.checkpoints / checksum(features.round(1).tobytes())[:12],
        progress=run.progress,
    )
    dense = {layer.name: np.vstack(layer.get_weights()) for layer in model.layers if layer.weights}
    # Halved in size for the file, and rounded here, so that the figures are those of what ships.
    head = {key: weights.astype(np.float16).astype(np.float32) for key, weights in dense.items()}
    head |= {"mean": mean, "spread": spread}
    if abs(classify(head, features[0])[0] - float(model(scaled[:1])[0, 0])) > 0.05:
        raise ModelError("The exported classifier differs from its Keras source.")
    return head
