"""The classical second opinion: a pyramid of edge-direction histograms, read by a locally weighted SVM."""

import cv2
import numpy as np

from cadx.models.card import Model
from cadx.models.odds import sigmoid
from cadx.models.preprocess import Array, resized

BINS = 30
_SIDE = 256
_FINEST = 4


def phog(scan: Array) -> Array:
    """630 values: 30 directions of the Canny edges in the whole scan, in its quarters, and in its sixteenths."""
    grey = cv2.GaussianBlur(resized(scan, _SIDE, _SIDE), (0, 0), 1.4)
    across, down = cv2.spatialGradient(grey)
    strength = np.hypot(across, down, dtype=np.float32)
    # Relative to the scan's own contrast, so that gain does not decide what is an edge.
    strong = max(float(np.percentile(strength, 80)), 1.0)
    y, x = np.nonzero(cv2.Canny(across, down, 0.4 * strong, strong, L2gradient=True))
    direction = (np.arctan2(down[y, x], across[y, x]) % np.pi / np.pi * BINS).astype(int) % BINS
    cells = np.zeros((_FINEST, _FINEST, BINS))
    np.add.at(cells, (y * _FINEST // _SIDE, x * _FINEST // _SIDE, direction), strength[y, x])
    levels = [cells.sum((0, 1)), cells.reshape(2, 2, 2, 2, BINS).sum((1, 3)), cells]
    return np.asarray(np.sqrt(np.concatenate([level.ravel() for level in levels]) / max(cells.sum(), 1)), np.float32)


def local_svm_score(known: Array, malignant: Array, query: Array, neighbours: int, cost: float) -> float:
    """Fits a linear SVM, by SMO, to the query's nearest neighbours, the nearer weighing more. Above 0 is malignant."""
    # scikit-learn takes a second to import, which only this method should pay.
    from sklearn.svm import SVC

    distances = np.linalg.norm(known - query, axis=1)
    nearest = np.argsort(distances, kind="stable")[:neighbours]
    labels = malignant[nearest]
    if labels.all() or not labels.any():
        return 1.0 if labels[0] else -1.0
    weights = 1.0001 - distances[nearest] / max(distances[nearest].max(), 1e-9)
    machine = SVC(kernel="linear", C=cost, class_weight="balanced")
    machine.fit(known[nearest], labels, sample_weight=weights / weights.mean())
    return float(machine.decision_function(query[None])[0])


class Classical:
    """A lazy learner: the model is the training images' selected features."""

    def __init__(self, model: Model) -> None:
        self.arrays, self.settings = model.arrays("neighbours.npz"), model.settings

    def malignancy(self, scan: Array) -> float:
        slope, offset = self.settings["line"]
        return float(sigmoid(slope * neighbour_score(self.arrays, phog(scan), self.settings) + offset))


def neighbour_score(arrays: dict[str, Array], features: Array, settings: dict[str, float]) -> float:
    query = (features[arrays["selected"]] - arrays["mean"]) / arrays["spread"]
    return local_svm_score(arrays["known"], arrays["malignant"], query, int(settings["neighbours"]), settings["cost"])
