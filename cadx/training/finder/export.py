"""Write the finder as ONNX, node by node.

A traced export spells out each layer normalisation and GELU, and ONNX Runtime has no kernel for the Erfc among them.
The large products are taken in 8 bits, which halves the time. The convolutional networks do not bear that.
"""

from typing import Any

import keras
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from cadx.models.networks.finder import BLOCKS, FEATURES, HEADS
from cadx.models.odds import sigmoid
from cadx.models.patches import CLOSE_UP, EVIDENCE, MASK, PATCH, WIDTH, as_patches
from cadx.models.preprocess import Array
from cadx.models.runtime import Network, probe_input
from cadx.training.export import Exported, as_int8, gap_between

# The embedding and the head stay in full precision, since they are small and every answer passes through them.
_EXACT = ("embedding", "head")
_RUNTIME_OPERATORS = "com.microsoft"
# Products in 8 bits move a mask's chances by about 0.02.
_TOLERANCE = 0.05


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, kind: str, *inputs: str | Array, output: str | None = None, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        output = output or f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, values: Array) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def dense(self, tokens: str, layer: Any, scale: Any = 1.0, output: str | None = None) -> str:
        kernel, bias = (one * np.float32(scale) for one in layer.get_weights())
        if layer.name in _EXACT:
            return self.add("Add", self.add("MatMul", tokens, kernel), bias, output=output)
        whole, steps = as_int8(kernel, 0)
        product = self.add("DynamicQuantizeMatMul", tokens, whole, steps.ravel(), domain=_RUNTIME_OPERATORS)
        return self.add("Add", product, bias, output=output)

    def normalised(self, tokens: str, layer: Any) -> str:
        return self.add("LayerNormalization", tokens, *layer.get_weights(), epsilon=layer.epsilon)

    def block(self, tokens: str, block: Any) -> str:
        normal, depth = self.normalised(tokens, block.norm1), FEATURES // HEADS
        query, key, value = (
            self.add("Transpose", self.add("Reshape", one, np.array([0, 0, HEADS, depth])), perm=order)
            for one, order in (
                (self.dense(normal, block.query, depth**-0.5), (0, 2, 1, 3)),
                (self.dense(normal, block.key), (0, 2, 3, 1)),
                (self.dense(normal, block.value), (0, 2, 1, 3)),
            )
        )
        attended = self.add("MatMul", self.add("Softmax", self.add("MatMul", query, key)), value)
        joined = self.add("Reshape", self.add("Transpose", attended, perm=(0, 2, 1, 3)), np.array([0, 0, FEATURES]))
        tokens = self.add("Add", tokens, self.dense(joined, block.mixed, block.scale1.numpy()))
        wide = self.add("Gelu", self.dense(self.normalised(tokens, block.norm2), block.widened))
        return self.add("Add", tokens, self.dense(wide, block.narrowed, block.scale2.numpy()))


def export_finder(model: keras.Model, close_ups: Array) -> Exported:
    """Gives each patch's answers and features, checked against Keras on the probe and on real close-ups."""
    graph = _Graph()
    embedded = graph.dense("patches", model.get_layer("embedding"))
    first = graph.add("Slice", embedded, *np.array([[0], [1], [1]]))
    token = graph.add("Add", graph.add("Sub", first, first), model.get_layer("class_token").token.numpy())
    tokens = graph.add("Concat", token, embedded, axis=1)
    for number in range(BLOCKS):
        tokens = graph.block(tokens, model.get_layer(f"block{number}"))
    normal = graph.normalised(tokens, model.get_layer("norm"))
    features = graph.add("Slice", normal, *np.array([[1], [2**31], [1]]), output="features")
    graph.dense(features, model.get_layer("head"), output="answers")
    patches, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["views", "patches", width])
        for name, width in (("patches", WIDTH), ("answers", EVIDENCE + 1), ("features", FEATURES))
    )
    whole = helper.make_graph(graph.nodes, "finder", [patches], outputs, graph.constants)
    versions = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME_OPERATORS, 1)]
    content = bytes(helper.make_model(whole, opset_imports=versions, ir_version=9).SerializeToString())

    batch = np.array([as_patches(view[..., 0]) for view in (*probe_input(round(CLOSE_UP**0.5) * PATCH), *close_ups)])
    source, served = np.asarray(model.predict_on_batch(batch)), Network(content).run(batch)[0]
    near = np.maximum(source, served) > -3
    probe = [round(float(one.mean()), 4) for one in (sigmoid(source[0, :, MASK]), source[0, :, EVIDENCE])]
    return Exported(content, {"probe": probe, **gap_between(source[near], served[near], _TOLERANCE)})
