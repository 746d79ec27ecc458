"""The rising half of a U-Net."""

from collections.abc import Sequence
from typing import Any

import keras


def convolved(features: Any, width: int, kernel: int, stride: int = 1) -> Any:
    features = keras.layers.Conv2D(width, kernel, stride, padding="same", use_bias=False)(features)
    return keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.95)(features))


def decoded(features: Any, skips: Sequence[Any], widths: Sequence[int]) -> Any:
    """Doubles the size once for each skip. Skips run from fine to coarse, and widths from coarse to fine."""
    features = convolved(features, widths[0], 1)
    for skip, width, narrower in zip(reversed(skips), widths, (*widths[1:], 0), strict=True):
        joined = keras.layers.Add()([keras.layers.UpSampling2D()(features), convolved(skip, width, 1)])
        features = convolved(joined, width, 3)
        if narrower:
            features = convolved(features, narrower, 3)
    return features
