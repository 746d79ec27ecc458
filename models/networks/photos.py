"""The four networks that read a photographed report."""

from typing import Any

import keras
from keras import layers, ops

from cadx.models.networks.trunks import RESNET18, RESNET18_TAPS, pretrained_trunk
from cadx.models.networks.unet import convolved, decoded

# The detector learns on crops, and then sees a whole photo at once.
DETECTOR_SIZE = 320
INSPECTOR_SIZE = 128
RESTORER_SIZE = 256
# The paper's λ, the weight of L1 against the adversarial loss.
L1_WEIGHT = 100.0
ATTENTION_REDUCTION, HIDDEN = 32, 128


def build_detector(size: int, frozen_through: str = RESNET18_TAPS[0]) -> keras.Model:
    """At half the input's size, the logits of lying in a panel, in a panel's core, and in its scan."""
    grey = keras.Input((size, size, 1), name="grey")
    skips = pretrained_trunk(RESNET18, size, RESNET18_TAPS[:-1], frozen_through)(grey)
    context = convolved(convolved(convolved(skips[-1], 96, 3, 2), 96, 3), 96, 3)
    features = decoded(context, skips, (96, 48, 24, 16))
    return keras.Model(
        grey, layers.Conv2D(3, 3, padding="same", bias_initializer=keras.initializers.Constant(-1.5))(features)
    )


def within_panel_loss(truth: Any, logits: Any) -> Any:
    """Mostly inside panels, where what is left to learn is the seam between two, and the edge of a screen's scan."""
    errors = ops.binary_crossentropy(truth, logits, from_logits=True)
    inside = truth[..., :1]
    within = ops.sum(errors * inside, (1, 2, 3)) / (ops.sum(inside, (1, 2, 3)) + 200)
    return within + 6 * ops.mean(errors, (1, 2, 3))


def build_inspector() -> keras.Model:
    """The rotation classifier. It also tells ultrasound from other pictures, and measures blur and glare."""
    grey = keras.Input((INSPECTOR_SIZE, INSPECTOR_SIZE, 1), name="grey")
    (features,) = keras.tree.flatten(pretrained_trunk(RESNET18, INSPECTOR_SIZE, [RESNET18_TAPS[3]], "conv1_relu")(grey))
    pooled = layers.GlobalAveragePooling2D()(convolved(features, 128, 3, 2))
    return keras.Model(grey, layers.Dense(7)(pooled))


def inspector_loss(truth: Any, answers: Any) -> Any:
    """The columns: four rotations, ultrasound, blur and glare. Only a scan has a rotation, a blur or a glare."""
    is_scan = truth[:, 4]
    rotation = ops.categorical_crossentropy(0.98 * truth[:, :4] + 0.005, answers[:, :4], from_logits=True)
    quality = ops.abs(truth[:, 5] - answers[:, 5]) + 3 * ops.abs(truth[:, 6] - answers[:, 6])
    return ops.binary_crossentropy(is_scan, answers[:, 4], from_logits=True) + is_scan * (rotation + quality)


def build_generator() -> keras.Model:
    """It gives a gain and an offset for each pixel of its input, so it starts out as the identity."""
    photo = keras.Input((RESTORER_SIZE, RESTORER_SIZE, 1), name="grey")
    features, skips = photo, []
    for width in (16, 32, 48, 64, 96, 96):
        features = convolved(features, width, 4, 2)
        skips.append(features)
    features = decoded(features, skips[:-1], (96, 64, 48, 32, 16))
    finer = layers.Conv2DTranspose(2, 4, 2, padding="same", kernel_initializer="zeros")(features)
    return keras.Model(photo, photo * (1 + finer[..., :1]) + finer[..., 1:], name="generator")


class Pix2Pix(keras.Model):  # type: ignore[misc]
    """The generator and its patch discriminator in one model, so that one step, and one checkpoint, holds both."""

    def __init__(self) -> None:
        super().__init__()
        self.generator = build_generator()
        pair = keras.Input((RESTORER_SIZE // 2, RESTORER_SIZE // 2, 2))
        features = pair
        for width in (16, 32, 64):
            features = layers.Conv2D(width, 4, 2, padding="same", activation="leaky_relu")(features)
        self.discriminator = keras.Model(pair, layers.Conv2D(1, 4)(features))
        self.built = True

    def call(self, pairs: Any, training: bool = False) -> Any:
        """Each pair's loss, from a photo and its electronic original as two channels."""
        photo, original = pairs[..., :1], pairs[..., 1:]
        restored = self.generator(photo, training=training)
        # Texture is alike all over, so the discriminator saves time by judging the middle.
        middle = slice(RESTORER_SIZE // 4, 3 * RESTORER_SIZE // 4)
        real, made = pairs[:, middle, middle], ops.concatenate([photo, restored], -1)[:, middle, middle]
        judging = ops.softplus(-self.discriminator(real)) + ops.softplus(self.discriminator(ops.stop_gradient(made)))
        held_still = [ops.stop_gradient(weight.value) for weight in self.discriminator.trainable_variables]
        fooled, _ = self.discriminator.stateless_call(held_still, [], made)
        adversarial = ops.mean(judging / 2 + ops.softplus(-fooled), (1, 2, 3))
        return adversarial + L1_WEIGHT * ops.mean(ops.abs(restored - original), (1, 2, 3))


def build_classifier(width: int, *, attention: bool) -> keras.Model:
    """Squeezing is pooling, and the gates scale whole channels, so it can start from pooled features."""
    features = keras.Input((width,))
    weighted = layers.Dropout(0.5)(features)
    if attention:
        squeezed = layers.Dense(width // ATTENTION_REDUCTION, activation="relu", name="squeeze")(weighted)
        weighted = weighted * layers.Dense(width, activation="sigmoid", name="excite")(squeezed)
    hidden = layers.Dense(HIDDEN, activation="relu", name="hidden")(weighted)
    return keras.Model(features, layers.Dense(1, name="malignancy")(layers.Dropout(0.3)(hidden)))
