"""ImageNet trunks that take one grey channel in 0..1."""

import contextlib
import io
from functools import partial
from typing import Any

import keras
import keras_hub

RESNET18 = "resnet18.a1_in1k"
# Its last layer at each scale, from a half to a thirty-second.
RESNET18_TAPS = ["conv1_relu", "stack0_block1_out", "stack1_block1_out", "stack2_block1_out", "stack3_block1_out"]
# The mean of ImageNet's per-channel statistics, since all three channels carry the same grey.
IMAGENET_MEAN, IMAGENET_SPREAD = 0.449, 0.226


def _depthwise(strides: tuple[int, int], padding: str, inputs: Any, kernel: Any) -> Any:
    """MobileNet's one group a channel. As a grouped convolution it needs XLA, which ONNX cannot take."""
    return keras.ops.depthwise_conv(inputs, keras.ops.swapaxes(kernel, 2, 3), strides, padding)


def pretrained_trunk(preset: str, size: int, taps: list[str], frozen_through: str | None) -> keras.Model:
    """A model from the grey input to the named layers' outputs. Freezing the first layers saves a third of the time."""
    # Its MobileNet loader prints every layer, and standard output is for results.
    with contextlib.redirect_stdout(io.StringIO()):
        backbone = keras_hub.models.Backbone.from_preset(f"hf://timm/{preset}", image_shape=(size, size, 3))
    for layer in backbone._flatten_layers():
        if getattr(layer, "groups", 1) > 1:
            layer.convolution_op = partial(_depthwise, layer.strides, layer.padding)
    if frozen_through:
        for layer in backbone.layers[: backbone.layers.index(backbone.get_layer(frozen_through)) + 1]:
            layer.trainable = False
    for layer in backbone.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            # An epoch has under 100 steps, too few for the default 0.99 to follow the weights.
            layer.momentum = 0.95
    body = keras.Model(backbone.input, [backbone.get_layer(name).output for name in taps], name="body")
    grey = keras.Input((size, size, 1), name="grey")
    scaled = keras.layers.Rescaling(1 / IMAGENET_SPREAD, -IMAGENET_MEAN / IMAGENET_SPREAD)(grey)
    return keras.Model(grey, body(keras.layers.Concatenate()([scaled] * 3)), name="trunk")
