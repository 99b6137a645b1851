"""Make the first convolution of the exported network quick."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from recipe.student import GREY, SIDE

_GROUP = 4


def take_bytes(model: onnx.ModelProto, centred: str) -> None:
    """Feed the picture's own bytes to the first convolution, four pixels to a position.

    They are what the input `centred` was rounded to. With three channels, runtimes copy every patch, which takes a
    quarter of the network's time; twelve suit their 8-bit kernels. The results are the same, bit for bit.
    """
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    rounding = next(node for node in graph.node if centred in node.input)
    assert [numpy_helper.to_array(stored[name]) for name in rounding.input[1:]] == [1, GREY]
    stem = next(node for node in graph.node if node.op_type == "Conv")
    for maker in (node for node in graph.node if node.output[0] in stem.input[1:]):
        for name in maker.input:
            values = numpy_helper.to_array(stored[name])
            widened = _widened(values) if values.ndim == 4 else np.tile(values, 2)
            stored[name].CopyFrom(numpy_helper.from_array(widened, name))
    del stem.attribute[:]
    stem.attribute.extend(map(helper.make_attribute, ("strides", "pads"), ([2, 1], [1, 1, 0, 0])))

    result = next(node for node in graph.node if stem.output[0] in node.input)
    paired, result.output[0] = result.output[0], "pairs"
    shapes = {"grouped_shape": [1, SIDE, SIDE // _GROUP, -1], "unpaired_shape": [1, SIDE // 2, SIDE // 2, -1]}
    graph.initializer.extend(numpy_helper.from_array(np.array(shape), name) for name, shape in shapes.items())
    steps = {
        id(rounding): [
            helper.make_node("Reshape", ["pixels", "grouped_shape"], ["grouped"]),
            helper.make_node("Transpose", ["grouped"], rounding.output, perm=[0, 3, 1, 2]),
        ],
        id(result): [
            result,
            helper.make_node("Transpose", ["pairs"], ["pairs_last"], perm=[0, 2, 3, 1]),
            helper.make_node("Reshape", ["pairs_last", "unpaired_shape"], ["unpaired"]),
            helper.make_node("Transpose", ["unpaired"], [paired], perm=[0, 3, 1, 2]),
        ],
    }
    nodes = [step for node in graph.node for step in steps.get(id(node), [node])]
    pixels = helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, [1, SIDE, SIDE, 3])
    graph.CopyFrom(helper.make_graph(nodes, "fast", [pixels], graph.output, graph.initializer))


def _widened(filters: np.ndarray) -> np.ndarray:
    """3 × 3 filters at a stride of 2, as 3 × 2 filters over groups of pixels that each give two results."""
    wide = np.zeros((2, len(filters), 3, 2 * _GROUP, 3), filters.dtype)
    for half in (0, 1):
        start = _GROUP - 1 + 2 * half
        wide[half, :, :, start : start + 3] = filters.transpose(0, 2, 3, 1)
    return wide.reshape(-1, 3, 2, 3 * _GROUP).transpose(0, 3, 1, 2)
