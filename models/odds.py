"""Between scores and probabilities."""

import numpy as np
from numpy.typing import ArrayLike

from cadx.models.preprocess import Array


def sigmoid(score: ArrayLike) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(score) / 2))


def logit(chance: ArrayLike) -> Array:
    bounded = np.clip(np.asarray(chance, np.float64), 1e-4, 1 - 1e-4)
    return np.asarray(np.log(bounded / (1 - bounded)))


def softmax(scores: Array) -> Array:
    raised = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(raised / raised.sum(-1, keepdims=True))


def linear(features: Array, weights: Array) -> Array:
    """A linear layer whose last row is its bias."""
    return np.asarray(features @ weights[:-1] + weights[-1])
