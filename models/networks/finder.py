"""The finder network: DINOv2-small, with a linear head that gives each patch a piece of mask and its evidence."""

from typing import Any

import cv2
import keras
import numpy as np
from huggingface_hub import hf_hub_download
from keras import layers, ops
from safetensors.numpy import load_file

from cadx.models.networks.trunks import IMAGENET_MEAN, IMAGENET_SPREAD
from cadx.models.patches import EVIDENCE, MASK, PATCH, POSITIONS, WIDTH
from cadx.models.preprocess import Array

PRETRAINED = "facebook/dinov2-small"
BLOCKS, FROZEN_BLOCKS = 12, 4
FEATURES, HEADS = 384, 6
# Each block learns this much more slowly than the one above it.
_RATE_DECAY = 0.85
_HEAD_RATE = 10.0


class _ClassToken(layers.Layer):  # type: ignore[misc]
    def build(self, _: Any) -> None:
        self.token = self.add_weight((1, 1, FEATURES), "zeros", trainable=False)

    def call(self, patches: Any) -> Any:
        return ops.concatenate([ops.zeros_like(patches[:, :1]) + self.token, patches], 1)


class _Block(layers.Layer):  # type: ignore[misc]
    def __init__(self, skipped: float, **options: Any) -> None:
        super().__init__(**options)
        self.norm1, self.norm2 = (layers.LayerNormalization(epsilon=1e-6) for _ in range(2))
        self.query, self.key, self.value, self.mixed = (layers.Dense(FEATURES) for _ in range(4))
        self.widened, self.narrowed = layers.Dense(4 * FEATURES, "gelu"), layers.Dense(FEATURES)
        self.skip = layers.Dropout(skipped, noise_shape=(None, 1, 1))

    def build(self, shape: Any) -> None:
        for layer in (self.norm1, self.norm2, self.query, self.key, self.value, self.mixed, self.widened):
            layer.build(shape)
        self.narrowed.build((*shape[:2], 4 * FEATURES))
        self.scale1, self.scale2 = (self.add_weight((FEATURES,), "ones", trainable=False) for _ in range(2))

    def compute_output_shape(self, shape: Any) -> Any:
        return shape

    def call(self, tokens: Any, training: bool = False) -> Any:
        normal, (batch, count, _) = self.norm1(tokens), ops.shape(tokens)
        split = (batch, count, HEADS, FEATURES // HEADS)
        query, key, value = (
            ops.swapaxes(ops.reshape(f(normal), split), 1, 2) for f in (self.query, self.key, self.value)
        )
        # Written out, since the backends' fused attention is a third slower on a CPU.
        attention = ops.softmax(ops.matmul(query * split[-1] ** -0.5, ops.swapaxes(key, 2, 3)))
        mixed = self.mixed(ops.reshape(ops.swapaxes(ops.matmul(attention, value), 1, 2), (batch, count, FEATURES)))
        tokens = tokens + self.skip(self.scale1 * mixed, training=training)
        return tokens + self.skip(self.scale2 * self.narrowed(self.widened(self.norm2(tokens))), training=training)

    def load(self, weights: dict[str, Array], prefix: str) -> None:
        names = {
            "norm1": self.norm1,
            "norm2": self.norm2,
            "attention.attention.query": self.query,
            "attention.attention.key": self.key,
            "attention.attention.value": self.value,
            "attention.output.dense": self.mixed,
            "mlp.fc1": self.widened,
            "mlp.fc2": self.narrowed,
        }
        for name, layer in names.items():
            layer.set_weights([weights[f"{prefix}.{name}.weight"].T, weights[f"{prefix}.{name}.bias"]])
        self.scale1.assign(weights[f"{prefix}.layer_scale1.lambda1"])
        self.scale2.assign(weights[f"{prefix}.layer_scale2.lambda1"])


def build_finder() -> keras.Model:
    """Builds the network from DINOv2's weights. It takes any number of patches, as `patches.as_patches` cuts them."""
    weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    patches = keras.Input((None, WIDTH), name="patches")
    embedding, class_token = layers.Dense(FEATURES, trainable=False, name="embedding"), _ClassToken(name="class_token")
    tokens = class_token(embedding(patches))
    embedding.set_weights(_embedding(weights))
    class_token.token.assign(weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1])
    for number in range(BLOCKS):
        learns = number >= FROZEN_BLOCKS
        block = _Block(0.1 * learns * number / BLOCKS, name=f"block{number}")
        tokens = block(tokens)
        block.load(weights, f"encoder.layer.{number}")
        block.trainable = learns
    norm = layers.LayerNormalization(epsilon=1e-6, name="norm")
    features = norm(tokens)[:, 1:]
    norm.set_weights([weights["layernorm.weight"], weights["layernorm.bias"]])
    small = keras.initializers.RandomNormal(stddev=0.001, seed=0)
    head = layers.Dense(EVIDENCE + 1, kernel_initializer=small, dtype="float32", name="head")
    model = keras.Model(patches, head(features))
    head.bias.assign(np.append(np.full(EVIDENCE, -2.5), 0))
    return model


def relative_rate(variable: keras.Variable) -> float:
    """How fast a variable learns, beside the top block."""
    layer = variable.path.partition("/")[0]
    if layer.startswith("block"):
        return float(_RATE_DECAY ** (BLOCKS - 1 - int(layer.removeprefix("block"))))
    return _HEAD_RATE if layer == "head" else 1.0


def _embedding(weights: dict[str, Array]) -> list[Array]:
    """DINOv2's projection of a colour patch and its table of positions, as one dense layer for grey in 0..1."""
    pixels = weights["embeddings.patch_embeddings.projection.weight"].sum(1).reshape(FEATURES, PATCH**2).T
    bias = weights["embeddings.patch_embeddings.projection.bias"] - pixels.sum(0) * IMAGENET_MEAN / IMAGENET_SPREAD
    table = weights["embeddings.position_embeddings"][0, 1:].T.reshape(FEATURES, 37, 37)
    positions = np.array([cv2.resize(one, (POSITIONS,) * 2, interpolation=cv2.INTER_CUBIC).ravel() for one in table])
    return [np.vstack([pixels / IMAGENET_SPREAD, positions.T]), bias]


def finder_loss(truth: Any, answers: Any) -> Any:
    """The mask's cross-entropy and Dice, and the malignancy of the evidence pooled over the lesion.

    After its mask, each patch of `truth` holds 1 for a cancer, 0 for a benign lesion, or -1 where that is unknown.
    Nothing is asked of the view as a whole, since such an output learns which scanner the normal images came from.
    """
    mask, logits = truth[..., MASK], answers[..., MASK]
    chance = ops.sigmoid(logits)
    # The smoothing lets a lesion-free view reach a loss near 0, and still punishes a false lesion on it.
    dice = (2 * ops.sum(chance * mask, (1, 2)) + 20) / (ops.sum(chance + mask, (1, 2)) + 20)
    outline = 3 * ops.mean(ops.binary_crossentropy(mask, logits, from_logits=True), (1, 2)) + 1 - dice

    cover, outcome = ops.mean(mask, 2), truth[:, 0, EVIDENCE]
    pooled = ops.sum(cover * answers[..., EVIDENCE], 1) / (ops.sum(cover, 1) + 1e-6)
    known = ops.cast((outcome >= 0) & (ops.sum(cover, 1) > 0.3), "float32")
    return outline + 0.5 * known * ops.binary_crossentropy(0.02 + 0.96 * ops.relu(outcome), pooled, from_logits=True)
