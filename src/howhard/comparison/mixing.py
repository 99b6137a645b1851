"""Measure any division of the images between a cheap model and a costly one."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from howhard.comparison.marks import Marks
from howhard.core.statistics import Floats, Indices

Choices = NDArray[np.bool_]
"""For each image, whether it goes to the costly model."""

# The more images there are, the less one random routing differs from the next.
_MOST_DRAWS, _FEWEST_DRAWS, _DRAWN_IMAGES = 10, 2, 20_000


@dataclass(frozen=True)
class Mixer:
    both: Marks
    """Each image twice in a row, cheap and then costly, so that equal confidences rank in the images' order."""

    @classmethod
    def of(cls, cheap: Marks, costly: Marks) -> Self:
        return cls(cheap.followed_by(costly).only(np.arange(2 * len(cheap)).reshape(2, -1).T.ravel()))

    def only(self, positions: Indices) -> Self:
        return type(self)(self.both.only(np.column_stack([2 * positions, 2 * positions + 1]).ravel()))

    def measure(self, routings: Choices, weights: Indices | int = 1) -> float:
        """The metric of one routing, or the mean over the rows of several."""
        mixes = (np.column_stack([weights * ~row, weights * row]).ravel() for row in np.atleast_2d(routings))
        return float(np.mean([self.both.measure(mix) for mix in mixes]))


class RandomRoutings:
    """Seeded queues of the images. Any share goes to the costly model from the front of each."""

    def __init__(self, images: int, seed: int) -> None:
        generator = np.random.default_rng([seed, 1])
        self.draws = min(_MOST_DRAWS, max(_FEWEST_DRAWS, _DRAWN_IMAGES // images))
        self._places = np.array([generator.permutation(images) for _ in range(self.draws)])

    def at(self, share: float) -> Choices:
        """Draws × images."""
        return self._places < _images_in(share, self._places.shape[1])


def threshold_for(scores: Floats, share: float) -> float:
    """The lowest threshold that at most `share` of the scores are above. Equal scores are never parted."""
    allowed = _images_in(share, len(scores))
    if allowed in (0, len(scores)):
        return -math.inf if allowed else math.inf
    return float(np.sort(scores)[-allowed - 1])


def _images_in(share: float, count: int) -> int:
    # 0.29 × 100 is just under 29.
    return math.floor(share * count + 1e-9)
