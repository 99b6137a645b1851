"""Extractors, a head and a calibration: pixels in, a score out."""

import hashlib
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image

from howhard.core.errors import HowhardError, ImageError
from howhard.core.files import StrPath, read_bytes
from howhard.core.limits import MAX_PIXELS
from howhard.core.regression import Regressor
from howhard.core.statistics import Floats
from howhard.data.images.decoder import Picture, Pixels, decode
from howhard.models.calibration import Calibration
from howhard.models.familiarity import Familiarity
from howhard.models.manifest import Description
from howhard.models.rise import Rise
from howhard.networks.extractor import Extractor, vectors
from howhard.networks.network import CELLS
from howhard.networks.spec import ExtractorSpec

UNFAMILIAR_NOTE = "Unlike the images that the model learned from; do not trust this score."
_HEAT_SIDE = 16


@dataclass(frozen=True)
class Prediction:
    """What `Model.predict` says of one image."""

    score: float
    """Higher is harder."""
    percentile: float
    """Its place among the model's training images, from 0 to 100."""
    low: float
    """With `high`, an interval that holds the human score for about 80% of images."""
    high: float
    notes: tuple[str, ...]
    """Warnings, such as that the image is unlike the training ones."""
    embedding: Floats = field(repr=False)
    """The features that the head read."""
    heat: Floats | None = field(repr=False)
    """A coarse grid over the upright picture: how much each region raises the score, beside the others."""
    decoded: Picture = field(repr=False)

    @property
    def picture(self) -> Image.Image:
        """What was scored: upright, in sRGB, and perhaps shrunk."""
        return self.decoded.image


@dataclass(frozen=True, eq=False)
class Model:
    """Get one from `load_model` or `train`. Threads and forked processes may share it, and it pickles."""

    description: Description
    extractors: tuple[ExtractorSpec, ...]
    head: Regressor = field(repr=False)
    calibration: Calibration = field(repr=False)
    familiarity: Familiarity = field(repr=False)
    seen: np.ndarray = field(repr=False, default_factory=lambda: name_digests([]))
    """Digests of the names of images whose scores trained its network, to keep them out of held-out figures."""
    device: str = "auto"
    rise: Rise | None = field(repr=False, default=None)

    @cached_property
    def id(self) -> str:
        """The `model` column's value: the name, and a digest of all that decides a score."""
        digest = hashlib.sha256("".join(spec.cache_key for spec in self.extractors).encode())
        for array in self.arrays().values():
            digest.update(array.tobytes())
        return f"{self.description.name}@{digest.hexdigest()[:8]}"

    @cached_property
    def networks(self) -> tuple[Extractor, ...]:
        return tuple(Extractor(spec, self.device) for spec in self.extractors)

    @property
    def workers(self) -> int:
        """How many threads keep its device busy."""
        return max(network.workers for network in self.networks)

    def __getstate__(self) -> dict[str, Any]:
        """The networks load again on first use, on whichever machine that is."""
        return {name: value for name, value in vars(self).items() if name != "networks"}

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {"head": self.head, "calibration": self.calibration, "familiarity": self.familiarity, "rise": self.rise}
        arrays = {f"{name}.{key}": array for name, part in parts.items() if part for key, array in vars(part).items()}
        arrays["seen"] = self.seen
        return {name: np.ascontiguousarray(array) for name, array in arrays.items() if array is not None}

    def has_seen(self, images: Iterable[str]) -> np.ndarray:
        return np.isin(name_digests(images), self.seen)

    def predict(self, image: Pixels | StrPath, *, heat: bool = False, max_pixels: int = MAX_PIXELS) -> Prediction:
        """Score one image.

        Args:
            image: A file's path or bytes, a PIL image or an array.
            heat: Also make the heat map.
            max_pixels: A larger image is refused.

        Returns:
            The score with its interval and notes. A bad image raises `HowhardError`.

        Example:
            >>> prediction = howhard.load_model("fast").predict("photos/coffee.jpg", heat=True)
            >>> prediction.low < prediction.score < prediction.high, prediction.heat.shape
            (True, (16, 16))
        """
        if isinstance(image, str | os.PathLike):
            try:
                return self.predict(read_bytes(image), heat=heat, max_pixels=max_pixels)
            except ImageError as error:
                raise ImageError(error.status, f"{image}: {error}") from error
        pictures = {side: decode(image, side, max_pixels) for side in {s.min_side for s in self.extractors}}
        outputs = [network(pictures[network.spec.min_side]) for network in self.networks]
        features = np.concatenate([vector for arrays in outputs for vector in vectors(arrays)])
        if len(features) != len(self.head.weights):
            raise HowhardError(f"Model {self.id} is damaged: its head does not fit its extractors.")
        raw = float(self.raw_outputs(features[None])[0])
        if not math.isfinite(raw):
            raise ImageError("no_score", "The model gave no finite score for this image.")
        picture = pictures[max(pictures)]
        is_unfamiliar = self.familiarity.is_unfamiliar(picture.stored, features)
        notes = picture.notes + ((UNFAMILIAR_NOTE,) if is_unfamiliar else ())
        heat_map = self._heat(outputs[0].get(CELLS), features) if heat else None
        return Prediction(*self.calibration.apply(raw), notes, features, heat_map, picture)

    def scores_of(self, features: Floats) -> Floats:
        """Scores for rows of features that were extracted elsewhere."""
        return np.array([self.calibration.apply(raw)[0] for raw in self.raw_outputs(features)])

    def raw_outputs(self, features: Floats) -> Floats:
        return self.head.predict(features) + (self.rise.of(features) if self.rise else 0)

    def _heat(self, cells: Floats | None, features: Floats) -> Floats:
        """The features start with the cells' mean, so the head's gradient there gives each cell's share."""
        if cells is None:
            raise HowhardError(f"Model {self.id} cannot draw heat maps: its first backbone gives no grid of features.")
        shares = cells @ self.head.gradient(features)[: cells.shape[-1]]
        # Single cells are noisy. Smoothed, the hottest regions matter twice as much to `accurate`'s score.
        shares = _smoother(shares.shape[0]) @ shares @ _smoother(shares.shape[1]).T
        return np.asarray(shares - shares.mean())


def _smoother(length: int) -> Floats:
    """A Gaussian blur one cell wide, as a matrix. It brings a coarse grid up to the usual size."""
    count = max(length, _HEAT_SIDE)
    weights = np.exp(-0.5 * np.subtract.outer((np.arange(count) + 0.5) * length / count - 0.5, np.arange(length)) ** 2)
    return np.asarray(weights / weights.sum(1, keepdims=True))


def name_digests(images: Iterable[str]) -> np.ndarray:
    digests = b"".join(hashlib.sha256(PurePath(name).stem.encode()).digest()[:8] for name in images)
    return np.frombuffer(digests, "<u8")
