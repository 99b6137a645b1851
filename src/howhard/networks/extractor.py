"""A network, and the views of a picture that it is shown."""

from collections.abc import Callable
from itertools import product

import numpy as np
from PIL import Image

from howhard.core.errors import require_extra
from howhard.core.statistics import Floats
from howhard.networks.spec import ExtractorSpec

Arrays = dict[str, Floats]
Network = Callable[[np.ndarray], Arrays]
"""Takes views × height × width × RGB bytes. Each array that it returns has one entry for each view."""

CELLS = "cells"
"""The optional height × width × channels array. Its mean is the start of the feature vector."""

_DETECTOR_STRIDE = 32
_MAX_DETECTOR_ASPECT = 4


class Extractor:
    """Turns a picture into named arrays. Threads may share it, and no image affects another's arrays."""

    def __init__(self, spec: ExtractorSpec, device: str = "auto") -> None:
        self.spec = spec
        self._network = _load_network(spec, device)

    def __call__(self, image: Image.Image) -> Arrays:
        """Feature vectors, each with all views joined, and the whole picture's `cells` if there are any."""
        arrays = self._network(self._views(image))
        if self.spec.flip == "mean":
            arrays = {name: _mean_with_mirrored(name, array) for name, array in arrays.items()}
        return {name: array[0] if name == CELLS else array.reshape(-1) for name, array in arrays.items()}

    def _views(self, image: Image.Image) -> np.ndarray:
        size = self._input_size(image)
        boxes = [
            (image.width * x / n, image.height * y / n, image.width * (x + 1) / n, image.height * (y + 1) / n)
            for n in ((1, 2, 3) if self.spec.pyramid else (1,))
            for y, x in product(range(n), repeat=2)
        ]
        views = np.stack([np.asarray(image.resize(size, Image.Resampling.BILINEAR, box)) for box in boxes])
        return np.concatenate([views, views[:, :, ::-1]]) if self.spec.flip else views

    def _input_size(self, image: Image.Image) -> tuple[int, int]:
        if self.spec.kind != "detector":
            return self.spec.size, self.spec.size
        stretch = np.clip(image.width / image.height, 1 / _MAX_DETECTOR_ASPECT, _MAX_DETECTOR_ASPECT) ** 0.5
        width, height = (max(1, round(self.spec.size * s / _DETECTOR_STRIDE)) for s in (stretch, 1 / stretch))
        return width * _DETECTOR_STRIDE, height * _DETECTOR_STRIDE


def vectors(arrays: Arrays) -> list[Floats]:
    """The feature vectors among an extractor's arrays, in the order in which heads take them."""
    return [arrays[name] for name in sorted(arrays) if name != CELLS]


def _mean_with_mirrored(name: str, array: Floats) -> Floats:
    plain, mirrored = np.split(array, 2)
    return np.asarray(plain + (mirrored[:, :, ::-1] if name == CELLS else mirrored)) / 2


def _load_network(spec: ExtractorSpec, device: str) -> Network:
    if spec.kind == "onnx":
        from howhard.networks.onnx_network import OnnxNetwork

        return OnnxNetwork(spec)
    require_extra("train", spec.source, "torch", "timm", "transformers")
    from howhard.networks.backbones import TimmBackbone, TransformersBackbone
    from howhard.networks.detector import Detector

    if spec.kind == "detector":
        return Detector(spec, device)
    return TimmBackbone(spec, device) if spec.kind == "timm" else TransformersBackbone(spec, device)
