"""The network behind `fast`: MobileNetV3-Large, and a neck that gives each 16-pixel cell its share of the score."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "timm/mobilenetv3_large_100.ra_in1k"
SIDE = 256
GRID = SIDE // 16
CELL_CHANNELS = 256
_NECK_CHANNELS = 112


class _FixedFilter(torch.autograd.Function):
    """A depthwise convolution whose backward pass is a forward one: on a CPU, that is ten times faster."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(weight)
        ctx.stride = stride
        return _depthwise(inputs, weight, stride)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        (gradient,), (weight,), stride = gradients, ctx.saved_tensors, ctx.stride
        if stride > 1:
            batch, channels, height, width = gradient.shape
            spread = gradient.new_zeros(batch, height * stride, width * stride, channels).permute(0, 3, 1, 2)
            spread[:, :, ::stride, ::stride] = gradient
            gradient = spread
        return _depthwise(gradient, weight.flip(2, 3), 1), None, None


def _depthwise(inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
    return functional.conv2d(inputs, weight, None, stride, weight.shape[-1] // 2, 1, len(weight))


class _FrozenDepthwise(nn.Module):
    weight: Tensor

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.register_buffer("weight", convolution.weight.detach())
        self.stride = convolution.stride[0]

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.requires_grad:
            return _depthwise(inputs, self.weight, self.stride)
        outputs: Tensor = _FixedFilter.apply(inputs, self.weight.to(inputs.dtype), self.stride)
        return outputs


class Student(nn.Module):
    """Takes normalised RGB. Gives `cells`, and an embedding that starts with their mean."""

    def __init__(self) -> None:
        super().__init__()
        backbone = timm.create_model(f"hf-hub:{BACKBONE}", pretrained=True)
        for block in list(backbone.modules()):
            if hasattr(block, "conv_dw"):
                block.conv_dw = _FrozenDepthwise(block.conv_dw)
        # The first stages see only edges and colours, and cost the most to train.
        self.early = nn.Sequential(backbone.conv_stem, backbone.bn1, backbone.blocks[:2]).requires_grad_(False)
        self.middle, self.late = backbone.blocks[2:5], backbone.blocks[5:]
        self.from_middle, self.from_late = (
            nn.Conv2d(112, _NECK_CHANNELS, 1),
            nn.Conv2d(960, _NECK_CHANNELS, 1),
        )
        self.mix = nn.Conv2d(_NECK_CHANNELS, _NECK_CHANNELS, 3, padding=1)
        self.to_cells = nn.Conv2d(_NECK_CHANNELS, CELL_CHANNELS, 1)
        self.context = nn.Sequential(
            nn.Linear(960 + 2 * _NECK_CHANNELS, 192), nn.Hardswish(), nn.Linear(192, CELL_CHANNELS)
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.middle(self.early(pixels))
        late = self.late(middle)
        neck = 0.25 * self.from_middle(middle) + functional.interpolate(self.from_late(late), scale_factor=2.0)
        neck = neck + self.mix(functional.hardswish(neck))
        scene = late.mean((2, 3))
        context = self.context(torch.cat([scene, neck.mean((2, 3)), neck.amax((2, 3))], 1))
        cells = functional.relu(self.to_cells(neck) + context[:, :, None, None])
        return torch.cat([cells.mean((2, 3)), scene], 1), cells
