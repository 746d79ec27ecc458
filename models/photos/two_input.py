"""The paper's classifier: channel attention and two dense layers, on the features of the photo and its restoration."""

import numpy as np

from cadx.models.odds import linear, sigmoid
from cadx.models.preprocess import Array


def classify(head: dict[str, Array], features: Array) -> tuple[float, Array]:
    """The logit of malignancy, and its slope along each pooled feature with the attention held still."""
    scaled = (features - head["mean"]) / head["spread"]
    gates = sigmoid(linear(np.maximum(linear(scaled, head["squeeze"]), 0), head["excite"])) if "excite" in head else 1
    hidden = np.maximum(linear(scaled * gates, head["hidden"]), 0)
    slope = head["hidden"][:-1] @ (head["malignancy"][:-1, 0] * (hidden > 0)) * gates / head["spread"]
    return float(linear(hidden, head["malignancy"])[0]), slope
