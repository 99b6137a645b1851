"""Write the trained student as an ONNX file."""

import warnings
from copy import deepcopy
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from howhard.networks.network import CELLS
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD
from recipe.distillation import Pupil
from recipe.student import SIDE

# Bytes less one whole number are exact in bfloat16, and need no reordering. The first filters do the rest.
_GREY = 114


class _Deployed(nn.Module):
    """RGB bytes in. `cells` starts with each cell's share of `difficulty`, so heat maps cost nothing."""

    def __init__(self, pupil: Pupil) -> None:
        super().__init__()
        self.student, self.score = deepcopy(pupil.student), pupil.score
        stem = self.student.early[0]
        mean, spread = torch.tensor([IMAGENET_MEAN, IMAGENET_STD])[:, :, None, None] * 255
        stem.weight = nn.Parameter(stem.weight / spread)
        stem.bias = nn.Parameter((stem.weight * (_GREY - mean)).sum((1, 2, 3)))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        embedding, cells = self.student((pixels.float() - _GREY).permute(0, 3, 1, 2))
        cells = cells.permute(0, 2, 3, 1)
        shares = self.score(cells)
        return shares.mean((1, 2)), embedding, torch.cat([shares, cells], 3)


def export(pupil: Pupil, path: Path) -> None:
    example = torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8)
    deployed = _Deployed(pupil).eval().requires_grad_(False)
    outputs = ["difficulty", "embedding", CELLS]
    with warnings.catch_warnings(action="ignore"):  # Tracing warns that it fixes the shapes, which is meant.
        torch.onnx.export(deployed, (example,), path, input_names=["pixels"], output_names=outputs, dynamo=False)
    onnx.save(_with_halved_weights(onnx.load(path)), path)


def _with_halved_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store weights in bfloat16. The file halves, and processors that compute in it use the same values as others.

    Biases count too: OpenVINO rounds them, and the first layers' large ones would move a score by up to 0.03.
    """
    for weight in model.graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32:
            weight.CopyFrom(numpy_helper.from_array(values.astype(ml_dtypes.bfloat16), f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
    return model
