"""The outline network: a U-Net on a ResNet-18 trunk."""

from typing import Any

import keras
from keras import ops

from cadx.models.networks.trunks import RESNET18, RESNET18_TAPS, pretrained_trunk
from cadx.models.networks.unet import decoded

SIZE = 160


def build_outliner() -> keras.Model:
    """Gives the lesion's logit for each pixel at half the input's size; serving enlarges it smoothly."""
    trunk = pretrained_trunk(RESNET18, SIZE, RESNET18_TAPS, "conv1_relu")
    grey = keras.Input((SIZE, SIZE, 1), name="grey")
    *skips, features = trunk(grey)
    features = decoded(features, skips, (96, 64, 32, 16))
    rare = keras.initializers.Constant(-2.5)
    return keras.Model(grey, keras.layers.Conv2D(1, 3, padding="same", bias_initializer=rare)(features))


def outline_loss(truth: Any, logits: Any) -> Any:
    """Cross-entropy plus each image's own Dice, so that a small lesion counts as much as a large one."""
    axes = (1, 2, 3)
    chance = ops.sigmoid(logits)
    # The smoothing lets a lesion-free image reach a loss near 0, and still punishes a false lesion on it.
    dice = (2 * ops.sum(chance * truth, axes) + 10) / (ops.sum(chance + truth, axes) + 10)
    return 2 * ops.mean(ops.binary_crossentropy(truth, logits, from_logits=True), axes) + 1 - dice
