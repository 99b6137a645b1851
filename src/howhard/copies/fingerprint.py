"""A short text that is nearly the same for near-copies of an image.

It is a learned projection of the shipped network's features, scaled to length 1 and rounded to four bits a number.
`recipe/fingerprint.py` fits the projection.
"""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from howhard.core.statistics import Floats
from howhard.models.model import Model
from howhard.networks.spec import ExtractorSpec

DIMENSIONS = 96
PROJECTION_FILE = Path(__file__).with_name("projection.safetensors")

Codes = NDArray[np.uint8]
"""A row of bytes for each image: its fingerprint, before it becomes text."""

_FORMAT_VERSION = 1
_LEVELS = 16
_STEP = 0.335 / DIMENSIONS**0.5  # The best step for sixteen levels of a normal distribution.
_BYTES = DIMENSIONS // 2


@dataclass(frozen=True, eq=False)
class Projection:
    network: str
    """The revision of the network whose features it reads."""
    centre: Floats
    directions: Floats
    """`DIMENSIONS` × features."""

    @cached_property
    def tag(self) -> str:
        """Starts each fingerprint. Those with different tags cannot be compared."""
        return f"v{_FORMAT_VERSION}-{hashlib.sha256(self.directions.tobytes()).hexdigest()[:4]}-"

    def reads(self, spec: ExtractorSpec) -> bool:
        return spec.revision == self.network and spec.views == (2 if spec.flip == "mean" else 1)

    def codes(self, features: Floats) -> Codes:
        # Unlike a matrix product, this starts no threads, and gives a row the same result in any company.
        points = np.vecdot(self.directions, (softened(features) - self.centre)[:, None])
        steps = _STEP * np.sqrt(np.vecdot(points, points))[:, None] + 1e-12
        levels = (points / steps + _LEVELS / 2).clip(0, _LEVELS - 1).astype(np.uint8)
        return np.asarray(levels[:, ::2] * _LEVELS + levels[:, 1::2])

    def save(self, path: Path) -> None:
        arrays = {"centre": self.centre.astype(np.float32), "directions": self.directions.astype(np.float16, "C")}
        safetensors.numpy.save_file(arrays, path, {"network": self.network})


@cache
def shipped_projection() -> Projection:
    with safetensors.safe_open(PROJECTION_FILE, "numpy") as file:
        centre, directions = (file.get_tensor(name).astype(np.float32) for name in ("centre", "directions"))
        return Projection(file.metadata()["network"], centre, directions)


def softened(features: Floats) -> Floats:
    """Square roots, so that a few strong features do not decide everything."""
    return np.asarray(np.copysign(np.sqrt(np.abs(features)), features))


def fingerprint_of(model: Model, embedding: Floats) -> str | None:
    """None unless the model's first or last backbone is the shipped network."""
    projection = shipped_projection()
    width = len(projection.centre)
    for spec, features in ((model.extractors[0], embedding[:width]), (model.extractors[-1], embedding[-width:])):
        if projection.reads(spec):
            return projection.tag + base64.b64encode(projection.codes(features[None]).tobytes()).decode()
    return None


def read_fingerprints(texts: pl.Series) -> tuple[Codes, NDArray[np.bool_]]:
    """Each row's code, and whether it has one: a cell may be empty, damaged, or from another release's network."""
    tag, texts = shipped_projection().tag, texts.cast(pl.String)
    is_known = texts.str.contains(f"^{tag}[A-Za-z0-9+/]{{{_BYTES * 4 // 3}}}$").fill_null(False)
    content = base64.b64decode(texts.filter(is_known).str.slice(len(tag)).str.join().item())
    codes = blank_codes(len(texts))
    codes[is_known.to_numpy()] = np.frombuffer(content, np.uint8).reshape(-1, _BYTES)
    return codes, np.array(is_known)


def blank_codes(count: int) -> Codes:
    return np.zeros((count, _BYTES), np.uint8)


def points_of(codes: Codes) -> Floats:
    """Rows of length 1. The product of two is their likeness."""
    points = np.stack(np.divmod(codes, _LEVELS), -1).reshape(-1, DIMENSIONS).astype(np.float32)
    points -= (_LEVELS - 1) / 2
    points /= np.sqrt(np.vecdot(points, points))[:, None]
    return points
