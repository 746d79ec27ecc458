"""The outline network: a U-Net on a ResNet-18 trunk."""

from typing import Any

import keras
from keras import ops

from cadx.models.networks.trunks import pretrained_trunk

SIZE = 160
_TAPS = ["conv1_relu", "stack0_block1_out", "stack1_block1_out", "stack2_block1_out", "stack3_block1_out"]


def _convolved(features: Any, width: int, kernel: int) -> Any:
    features = keras.layers.Conv2D(width, kernel, padding="same", use_bias=False)(features)
    return keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.95)(features))


def build_outliner() -> keras.Model:
    """Gives the lesion's logit for each pixel at half the input's size; serving enlarges it smoothly."""
    trunk = pretrained_trunk("resnet18.a1_in1k", SIZE, _TAPS, "conv1_relu")
    grey = keras.Input((SIZE, SIZE, 1), name="grey")
    *skips, features = trunk(grey)
    features = _convolved(features, 96, 1)
    for skip, width, narrower in zip(reversed(skips), (96, 64, 32, 16), (64, 32, 16, 0), strict=True):
        joined = keras.layers.Add()([keras.layers.UpSampling2D()(features), _convolved(skip, width, 1)])
        features = _convolved(joined, width, 3)
        if narrower:
            features = _convolved(features, narrower, 3)
    rare = keras.initializers.Constant(-2.5)
    return keras.Model(grey, keras.layers.Conv2D(1, 3, padding="same", bias_initializer=rare)(features))


def outline_loss(truth: Any, logits: Any) -> Any:
    """Cross-entropy plus each image's own Dice, so that a small lesion counts as much as a large one."""
    axes = (1, 2, 3)
    chance = ops.sigmoid(logits)
    # The smoothing lets a lesion-free image reach a loss near 0, and still punishes a false lesion on it.
    dice = (2 * ops.sum(chance * truth, axes) + 10) / (ops.sum(chance + truth, axes) + 10)
    return 2 * ops.mean(ops.binary_crossentropy(truth, logits, from_logits=True), axes) + 1 - dice
