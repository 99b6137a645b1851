"""What PyTorch networks share: the device, the precision and the input."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from howhard.core.errors import HowhardError, UsageError
from howhard.networks.extractor import Arrays
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD, ExtractorSpec, wants_full_precision

# PyTorch spreads each call over all cores itself, so workers take turns and only decode side by side.
_TURN = threading.Lock()


class TorchNetwork(ABC):
    mean: Sequence[float] = IMAGENET_MEAN
    std: Sequence[float] = IMAGENET_STD

    def __init__(self, spec: ExtractorSpec, device: str) -> None:
        self.spec = spec
        self.device = _choose_device(device)
        reduced = self.device.type == "cpu" and not wants_full_precision() and _cpu_has_bfloat16()
        self.precision = torch.bfloat16 if reduced else torch.float32

    def __call__(self, views: np.ndarray) -> Arrays:
        with _TURN, torch.inference_mode():
            mean, std = torch.tensor([self.mean, self.std], device=self.device)
            pixels = ((torch.from_numpy(views).to(self.device) / 255 - mean) / std).permute(0, 3, 1, 2)
            try:
                outputs = self.run(pixels)
            except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
                raise HowhardError(
                    f"{self.spec.source} cannot run on pictures of {self.spec.size} px: {error}"
                ) from error
            return {name: array.float().cpu().numpy() for name, array in outputs.items()}

    @abstractmethod
    def run(self, pixels: Tensor) -> dict[str, Tensor]: ...


def cell_statistics(layers: Sequence[Tensor]) -> Tensor:
    """For layers of views × cells × channels: all their means, then their maxima, then their spreads."""
    layers = [layer.float() for layer in layers]
    spreads = [layer.std(1, correction=int(layer.shape[1] > 1)) for layer in layers]
    return torch.cat([*(layer.mean(1) for layer in layers), *(layer.amax(1) for layer in layers), *spreads], 1)


def _cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (number or "0").isdigit()):
        raise UsageError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise HowhardError(f"PyTorch finds no device {name!r}. Use --device cpu.")
    return torch.device(name)
