"""Measure any division of the images between a cheap model and a costly one."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from howhard.comparison.intervals import Figure, estimate_figure
from howhard.comparison.marks import Marks
from howhard.core.results import Result
from howhard.core.statistics import Estimate, Floats, Indices

Choices = NDArray[np.bool_]
"""For each image, whether it goes to the costly model."""

# The more images there are, the less one random routing differs from the next.
_MOST_DRAWS, _FEWEST_DRAWS, _DRAWN_IMAGES = 10, 2, 20_000


@dataclass(frozen=True)
class Point(Result):
    """A router at one threshold."""

    threshold: float
    """Images that score above this go to the costly model. Infinite (null in JSON) if none or all do."""
    costly_share: float
    """The share of images that go to the costly model."""
    cost: float
    """The mean for an image, scorer included."""
    value: float
    """The metric."""
    random_value: float
    """Random routing at the same cost. It needs no scorer, so it affords the costly model more often."""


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

    def gains(self) -> Floats:
        """What each image gains from the costly model. Their mean is about what the metric would gain from all."""
        cheap, costly = self.both.credits().reshape(-1, 2).T
        return np.asarray(((costly - cheap) * len(self.both)).round(9))

    def lead(self, ours: Choices, theirs: Choices, seed: int) -> Estimate:
        """One routing's metric less another's (or the mean of several), paired on the same images."""

        def figure_on(positions: Indices) -> Figure:
            part, first, second = self.only(positions), ours[..., positions], theirs[..., positions]
            # Rounding error must not count as a win where both routings are the same.
            return lambda weights: round(part.measure(first, weights) - part.measure(second, weights), 12)

        return estimate_figure(figure_on, ours.shape[-1], self.both, (-1, 1), seed)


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
