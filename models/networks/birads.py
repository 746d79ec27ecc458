"""The ensemble's members: a trunk, global pooling and linear heads."""

from dataclasses import dataclass

import keras

from cadx.models.networks.trunks import pretrained_trunk
from cadx.models.shape import SHAPE_MEASURES

# Each cell of the last feature map predicts this many mask pixels a side.
MASK_CELL = 8


@dataclass(frozen=True)
class Member:
    preset: str
    size: int
    last_layer: str
    frozen_through: str
    epochs: int
    rate: float


MEMBERS = {
    # VGG costs four times the others at one size, so it sees a smaller crop and skips its last pooling.
    "vgg16": Member("vgg16.tv_in1k", 96, "block5_conv3", "block2_pool", 6, 8e-5),
    "resnet50": Member("resnet50.a1_in1k", 128, "stack3_block2_out", "stack0_block2_out", 10, 8e-4),
    "densenet121": Member("densenet121.tv_in1k", 128, "relu", "transition1_pool", 16, 3.5e-4),
    # Not of the ensemble: it learns from printed and photographed lesions, for `cadx train photo`.
    "photo_densenet121": Member("densenet121.tv_in1k", 128, "relu", "transition1_pool", 20, 3.5e-4),
    # Not of the ensemble: the light choice for `cadx train video`.
    "mobilenet": Member("mobilenetv3_large_100.ra_in1k", 128, "block_6_0", "block_1_1", 16, 8e-4),
}


def build_member(member: Member) -> keras.Model:
    """Only the category and malignancy heads are served. The mask and shape heads teach the trunk to see the margin."""
    trunk = pretrained_trunk(member.preset, member.size, [member.last_layer], member.frozen_through)
    grey = keras.Input((member.size, member.size, 1), name="grey")
    (features,) = keras.tree.flatten(trunk(grey))
    pooled = keras.layers.Dropout(0.3)(keras.layers.GlobalAveragePooling2D()(features))
    small = keras.initializers.RandomNormal(stddev=0.005, seed=0)
    widths = {"category": 3, "malignancy": 1, "shape": len(SHAPE_MEASURES)}
    outputs = {name: keras.layers.Dense(n, kernel_initializer=small, name=name)(pooled) for name, n in widths.items()}
    outputs["mask"] = keras.layers.Conv2D(MASK_CELL**2, 1, kernel_initializer=small, name="mask")(features)
    return keras.Model(grey, outputs)


LOSSES = {
    "category": keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.05),
    "malignancy": keras.losses.BinaryCrossentropy(from_logits=True, label_smoothing=0.04),
    "shape": keras.losses.Huber(),
    "mask": keras.losses.BinaryCrossentropy(from_logits=True),
}
LOSS_WEIGHTS = {"category": 1.0, "malignancy": 1.0, "shape": 1.5, "mask": 3.0}
