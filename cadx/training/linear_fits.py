"""The small fits that sit on top of the networks."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from cadx.models.odds import linear, softmax
from cadx.models.preprocess import Array


def folds(patients: Sequence[str], count: int, seed: int = 0) -> Iterator[Array]:
    """For each fold, which rows it holds back. A patient's rows stay together."""
    names, index = np.unique(patients, return_inverse=True)
    fold = (np.random.default_rng(seed).permutation(len(names)) % count)[index]
    return (fold == number for number in range(min(count, len(names))))


def logistic_head(features: Array, labels: Array, cost: float, freedom: Array | float = 1.0) -> Array:
    """Weights for `odds.linear` on the raw features: a column for each label, in sorted order.

    A feature with less `freedom` is held nearer to a weight of 0.
    """
    mean, spread = features.mean(0), (features.std(0) + 1e-3) / np.maximum(freedom, 1e-9)
    fitted = LogisticRegression(C=cost, max_iter=2000).fit((features - mean) / spread, labels)
    weights = fitted.coef_.T / spread[:, None]
    head = np.vstack([weights, fitted.intercept_ - mean @ weights])
    return np.asarray(np.hstack([np.zeros_like(head), head]) if head.shape[1] == 1 else head, np.float32)


def refit_near(head: Array, features: Array, labels: Array, pull: float, weights: Array | None = None) -> Array:
    """A softmax head refitted to the labels, and pulled towards what it was, so that few labels move it little."""
    truth = np.eye(head.shape[1])[labels]
    share = np.ones(len(labels)) if weights is None else weights
    inputs = np.column_stack([features, np.ones(len(features))])
    before = linear(features, head)

    def loss(flat: Array) -> tuple[float, Array]:
        change = flat.reshape(head.shape)
        chances = softmax(before + inputs @ change)
        misfit = -(share * np.log((chances * truth).sum(1) + 1e-12)).sum()
        slope = inputs.T @ ((chances - truth) * share[:, None])
        return misfit + pull * (change**2).sum() / 2, (slope + pull * change).ravel()

    best = minimize(loss, np.zeros(head.size), jac=True, method="L-BFGS-B", options={"maxiter": 200})
    return np.asarray(head + best.x.reshape(head.shape), np.float32)


def refit_binary_near(head: Array, features: Array, truth: Array, pull: float, weights: Array | None = None) -> Array:
    pair = refit_near(np.column_stack([np.zeros_like(head), head]), features, truth.astype(int), pull, weights)
    return np.asarray(pair[:, 1] - pair[:, 0])


def platt_scaling(scores: Array, truth: Array, weights: Array | None = None) -> tuple[float, float]:
    """Platt's slope and offset. The slope stays positive, so that more suspicion never gives a lower figure."""
    slope, offset = refit_binary_near(np.array([1.0, 0.0]), scores[:, None], truth, 2.0, weights)
    return round(max(float(slope), 0.05), 4), round(float(offset), 4)
