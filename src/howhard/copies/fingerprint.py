"""A short text that is nearly the same for near-copies of an image.

Its bits are the signs of a learned projection of the shipped network's features. `recipe/fingerprint.py` fits it.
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

BITS = 768
PROJECTION_FILE = Path(__file__).with_name("projection.safetensors")

Codes = NDArray[np.uint8]
"""A row of bytes for each image: its fingerprint, before it becomes text. The steadiest bits come first."""

_FORMAT_VERSION = 1
_BASE_64 = f"[A-Za-z0-9+/]{{{BITS // 6}}}"


@dataclass(frozen=True, eq=False)
class Projection:
    network: str
    """The revision of the network whose features it reads."""
    centre: Floats
    directions: Floats
    """`BITS` × features."""
    reach: float
    """The share of their bits in which near-copies may differ. Unrelated photographs differ in half."""

    @cached_property
    def tag(self) -> str:
        """Starts each fingerprint. Those with different tags cannot be compared."""
        return f"v{_FORMAT_VERSION}-{hashlib.sha256(self.directions[0].tobytes()).hexdigest()[:4]}-"

    def reads(self, spec: ExtractorSpec) -> bool:
        return spec.revision == self.network and spec.views == (2 if spec.flip == "mean" else 1)

    def codes(self, features: Floats) -> Codes:
        # Unlike a matrix product, this starts no threads, and gives a row the same result in any company.
        return np.packbits(np.vecdot(self.directions, (softened(features) - self.centre)[:, None]) > 0, axis=1)

    def save(self, path: Path) -> None:
        centre, directions = self.centre.astype(np.float32), self.directions.astype(np.float16, "C")
        arrays: dict[str, np.ndarray] = {"centre": centre, "directions": directions}
        safetensors.numpy.save_file(arrays, path, {"network": self.network, "reach": str(self.reach)})


@cache
def shipped_projection() -> Projection:
    with safetensors.safe_open(PROJECTION_FILE, "numpy") as file:
        centre, directions = (file.get_tensor(name).astype(np.float32) for name in ("centre", "directions"))
        return Projection(file.metadata()["network"], centre, directions, float(file.metadata()["reach"]))


def softened(features: Floats) -> Floats:
    """Square roots, so that a few strong features do not decide everything."""
    return np.asarray(np.copysign(np.sqrt(np.abs(features)), features))


def fingerprint_of(model: Model, embedding: Floats) -> str | None:
    """None unless the model's first or last backbone is the shipped network."""
    projection = shipped_projection()
    width = len(projection.centre)
    for spec, features in ((model.extractors[0], embedding[:width]), (model.extractors[-1], embedding[-width:])):
        if projection.reads(spec):
            return as_text(projection.codes(features[None])[0])
    return None


def as_text(code: Codes) -> str:
    return shipped_projection().tag + base64.b64encode(code.tobytes()).decode()


def read_fingerprints(texts: pl.Series) -> tuple[Codes, NDArray[np.bool_]]:
    """Each row's code, and whether it has one: a cell may be empty, damaged, or from another release's network."""
    tag, texts = shipped_projection().tag, texts.cast(pl.String)
    is_known = texts.str.contains(f"^{tag}{_BASE_64}$").fill_null(False)
    content = b"".join(texts.filter(is_known).str.slice(len(tag)).str.decode("base64"))
    codes = np.zeros((len(texts), BITS // 8), np.uint8)
    codes[is_known.to_numpy()] = np.frombuffer(content, np.uint8).reshape(-1, BITS // 8)
    return codes, np.array(is_known)


def distances(first: Codes, second: Codes) -> Floats:
    """Row by row, the share of bits that differ."""
    return np.asarray(np.bitwise_count((first ^ second).view(np.uint64)).sum(-1) / BITS)


def points_of(codes: Codes, bits: int) -> Floats:
    """The first `bits` of each, as coordinates of 0 or 1."""
    return np.unpackbits(codes, axis=1, count=bits).astype(np.float32)
