"""Make the student ready for 8 bits. Rounded plainly, its features would be off by half their spread."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from recipe.student import Block, Layer, Student

_WEIGHT_LEVELS = 64
_PATCHES_PER_PICTURE = 196
_DAMPING = 0.002


def even_out_channels(student: Student, samples: Tensor) -> None:
    """A layer's values share one 8-bit scale, so small channels are enlarged, and their readers' weights shrunk."""
    peaks = _watch(student, samples, lambda _, inputs: inputs.abs().amax((0, 2, 3)), torch.maximum)
    for writers, readers in _streams(student):
        peak = torch.stack([peaks[reader] for reader in readers]).amax(0)
        # A depthwise reader has a scale for each channel, and loses nothing. Any other shares the loss.
        power = 1.0 if all(reader.is_depthwise for reader in readers) else 0.6
        factors = (peak.max() / peak.clamp(peak.max() / 100)) ** power
        for writer in writers:
            writer.rescale(factors)
        for reader in readers:
            filters = reader.weight.view(reader.shape)
            filters /= factors.view(-1, 1, 1, 1) if reader.is_depthwise else factors


def round_weights(student: Student, samples: Tensor) -> None:
    """Round one column at a time, and let the later ones and the bias make up for it, as GPTQ does."""
    for layer, moments in _watch(student, samples, _patch_moments, torch.add).items():
        weight, bias = (part.double() for part in layer.folded())
        filters = weight.reshape(len(moments), len(weight) // len(moments), -1)
        mean = moments[:, -1, :-1] / moments[:, -1, -1:]
        covariance = moments[:, :-1, :-1] / moments[:, -1:, -1:] - mean[:, :, None] * mean[:, None]
        rounded = _rounded(filters, covariance)
        layer.assign(rounded.view(weight.shape), bias + ((filters - rounded) * mean[:, None]).sum(2).flatten())


def _rounded(filters: Tensor, covariance: Tensor) -> Tensor:
    """Both have one entry for each group of the convolution."""
    floor = _DAMPING * covariance.diagonal(0, 1, 2).mean(1)[:, None, None] + 1e-8
    carry = torch.linalg.cholesky((covariance + floor * torch.eye(filters.shape[2])).inverse(), upper=True)
    peak, at = filters.abs().max(2)
    step, left, rounded = peak.clamp(1e-12) / _WEIGHT_LEVELS, filters.clone(), filters.clone()
    for column in range(filters.shape[2]):
        nearest = (left[..., column] / step).round().clamp(-_WEIGHT_LEVELS, _WEIGHT_LEVELS) * step
        # The largest weight stays, since the exporter finds the step from it.
        rounded[..., column] = torch.where(at == column, filters[..., column], nearest)
        error = (left[..., column] - rounded[..., column]) / carry[:, column, column, None]
        left[..., column:] -= error[..., None] * carry[:, None, column, column:]
    return rounded


def _patch_moments(layer: Layer, inputs: Tensor) -> Tensor:
    """Sums of products of what each group's filters see, with a last column of ones."""
    kernel, groups = layer.shape[1], inputs.shape[1] if layer.is_depthwise else 1
    stride = max(layer.stride, round(inputs.shape[2] / _PATCHES_PER_PICTURE**0.5))
    patches = functional.unfold(inputs, kernel, padding=kernel // 2, stride=stride).transpose(0, 1).flatten(1)
    patches = functional.pad(patches.unflatten(0, (groups, -1)), (0, 0, 0, 1), value=1)
    return (patches @ patches.mT).double()


def _watch(
    student: Student,
    samples: Tensor,
    measure: Callable[[Layer, Tensor], Tensor],
    combine: Callable[[Tensor, Tensor], Tensor],
) -> dict[Layer, Tensor]:
    """A statistic of each layer's inputs over the samples."""
    found: dict[Layer, Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        assert isinstance(layer, Layer)
        latest = measure(layer, inputs[0])
        found[layer] = combine(found[layer], latest) if layer in found else latest

    hooks = [layer.register_forward_pre_hook(note) for layer in student.modules() if isinstance(layer, Layer)]
    for batch in samples.split(16):
        student(batch)
    for hook in hooks:
        hook.remove()
    return found


def _streams(student: Student) -> Iterator[tuple[list[Layer], list[Layer]]]:
    """The layers that write to each of the backbone's sets of channels, and those that read it."""
    stem, *early = student.early
    assert isinstance(stem, Layer)
    writers = [stem]
    readers: list[Layer] = []
    for block in (*early, *student.middle, *student.late, student.widen):
        assert isinstance(block, Block)
        yield from (([first], [second]) for first, second in pairwise(block.chain))
        readers += [block.chain[0], student.from_middle] if block is student.late[0] else [block.chain[0]]
        if not block.has_skip:
            yield writers, readers
            writers, readers = [], []
        writers.append(block.chain[-1])
