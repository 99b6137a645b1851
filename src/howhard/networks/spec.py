"""What an extractor is, in a form that a model folder can store."""

import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from howhard.core.errors import require_choice

POOLINGS = ("statistics", "last", "cells")
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MAX_SIZE = 2048

Flip = bool | Literal["mean"]
"""True joins the mirror image's features to the picture's. `mean` averages them, so that both get one score."""


class ExtractorSpec(msgspec.Struct, frozen=True, kw_only=True):
    kind: Literal["onnx", "timm", "transformers", "detector"]
    source: str
    """An ONNX file, or a name on the Hugging Face hub."""
    revision: str
    """The file's SHA-256, or the hub's commit."""
    size: Annotated[int, msgspec.Meta(ge=16, le=MAX_SIZE)]
    """Pictures are squeezed to size × size. A detector keeps their shape, at the same area."""
    pooling: str = "statistics"
    """`statistics`: the mean, maximum and spread of cells at three depths. `last`: the last hidden layer.
    `cells`: the last cells and their mean."""
    pyramid: bool = False
    flip: Flip = False
    quick_resize: bool | msgspec.UnsetType = msgspec.UNSET
    """A bilinear filter that is three times as fast as Pillow's, and a little sharper: for a network taught with it."""
    own_colours: bool | msgspec.UnsetType = msgspec.UNSET
    """A transformers model gets pixels scaled and ordered by its own image processor. A head that was fitted without
    this needs what it had then: RGB, normalised by the backbone's mean and spread, or by ImageNet's for a detector."""

    @property
    def views(self) -> int:
        return (14 if self.pyramid else 1) * (2 if self.flip else 1)

    @property
    def min_side(self) -> int:
        """How far the decoder may shrink a picture for this extractor."""
        return self.size * (3 if self.pyramid else 1)

    @property
    def name(self) -> str:
        return Path(self.source).name if self.kind == "onnx" else self.source

    @property
    def cache_key(self) -> str:
        """The same for an ONNX file wherever it lies."""
        placeless = msgspec.structs.replace(self, source="") if self.kind == "onnx" else self
        return msgspec.json.encode(placeless).decode()


def wants_full_precision() -> bool:
    """By default, PyTorch networks use bfloat16 on processors that have it, and TF32 on GPUs."""
    precision = os.environ.get("HOWHARD_PRECISION", "auto")
    require_choice("HOWHARD_PRECISION", precision, ("auto", "float32"))
    return precision == "float32"
