"""The three networks that read a lesion. ONNX holds each trunk; the linear heads are plain arrays."""

from dataclasses import dataclass

import numpy as np

from cadx.domain.geometry import Box
from cadx.models.card import Model
from cadx.models.odds import linear
from cadx.models.preprocess import Array, lesion_square, network_input
from cadx.models.runtime import Network

MEMBER_NAMES = ("vgg16", "resnet50", "densenet121")
# A head's columns: the three classes, then malignancy.
CATEGORY, MALIGNANCY = slice(0, 3), 3


@dataclass(frozen=True, eq=False)
class Look:
    """What one member made of a lesion. The feature map lies over the square around the first box."""

    feature_map: Array
    pooled: Array


class Ensemble:
    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.networks = {name: Network(model.read(f"{name}.onnx"), threads) for name in MEMBER_NAMES}
        self.heads = model.arrays("heads.npz")

    def look(self, scan: Array, box: Box, second: Box) -> dict[str, Look]:
        """Averages two views: the box, and the mirror image of the second box."""
        looks = {}
        for name, network in self.networks.items():
            views = [network_input(scan, lesion_square(each), network.size) for each in (box, second)]
            (maps,) = network.run(np.stack([views[0], views[1][:, ::-1]]))
            looks[name] = Look(maps[0], maps.mean((0, 1, 2)))
        return looks

    def scores(self, looks: dict[str, Look]) -> Array:
        """A row of logits for each member."""
        return np.array([linear(looks[name].pooled, self.heads[name]) for name in MEMBER_NAMES])

    def heat(self, name: str, look: Look, category: int) -> Array:
        """Grad-CAM in 0..255. Behind global pooling, the gradient of a linear head is its weights."""
        weights = self.heads[name][:-1, CATEGORY]
        evidence = np.maximum(look.feature_map @ (weights[:, category] - weights.mean(1)), 0)
        return np.asarray((evidence * 255 / max(evidence.max(), 1e-6)).round(), int)
