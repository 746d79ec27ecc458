"""A random forest kept as plain arrays, so that loading one runs no code."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cadx.models.preprocess import Array


def forest_arrays(trees: Sequence[Any]) -> dict[str, Array]:
    """From scikit-learn's fitted trees. All nodes lie in one table, and a leaf leads to itself."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
    return {
        "roots": roots.astype(np.int32),
        "children": np.concatenate(children).astype(np.int32),
        "feature": np.concatenate([np.maximum(tree.feature, 0) for tree in trees]).astype(np.int16),
        "cut": np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
        "chance": np.concatenate([tree.value[:, 0, 1] for tree in trees]).astype(np.float32),
    }


def forest_chance(forest: dict[str, Array], features: Array) -> float:
    nodes = forest["roots"]
    while True:
        right = features[forest["feature"][nodes]] > forest["cut"][nodes]
        below = forest["children"][nodes, right.astype(int)]
        if np.array_equal(below, nodes):
            return float(forest["chance"][nodes].mean())
        nodes = below
