"""What PyTorch networks share: the device, the precision, the input and the batches."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor

from howhard.core.errors import HowhardError
from howhard.core.turns import Turn
from howhard.networks.batching import Batcher
from howhard.networks.colours import Colours
from howhard.networks.network import Arrays
from howhard.networks.spec import ExtractorSpec, wants_full_precision

_GPU_BATCH_PIXELS = 32 * 224**2
_MAX_GPU_BATCH = 128
# PyTorch spreads each call over a whole device, so calls take turns on it.
_TURNS: dict[torch.device, Turn] = defaultdict(Turn)

if hasattr(os, "register_at_fork"):
    # OpenMP's threads do not survive a fork, and a child that waited for them would hang.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class TorchNetwork(ABC):
    colours = Colours()

    def __init__(self, spec: ExtractorSpec, device: str) -> None:
        self.spec = spec
        self.device = _choose_device(device)
        self._is_exact = wants_full_precision()
        reduced = self.device.type == "cpu" and not self._is_exact and cpu_has_bfloat16()
        self.precision = torch.bfloat16 if reduced else torch.float32
        self.batch = batch_size(spec, self.device)
        self._batcher = Batcher(self._run_batch, self.batch, _TURNS[self.device])

    def __call__(self, views: np.ndarray) -> Arrays:
        if len(views) == self.spec.views:
            return self._batcher(views)
        with _TURNS[self.device]:  # The caller has made a batch of its own.
            return self._run_batch(views)

    def _run_batch(self, views: np.ndarray) -> Arrays:
        with torch.inference_mode(), _without_tf32() if self._is_exact else nullcontext():
            mean, std = (torch.tensor(part, device=self.device) for part in (self.colours.mean, self.colours.std))
            pixels = torch.from_numpy(views.take(self.colours.order, 3)).to(self.device)
            try:
                outputs = self.run(((pixels / 255 - mean) / std).permute(0, 3, 1, 2))
            except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
                raise HowhardError(
                    f"{self.spec.source} cannot run on pictures of {self.spec.size} px: {error}"
                ) from error
            return {name: array.float().cpu().numpy() for name, array in outputs.items()}

    @abstractmethod
    def run(self, pixels: Tensor) -> dict[str, Tensor]: ...


def batch_size(spec: ExtractorSpec, device: torch.device) -> int:
    """One picture's views already fill a processor."""
    pictures = min(_GPU_BATCH_PIXELS // spec.size**2, _MAX_GPU_BATCH) // spec.views if device.type == "cuda" else 1
    return max(pictures, 1) * spec.views


def cell_statistics(layers: Sequence[Tensor]) -> Tensor:
    """For layers of views × cells × channels: all their means, then their maxima, then their spreads."""
    layers = [layer.float() for layer in layers]
    spreads = [layer.std(1, correction=int(layer.shape[1] > 1)) for layer in layers]
    return torch.cat([*(layer.mean(1) for layer in layers), *(layer.amax(1) for layer in layers), *spreads], 1)


def cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@contextmanager
def _without_tf32() -> Iterator[None]:
    """GPUs round float32 products to ten bits unless told not to. The caller's own settings are put back."""
    operations = (torch.backends.cuda.matmul, torch.backends.cudnn.conv)  # type: ignore[attr-defined]
    before = [operation.fp32_precision for operation in operations]
    for operation in operations:
        operation.fp32_precision = "ieee"
    try:
        yield
    finally:
        for operation, setting in zip(operations, before, strict=True):
            operation.fp32_precision = setting


def _choose_device(name: str) -> torch.device:
    device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise HowhardError(f"PyTorch finds no device {name!r}. Give `device='cpu'`.")
    return device
