"""Features from timm and transformers backbones."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from howhard.core.errors import HowhardError
from howhard.networks import hub
from howhard.networks.colours import Colours, processor_colours, stated_colours
from howhard.networks.network import CELLS
from howhard.networks.spec import ExtractorSpec
from howhard.networks.torch_network import TorchNetwork, cell_statistics


class TimmBackbone(TorchNetwork):
    def __init__(self, spec: ExtractorSpec, device: str) -> None:
        import timm

        super().__init__(spec, device)
        folder = hub.fetch_weights(spec.source, spec.revision).parent
        settings = hub.read_config(spec.source, spec.revision)[0].get("pretrained_cfg", {})
        sizing = {"img_size": spec.size} if settings.get("fixed_input_size") else {}
        self._model: Any = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0, **sizing)
        self._model.eval().to(self.device, self.precision, memory_format=torch.channels_last)
        self.colours = Colours(self._model.pretrained_cfg["mean"], self._model.pretrained_cfg["std"])

    def run(self, pixels: Tensor) -> dict[str, Tensor]:
        pixels = pixels.to(self.precision)
        if self.spec.pooling == "last":
            return {"embedding": self._model(pixels)}
        layers = self._model.forward_intermediates(pixels, intermediates_only=True)
        return _pooled([layer.permute(0, 2, 3, 1) for layer in layers], self.spec.pooling)


class TransformersBackbone(TorchNetwork):
    def __init__(self, spec: ExtractorSpec, device: str) -> None:
        from transformers import AutoModel

        super().__init__(spec, device)
        model = load_pretrained(AutoModel, spec)
        # Models of images and text together keep the image half here.
        self._model = getattr(model, "vision_model", model).to(self.device, self.precision)
        if self._model.main_input_name != "pixel_values":
            raise HowhardError(f"{spec.source} is not a vision model.")
        self.colours = processor_colours(spec) if spec.own_colours else stated_colours(spec)

    def run(self, pixels: Tensor) -> dict[str, Tensor]:
        output = self._model(pixels.to(self.precision), output_hidden_states=True, interpolate_pos_encoding=True)
        if self.spec.pooling == "last":
            last = output.last_hidden_state
            # A transformer's pooler is often absent from the file, and then random.
            return {"embedding": last[:, 0] if last.ndim == 3 else last.mean((2, 3))}
        layers = [*output.hidden_states[1:-1], output.last_hidden_state]
        return _pooled([_as_grid(layer) for layer in layers], self.spec.pooling)


def load_pretrained(loader: Any, spec: ExtractorSpec) -> Any:
    hub.fetch_weights(spec.source, spec.revision)
    return hub.load_pretrained(loader, spec.source, spec.revision).eval()


def _as_grid(layer: Tensor) -> Tensor:
    if layer.ndim == 4:
        return layer.permute(0, 2, 3, 1)
    side = int(layer.shape[1] ** 0.5)  # Class and register tokens come before the square of patches.
    return layer[:, -(side**2) :].reshape(len(layer), side, side, -1)


def _pooled(layers: Sequence[Tensor], pooling: str) -> dict[str, Tensor]:
    """Each layer is views × height × width × channels."""
    if pooling == "cells":
        return {"embedding": layers[-1].float().mean((1, 2)), CELLS: layers[-1]}
    chosen = [layers[max(0, len(layers) * quarters // 4 - 1)] for quarters in (2, 3, 4)]
    grid = chosen[-1].shape[1], chosen[-1].shape[2]
    cells = [functional.adaptive_avg_pool2d(layer.permute(0, 3, 1, 2), grid) for layer in chosen]
    return {
        "embedding": cell_statistics([layer.flatten(1, 2) for layer in chosen]),
        CELLS: torch.cat(cells, 1).permute(0, 2, 3, 1),
    }
