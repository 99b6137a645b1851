"""What `accurate`'s backbones see in a photograph: their features, their grids, and the detector's objects."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from msgspec.structs import replace
from torch import Tensor

from howhard.core.atomic import atomic_file
from howhard.core.progress import Progress, track
from howhard.data.images.decoder import decode
from howhard.data.sources.refs import ImageRef
from howhard.networks.backbones import TransformersBackbone
from howhard.networks.detector import Detector
from howhard.networks.network import CELLS, Arrays
from howhard.networks.spec import ExtractorSpec
from howhard.networks.views import prepare

BACKBONES = (
    ExtractorSpec(
        kind="transformers",
        source="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        size=224,
        flip="mean",
    ),
    ExtractorSpec(
        kind="detector",
        source="facebook/detr-resnet-50",
        revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        size=448,
        flip="mean",
    ),
)
DINO_WIDTH = 384
_DETECTOR_STRIDE = 32


class _WatchedDetector(Detector):
    def run(self, pixels: Tensor) -> dict[str, Tensor]:
        output, confidence = self.detect(pixels)
        rows, columns = (side // _DETECTOR_STRIDE for side in pixels.shape[2:])
        return {f"1.{name}": vector for name, vector in self.describe(output, confidence).items()} | {
            "encoded": output.encoder_last_hidden_state.unflatten(1, (rows, columns)),
            "confidence": confidence,
            "boxes": output.pred_boxes,
        }


def observations(refs: Sequence[ImageRef], folder: Path, progress: Progress | None) -> Iterator[Arrays]:
    """Each is kept in `folder`. A second view would double the cost, so the mirror image is not shown."""
    for ref in track(refs, "The teacher", len(refs), progress):
        pixels = ref.load()
        assert isinstance(pixels, bytes)
        if not (path := folder / f"{hashlib.sha256(pixels).hexdigest()}.safetensors").exists():
            with atomic_file(path) as scratch:
                safetensors.numpy.save_file(_observe(pixels), scratch)
        yield safetensors.numpy.load_file(path)


def features_of(observation: Arrays) -> np.ndarray:
    """As a head on `BACKBONES` takes them."""
    return np.concatenate([observation[name][0] for name in sorted(observation) if name[0].isdigit()])


def _observe(pixels: bytes) -> Arrays:
    dino, detr = (network(prepare(decode(pixels, network.spec.min_side), network.spec)) for network in _networks())
    seen = {
        "0.embedding": dino["embedding"],
        CELLS: dino[CELLS][0, :, :, -DINO_WIDTH:].astype(np.float16),
        "encoded": detr.pop("encoded")[0].astype(np.float16),
        "confidence": detr.pop("confidence")[0],
        "boxes": detr.pop("boxes")[0],
    }
    return {name: np.ascontiguousarray(array) for name, array in (seen | detr).items()}


@cache
def _networks() -> tuple[TransformersBackbone, _WatchedDetector]:
    dino, detr = (replace(spec, flip=False) for spec in BACKBONES)
    return TransformersBackbone(dino, "auto"), _WatchedDetector(detr, "auto")
