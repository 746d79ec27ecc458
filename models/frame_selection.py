"""FEBrNet's choice of the responsible frames."""

import numpy as np

from cadx.models.preprocess import Array

# A frame that adds less than this share to the FScore shows nothing new.
LEAST_GAIN = 0.01


def entropy_matrix(features: Array, weights: Array) -> Array:
    """Each frame's evidence, feature by feature, for the class that the weights favour."""
    return np.asarray(np.maximum(features, 0) * np.maximum(weights, 0), np.float32)


def fscore(matrix: Array) -> float:
    """The evidence in a set of frames, each feature counting once, where it is strongest."""
    return float(matrix.max(0).sum())


def responsible_frames(matrix: Array, most: int, least_gain: float = LEAST_GAIN) -> list[int]:
    """Rows in order of rank, each raising the FScore most. The paper's stop on entropy can reject such a frame."""
    chosen: list[int] = []
    pooled = np.zeros(matrix.shape[1], matrix.dtype)
    while len(chosen) < min(most, len(matrix)):
        gains = np.maximum(matrix - pooled, 0).sum(1)
        best = int(gains.argmax())
        if chosen and gains[best] <= least_gain * fscore(matrix[chosen]):
            break
        chosen.append(best)
        pooled = np.maximum(pooled, matrix[best])
    return chosen
