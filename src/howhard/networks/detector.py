"""Features from what a DETR-style detector finds."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from howhard.networks.backbones import load_pretrained
from howhard.networks.colours import processor_colours
from howhard.networks.objects import describe_objects
from howhard.networks.spec import ExtractorSpec
from howhard.networks.torch_network import TorchNetwork, cell_statistics

# The classes that people were asked to find in the paper's study, by their names in COCO.
_SEARCHED_CLASSES = (
    *("airplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "dining table"),
    *("dog", "horse", "motorcycle", "person", "potted plant", "sheep", "couch", "train", "tv"),
)
_NORM_EPSILON = 1e-5  # Fixed inside transformers' frozen norms.


class Detector(TorchNetwork):
    def __init__(self, spec: ExtractorSpec, device: str) -> None:
        from transformers import AutoModelForObjectDetection

        super().__init__(spec, device)
        self._model = load_pretrained(AutoModelForObjectDetection, spec)
        if spec.own_colours:
            self.colours = processor_colours(spec)
        _fold_frozen_norms(self._model)
        for layer in self._model.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):  # Or autocast would convert them for every picture.
                layer.to(self.precision)
        self._model.to(self.device, memory_format=torch.channels_last)
        labels = {name: int(number) for number, name in self._model.config.id2label.items()}
        self._label_count = len(self._model.config.id2label)
        knows_them = labels.keys() >= set(_SEARCHED_CLASSES)
        self._classes = [labels[name] for name in _SEARCHED_CLASSES] if knows_them else sorted(labels.values())

    def run(self, pixels: Tensor) -> dict[str, Tensor]:
        return self.describe(*self.detect(pixels))

    def detect(self, pixels: Tensor) -> tuple[Any, Tensor]:
        """The model's own output, and each query's confidence in each searched class."""
        # Box coordinates need full precision, so only the matrix products are reduced.
        with torch.autocast("cpu", torch.bfloat16, enabled=self.precision == torch.bfloat16):
            output = self._model(pixels)
        logits = output.logits.float()
        has_background_class = logits.shape[-1] > self._label_count
        return output, (logits.softmax(-1) if has_background_class else logits.sigmoid())[..., self._classes]

    def describe(self, output: Any, confidence: Tensor) -> dict[str, Tensor]:
        queries = output.last_hidden_state.float()
        found = zip((confidence**2).cpu().numpy(), output.pred_boxes.float().cpu().numpy(), strict=True)
        scene, classes = zip(*(describe_objects(*objects) for objects in found), strict=True)
        weight = confidence.sum(-1, keepdim=True) ** 2
        encoded = output.get("encoder_last_hidden_state")
        return {
            "scene": torch.from_numpy(np.stack(scene)),
            "classes": torch.from_numpy(np.stack(classes)),
            "queries": torch.cat([(weight * queries).sum(1) / (weight.sum(1) + 0.1), queries.mean(1)], 1),
            "encoder": cell_statistics([encoded if isinstance(encoded, Tensor) else queries]),
        }


def _fold_frozen_norms(model: nn.Module) -> None:
    """Run as layers of their own, they take a third of DETR's time."""
    for parent in list(model.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm).__name__.endswith("FrozenBatchNorm2d"):
                mean, variance, scale, shift = map(norm.get_buffer, ("running_mean", "running_var", "weight", "bias"))
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, mean, variance, _NORM_EPSILON, scale, shift
                )
                setattr(parent, name, nn.Identity())
