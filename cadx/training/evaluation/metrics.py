"""Figures with 95% intervals that respect patients: two views of one lesion are not two pieces of evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from cadx.domain.intervals import wilson
from cadx.models.preprocess import Array

RESAMPLES = 2000
# value, low, high and n, with hits for a proportion. None where the data cannot give the figure.
Estimate = dict[str, float] | None


class Bootstrap:
    """Resamples patients. Row 0 of the weights is the data as it is."""

    def __init__(self, patients: Sequence[str]) -> None:
        names, self.patient = np.unique(patients, return_inverse=True)
        draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
        self.weights = np.vstack([np.ones(len(names)), draws])[:, self.patient]

    def means(self, values: Array, among: Array | bool = True) -> Array:
        chosen = np.broadcast_to(among, values.shape)
        return _ratio(self.weights @ (values * chosen), self.weights @ chosen)

    def mean(self, values: Array, among: Array | bool = True) -> Estimate:
        return _estimate(self.means(values, among), np.broadcast_to(among, values.shape).sum())

    def share(self, hits: Array, among: Array | bool = True) -> Estimate:
        chosen = np.broadcast_to(among, hits.shape)
        if not (figure := self.mean(hits, chosen)):
            return None
        if figure["value"] in (0, 1):
            # Resampling cannot vary a perfect record.
            patients = len(set(self.patient[chosen]))
            low, high = wilson(int(figure["value"] * patients), patients)
            figure |= {"low": round(low, 3), "high": round(high, 3)}
        return figure | {"hits": int((hits & chosen).sum())}

    def auc(self, truth: Array, scores: Array, among: Array | bool = True) -> Estimate:
        positive, negative = truth & among, ~truth & among
        ill, well = self.weights[:, positive], self.weights[:, negative]
        wins = ((ill @ _wins(scores[positive], scores[negative])) * well).sum(1)
        return _estimate(_ratio(wins, ill.sum(1) * well.sum(1)), (positive | negative).sum())

    def f1(self, truth: Array, called: Array) -> Estimate:
        both = 2 * self.weights @ (truth & called)
        return _estimate(_ratio(both, self.weights @ truth + self.weights @ called), truth.sum())

    def balanced_accuracy(self, truth: Array, called: Array, among: Array) -> Estimate:
        recalls = [self.means(called == label, among & (truth == label)) for label in np.unique(truth[among])]
        return _estimate(np.mean(recalls, 0), among.sum()) if recalls else None


def as_text(estimate: dict[str, float]) -> str:
    count = f"{estimate['hits']}/{estimate['n']}" if "hits" in estimate else f"n={estimate['n']}"
    return f"{estimate['value']:.3f} ({estimate['low']:.3f} to {estimate['high']:.3f}), {count}"


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(np.where(below > 0, above / np.maximum(below, 1), np.nan))


def _estimate(values: Array, count: int) -> Estimate:
    if np.isnan(values[0]):
        return None
    value, low, high = (round(float(each), 3) for each in (values[0], *np.nanpercentile(values, (2.5, 97.5))))
    return {"value": value, "low": low, "high": high, "n": int(count)}


def _wins(positive: Array, negative: Array) -> Array:
    return np.asarray((np.sign(positive[:, None] - negative[None]) + 1) / 2)


def delong(truth: Array, first: Array, second: Array) -> float:
    """The two-sided p for a difference between two AUCs on the same cases."""
    difference = _wins(first[truth], first[~truth]) - _wins(second[truth], second[~truth])
    variance = sum(difference.mean(axis).var(ddof=1) / difference.shape[1 - axis] for axis in (0, 1))
    if variance == 0:
        return float(difference.mean() == 0)
    return float(2 * stats.norm.sf(abs(difference.mean()) / np.sqrt(variance)))


def mcnemar(first: Array, second: Array) -> float:
    """The exact two-sided p for a difference between two methods' calls on the same cases."""
    differing = int((first != second).sum())
    return float(stats.binomtest(int((first & ~second).sum()), differing).pvalue) if differing else 1.0


def youden(truth: Array, scores: Array) -> float:
    """The cut, counted as positive, that makes sensitivity plus specificity largest."""
    cuts = np.unique(scores)
    called = scores[None] >= cuts[:, None]
    return float(cuts[(called[:, truth].mean(1) - called[:, ~truth].mean(1)).argmax()])


def at_cut(bootstrap: Bootstrap, truth: Array, called: Array) -> dict[str, Estimate]:
    return {
        "sensitivity": bootstrap.share(called, truth),
        "specificity": bootstrap.share(~called, ~truth),
        "ppv": bootstrap.share(truth, called),
        "npv": bootstrap.share(~truth, ~called),
    }


def compared(truth: Array, scores: dict[str, Array]) -> dict[str, Any]:
    """Two methods on the same patients, one score each: the tests assume independent cases."""
    bootstrap = Bootstrap([str(index) for index in range(len(truth))])
    cuts = {name: youden(truth, values) for name, values in scores.items()}
    calls = {name: values >= cuts[name] for name, values in scores.items()}
    first, second = calls.values()
    tests = {
        "auc_delong_p": delong(truth, *scores.values()),
        "sensitivity_mcnemar_p": mcnemar(first[truth], second[truth]),
        "specificity_mcnemar_p": mcnemar(first[~truth], second[~truth]),
    }
    return {
        name: {
            "auc": bootstrap.auc(truth, values),
            "youden_point": round(cuts[name], 3),
            **at_cut(bootstrap, truth, calls[name]),
        }
        for name, values in scores.items()
    } | {name: float(f"{p:.2g}") for name, p in tests.items()}


def by_patient(patients: Sequence[str], truth: Array, scores: Array) -> tuple[Array, Array]:
    """A patient has cancer if any lesion is one, and is scored by the mean over the images."""
    _, index = np.unique(patients, return_inverse=True)
    return np.bincount(index, truth) > 0, np.bincount(index, scores) / np.bincount(index)
