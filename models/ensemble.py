"""The three networks that read a lesion. ONNX holds each trunk; the linear heads are plain arrays."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cadx.domain.geometry import Box
from cadx.models.card import Model
from cadx.models.odds import linear
from cadx.models.preprocess import Array, lesion_square, network_input
from cadx.models.runtime import Network

# The views of each member: 1 as scanned, -1 mirrored. There is time for only the cheapest to see both.
VIEWS = {"vgg16": (1,), "resnet50": (-1,), "densenet121": (1, -1)}
MEMBER_NAMES = tuple(VIEWS)
# A head's columns: the three classes, then malignancy.
CATEGORY, MALIGNANCY = slice(0, 3), 3


class Ensemble:
    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.networks = {name: Network(model.read(f"{name}.onnx"), threads) for name in MEMBER_NAMES}
        self.heads = model.arrays("heads.npz")

    def feature_maps(self, scan: Array, box: Box, members: Sequence[str] = MEMBER_NAMES) -> dict[str, Array]:
        """Each member's last feature map, which lies over the square around the box."""
        # Side by side, since most layers are too small to share among threads.
        with ThreadPoolExecutor(len(members)) as pool:
            maps = pool.map(lambda name: mean_map(self.networks[name], scan, box, VIEWS[name]), members)
            return dict(zip(members, maps, strict=True))

    def heat(self, name: str, feature_map: Array, category: int) -> Array:
        """Grad-CAM in 0..255. Behind global pooling, the gradient of a linear head is its weights."""
        weights = self.heads[name][:-1, CATEGORY]
        evidence = feature_map @ (weights[:, category] - weights.mean(1))
        return as_heat(centred(name, evidence))


def mean_map(network: Network, scan: Array, box: Box, views: Sequence[int]) -> Array:
    """A trunk's last feature map over the square around the box, averaged over the views."""
    crop = network_input(scan, lesion_square(box), network.size)
    (maps,) = network.run(np.stack([crop[:, ::way] for way in views]))
    return np.asarray(np.mean([one[:, ::way] for one, way in zip(maps, views, strict=True)], 0))


def centred(name: str, evidence: Array) -> Array:
    """A ResNet cell looks half a cell above the square that it would be drawn on and, being mirrored, to its right."""
    if name != "resnet50":
        return evidence
    padded = np.pad(evidence, ((0, 1), (1, 0)))
    return np.asarray((padded[:-1, :-1] + padded[:-1, 1:] + padded[1:, :-1] + padded[1:, 1:]) / 4)


def as_heat(evidence: Array) -> Array:
    return np.asarray((np.maximum(evidence, 0) * 255 / max(evidence.max(), 1e-6)).round(), int)


def pooled(feature_maps: dict[str, Array]) -> dict[str, Array]:
    return {name: feature_map.mean((0, 1)) for name, feature_map in feature_maps.items()}


def member_scores(features: dict[str, Array], heads: dict[str, Array]) -> Array:
    """A row of logits for each member."""
    return np.array([linear(features[name], heads[name]) for name in MEMBER_NAMES])
