"""The network behind `fast`: MobileNetV4-Small, and a neck that gives each 16-pixel cell its share of the score.

It holds only convolutions, ReLUs and sums, which run well in 8 bits on any processor.
"""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD

BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
SIDE = 224
GRID = SIDE // 16
CELL_CHANNELS = 256
GREY = 114
"""The network takes bytes less this, so that padding with zeros is padding with grey."""

_NECK_CHANNELS = 96
# These bring the pretrained features to a spread of about one.
_MIDDLE_SCALE, _LATE_SCALE = 0.03, 8.0


class _FixedFilter(torch.autograd.Function):
    """A depthwise convolution whose backward pass is a forward one: on a CPU, that is ten times faster."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
        ctx.save_for_backward(weight)
        ctx.stride = stride
        return _depthwise(inputs, weight, bias, stride)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        (gradient,), (weight,), stride = gradients, ctx.saved_tensors, ctx.stride
        if stride > 1:
            batch, channels, height, width = gradient.shape
            spread = gradient.new_zeros(batch, height * stride, width * stride, channels).permute(0, 3, 1, 2)
            spread[:, :, ::stride, ::stride] = gradient
            gradient = spread
        return _depthwise(gradient, weight.flip(2, 3), None, 1), None, None, None


def _depthwise(inputs: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
    return functional.conv2d(inputs, weight, bias, stride, weight.shape[-1] // 2, 1, len(weight))


class Layer(nn.Module):
    """A pretrained convolution with its batch norm folded in. With so few photographs, its statistics are kept."""

    gain: Tensor
    spread: Tensor

    def __init__(self, convolution: nn.Conv2d, norm: Any) -> None:
        super().__init__()
        self.stride, self.is_depthwise = convolution.stride[0], convolution.groups > 1
        self.has_relu = isinstance(norm.act, nn.ReLU)
        gain = (norm.weight / (norm.running_var + norm.eps).sqrt()).detach()
        # Each filter and bias is held at one size, so that one learning rate suits them all.
        filters = convolution.weight.detach().permute(0, 2, 3, 1)
        self.shape, size = filters.shape, filters.flatten(1).norm(dim=1, keepdim=True).clamp(1e-8)
        learns = not self.is_depthwise
        self.weight = nn.Parameter(filters.flatten(1) / size, learns)
        self.register_buffer("spread", norm.weight.detach().abs().clamp(1e-3))
        self.bias = nn.Parameter((norm.bias.detach() - norm.running_mean * gain) / self.spread, learns)
        self.register_buffer("gain", gain[:, None] * size)

    def rescale(self, factors: Tensor | float) -> None:
        """Multiply each output channel."""
        self.gain *= torch.as_tensor(factors).view(-1, 1)
        self.spread *= factors

    def folded(self) -> tuple[Tensor, Tensor]:
        """The convolution's own weight and bias."""
        return (self.weight * self.gain).view(self.shape).permute(0, 3, 1, 2), self.bias * self.spread

    def assign(self, weight: Tensor, bias: Tensor) -> None:
        self.weight.copy_(weight.permute(0, 2, 3, 1).flatten(1) / self.gain)
        self.bias.copy_(bias / self.spread)

    def forward(self, inputs: Tensor) -> Tensor:
        weight, bias = (part.to(inputs.dtype) for part in self.folded())
        if self.is_depthwise:
            convolve = _FixedFilter.apply if inputs.requires_grad else _depthwise
            outputs: Tensor = convolve(inputs, weight, bias, self.stride)
        else:
            outputs = functional.conv2d(inputs, weight, bias, self.stride, weight.shape[-1] // 2)
        return outputs.relu_() if self.has_relu else outputs


def _new_layer(inputs: int, outputs: int, kernel: int, gain: float, has_relu: bool = False) -> Layer:
    convolution = nn.Conv2d(inputs, outputs, kernel)
    norm = timm.layers.BatchNormAct2d(outputs, apply_act=has_relu)
    layer = Layer(convolution, norm)
    layer.gain.fill_(gain)
    return layer


class Block(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        if hasattr(block, "pw_exp"):
            parts = (block.dw_start, block.pw_exp, block.dw_mid, block.pw_proj)
            self.layers = nn.Sequential(*(Layer(part.conv, part.bn) for part in parts if hasattr(part, "conv")))
        else:
            self.layers = nn.Sequential(Layer(block.conv, block.bn1))
        self.has_skip = block.has_skip

    @property
    def chain(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.layers(inputs)
        return outputs + inputs if self.has_skip else outputs


class Student(nn.Module):
    """Takes RGB less `GREY`. Gives an embedding, and `cells` (height × width × channels), whose mean starts it."""

    def __init__(self) -> None:
        super().__init__()
        backbone = timm.create_model(f"hf-hub:{BACKBONE}", pretrained=True)
        stages = [[Block(block) for block in stage] for stage in backbone.blocks]
        stem = Layer(backbone.conv_stem, backbone.bn1)
        mean, spread = torch.tensor([IMAGENET_MEAN, IMAGENET_STD]).repeat(1, 9) * 255
        stem.weight.data /= spread
        stem.bias.data += (stem.weight.data * stem.gain * (GREY - mean)).sum(1) / stem.spread
        # The first stage sees only edges and colours, and costs the most to train.
        self.early = nn.Sequential(stem, *stages[0]).requires_grad_(False)
        self.middle, self.late = nn.Sequential(*stages[1], *stages[2]), nn.Sequential(*stages[3])
        self.widen = stages[4][0]
        self.from_middle = _new_layer(96, _NECK_CHANNELS, 1, _MIDDLE_SCALE)
        self.from_late = _new_layer(960, _NECK_CHANNELS, 1, 0.5)
        self.mix = _new_layer(_NECK_CHANNELS, _NECK_CHANNELS, 3, 1.0, has_relu=True)
        self.to_cells = _new_layer(_NECK_CHANNELS, CELL_CHANNELS, 1, 1.0)
        self.context = nn.Sequential(nn.Linear(960 + 2 * _NECK_CHANNELS, 192), nn.ReLU(), nn.Linear(192, CELL_CHANNELS))
        self.widen.chain[0].rescale(_LATE_SCALE)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.middle(self.early(pixels))
        late = self.widen(self.late(middle))
        neck = self.from_middle(middle) + functional.interpolate(self.from_late(late), scale_factor=2.0)
        neck = neck + self.mix(neck)
        late, neck, cells = (grid.permute(0, 2, 3, 1) for grid in (late, neck, self.to_cells(neck)))
        scene = late.mean((1, 2))
        context = self.context(torch.cat([scene, neck.mean((1, 2)), neck.amax((1, 2))], 1))
        cells = (cells + context[:, None, None]).relu()
        return torch.cat([cells.mean((1, 2)), scene], 1), cells
