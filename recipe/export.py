"""Write the trained student as an ONNX file that computes in 8 bits."""

import tempfile
import warnings
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from howhard.networks import onnx_network  # noqa: F401  It turns ONNX Runtime's telemetry off.
from howhard.networks.network import CELLS
from recipe.distillation import Pupil
from recipe.rounding import even_out_channels, round_weights
from recipe.stem import take_bytes
from recipe.student import CELL_CHANNELS, GREY, Layer


class _Deployed(nn.Module):
    """`cells` starts with each cell's share of `difficulty`, so heat maps cost nothing."""

    def __init__(self, pupil: Pupil) -> None:
        super().__init__()
        self.student, self.score, self.damage = deepcopy(pupil.student), pupil.score, pupil.damage

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        embedding, cells = self.student(pixels)
        pooled = embedding[:, :CELL_CHANNELS]
        return self.score(pooled), embedding, self.damage(pooled).sigmoid(), torch.cat([self.score(cells), cells], 3)


@torch.no_grad()
def export(pupil: Pupil, samples: Tensor, path: Path) -> None:
    """`samples` are inputs that show how large each layer's values get."""
    from onnxruntime import quantization

    deployed = _Deployed(pupil).eval().requires_grad_(False)
    even_out_channels(deployed.student, samples)
    round_weights(deployed.student, samples)
    _use_plain_layers(deployed)
    feeds = ({"centred": sample[None].contiguous().numpy()} for sample in samples)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        full, names = Path(folder, "float32.onnx"), ["difficulty", "embedding", "spoilage", CELLS]
        torch.onnx.export(deployed, (samples[:1],), full, input_names=["centred"], output_names=names, dynamo=False)
        # AVX2 adds pairs of products in 16 bits. With 7-bit weights they cannot overflow, so all processors agree.
        quantization.quantize_static(
            full,
            path,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
            nodes_to_exclude=_after_the_convolutions(onnx.load(full)),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={
                "TensorQuantOverrides": {"centred": [{"rmin": np.float32(-GREY), "rmax": np.float32(255 - GREY)}]}
            },
        )
    take_bytes(model := onnx.load(path), "centred")
    onnx.save(model, path)


def _use_plain_layers(module: nn.Module) -> None:
    for name, child in module.named_children():
        if not isinstance(child, Layer):
            _use_plain_layers(child)
            continue
        weight, bias = child.folded()
        outputs, inputs, kernel, _ = weight.shape
        groups = outputs if child.is_depthwise else 1
        convolution = nn.Conv2d(inputs * groups, outputs, kernel, child.stride, kernel // 2, groups=groups)
        convolution.load_state_dict({"weight": weight, "bias": bias})
        setattr(module, name, nn.Sequential(convolution, nn.ReLU()) if child.has_relu else convolution)


def _after_the_convolutions(model: onnx.ModelProto) -> list[str]:
    """The heads cost next to nothing, and rounding there would show in the score."""
    nodes = list(model.graph.node)
    return [node.name for node in nodes[max(at for at, node in enumerate(nodes) if node.op_type == "Conv") + 1 :]]
