"""Export a trained network to ONNX, shrink it, and check it against its Keras source."""

import contextlib
import io
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from onnx import helper, numpy_helper

from cadx.domain.errors import ModelError
from cadx.models.card import checksum
from cadx.models.odds import linear, sigmoid
from cadx.models.preprocess import Array
from cadx.models.runtime import Network, probe_input

# A ResNet loses accuracy if its small layers are rounded, and they save little.
_LEAST_ROUNDED = {"resnet50": 100_000, "outline": 100_000}
# The mean change in a probability that rounding the weights may cause.
_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Exported:
    content: bytes
    # For the card: Keras's answer to the probe, and how far the export lies from Keras on real images.
    check: dict[str, Any]


def kept(name: str, model: keras.Model, checkpoints: Path, export: Callable[[], Exported]) -> Exported:
    """An export takes a minute or two, so a resumed run finds it beside the checkpoint, named for its weights."""
    path = checkpoints / f"{name}-{checksum(b''.join(part.tobytes() for part in model.get_weights()))[:12]}.onnx"
    check = path.with_suffix(".json")
    if not check.exists():
        exported = export()
        path.write_bytes(exported.content)
        check.write_text(json.dumps(exported.check))
    return Exported(path.read_bytes(), json.loads(check.read_text()))


def member_head(model: keras.Model) -> Array:
    """The served heads as one array: the classes, then malignancy, with the bias as the last row."""
    return np.hstack([np.vstack(model.get_layer(part).get_weights()) for part in ("category", "malignancy")])


def export_member(name: str, model: keras.Model, crops: Array) -> Exported:
    """The trunk, up to its last feature map."""
    trunk = keras.Model(model.input, model.get_layer("mask").input)
    content = _shrunk(with_batch_norms(_as_onnx(trunk)), _LEAST_ROUNDED.get(name, 4096))
    batch = np.concatenate([probe_input(crops.shape[1]), crops])
    source = model.predict_on_batch(batch)
    logits = np.hstack([source["category"], source["malignancy"]])
    served = linear(Network(content).run(batch)[0].mean((1, 2)), member_head(model))
    return Exported(content, {"probe": logits[0].astype(float).round(4).tolist(), **gap_between(logits, served)})


def export_outliner(model: keras.Model, scans: Array) -> Exported:
    """Besides the logits it gives the trunk's pooled middle layers, which tell ultrasound from other pictures."""
    skips = [layer.input for layer in model.layers if getattr(layer, "kernel_size", None) == (1, 1)]
    middle = sorted(skips, key=lambda skip: -skip.shape[1])[1:-1]
    texture = keras.layers.Concatenate()([keras.layers.GlobalAveragePooling2D()(skip) for skip in middle])
    content = _shrunk(_as_onnx(keras.Model(model.input, [model.output, texture])), _LEAST_ROUNDED["outline"])
    batch = np.concatenate([probe_input(scans.shape[1]), scans])
    logits = np.asarray(model.predict_on_batch(batch))
    served = Network(content).run(batch)[0]
    near = np.maximum(logits, served) > -3
    probe = [round(float(sigmoid(logits[0]).mean()), 4)]
    return Exported(content, {"probe": probe, **gap_between(logits[near], served[near])})


def export_plain(model: keras.Model, inputs: Array) -> Exported:
    """A network that is served whole. The probe's answer is the mean of each channel."""
    content = _shrunk(_as_onnx(model), _LEAST_ROUNDED["outline"])
    batch = np.concatenate([probe_input(inputs.shape[1]), inputs])
    source = np.asarray(model.predict_on_batch(batch))
    probe = source[0].reshape(-1, source.shape[-1]).mean(0).astype(float).round(4).tolist()
    return Exported(content, {"probe": probe, **gap_between(source, Network(content).run(batch)[0])})


def gap_between(source: Array, served: Array, tolerance: float = _TOLERANCE) -> dict[str, float]:
    """Measures how far an export lies from Keras, and refuses one that lies too far."""
    gap = float(np.abs(sigmoid(source) - sigmoid(served)).sum() / max(1, source.size))
    if not gap <= tolerance:
        raise ModelError(f"The exported network differs from its Keras source by {gap:.3f} on average.")
    return {"mean_difference_from_keras": round(gap, 5)}


def _as_onnx(model: keras.Model) -> onnx.ModelProto:
    # Keras exports only a model that has been called.
    model(probe_input(model.input.shape[1]))
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        path = Path(folder) / "network.onnx"
        model.export(str(path), format="onnx", verbose=False)
        return onnx.load(path)


def with_batch_norms(model: onnx.ModelProto) -> onnx.ModelProto:
    """Joins each scaling and shift of channels into one batch norm, which ONNX Runtime fuses with its ReLU.

    DenseNet's follow a concatenation, so the exporter has no convolution to fold them into.
    """
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    scalings = {node.output[0]: node for node in graph.node if node.op_type == "Mul" and node.input[1] in constants}
    for shift in [node for node in graph.node if node.op_type == "Add" and node.input[0] in scalings]:
        scaling = scalings[shift.input[0]]
        names = scaling.input[1], shift.input[1]
        if not all(name in constants and list(constants[name].dims[2:]) == [1, 1] for name in names):
            continue
        scale, offset = (numpy_helper.to_array(constants[name]).ravel() for name in names)
        parts = {"scale": scale, "offset": offset, "mean": np.zeros_like(scale), "variance": np.ones_like(scale)}
        tensors = [numpy_helper.from_array(values, f"{shift.output[0]}/{part}") for part, values in parts.items()]
        graph.initializer.extend(tensors)
        inputs = [scaling.input[0], *(tensor.name for tensor in tensors)]
        shift.CopyFrom(helper.make_node("BatchNormalization", inputs, list(shift.output), epsilon=0.0))
        graph.node.remove(scaling)
    return model


def as_int8(weights: Array, inputs: int | tuple[int, ...]) -> tuple[Array, Array]:
    """Gives whole numbers, and their step, which is the same across the input axes."""
    step = np.maximum(np.abs(weights).max(inputs, keepdims=True), 1e-12) / 127
    return (weights / step).round().astype(np.int8), step.astype(np.float32)


def _shrunk(model: onnx.ModelProto, least: int) -> bytes:
    """Stores as int8 the convolutions that have at least so many weights. Loading widens them, so sums stay float."""
    large = {tensor.name for tensor in model.graph.initializer if np.prod(tensor.dims) >= least}
    kernels = {node.input[1] for node in model.graph.node if node.op_type == "Conv"} & large
    graph = model.graph
    widening = []
    for tensor in list(graph.initializer):
        weights = numpy_helper.to_array(tensor)
        if tensor.name not in kernels:
            continue
        name = tensor.name
        whole, step = as_int8(weights, (1, 2, 3))
        tensor.CopyFrom(numpy_helper.from_array(whole, f"{name}/int8"))
        graph.initializer.append(numpy_helper.from_array(step, f"{name}/scale"))
        widening += [
            helper.make_node("Cast", [f"{name}/int8"], [f"{name}/wide"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}/wide", f"{name}/scale"], [name]),
        ]
    nodes = [*widening, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)
    return bytes(model.SerializeToString())
