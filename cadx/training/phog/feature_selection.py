"""Correlation-based feature selection with best-first search."""

import heapq

import numpy as np

from cadx.models.preprocess import Array

# The search ends after this many expansions in a row that found nothing better.
PATIENCE = 5


def select_features(features: Array, truth: Array) -> list[int]:
    """The subset that correlates most with the class and least within itself. A step adds or drops one feature."""
    table = np.column_stack([features, truth]).astype(np.float64)
    table = (table - table.mean(0)) / (table.std(0) + 1e-12)
    correlation = np.abs(table.T @ table) / len(table)
    relevance, redundancy = correlation[-1, :-1], correlation[:-1, :-1]

    best: tuple[float, frozenset[int]] = (0.0, frozenset())
    frontier: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    visited, stale = {best[1]}, 0
    while frontier and stale < PATIENCE:
        subset = list(heapq.heappop(frontier)[1])
        sign = np.ones(len(relevance))
        sign[subset] = -1
        shared = redundancy[:, subset].sum(1)
        merits = (relevance[subset].sum() + sign * relevance) / np.sqrt(
            np.maximum(shared[subset].sum() + 2 * sign * shared + 1, 1)
        )
        stale += 1
        # Only the best few neighbours can ever be expanded before patience runs out.
        for feature in np.argsort(-merits)[: 4 * PATIENCE].tolist():
            if (neighbour := frozenset(subset) ^ {feature}) not in visited:
                visited.add(neighbour)
                heapq.heappush(frontier, (-merits[feature], tuple(sorted(neighbour))))
                if merits[feature] > best[0] + 1e-9:
                    best, stale = (merits[feature], neighbour), 0
    return sorted(best[1])
