"""Which pool images a round takes."""

import math
from dataclasses import dataclass

import numpy as np

from howhard.core.statistics import Floats, Indices

BASELINE = "none"
BY_HUMAN_SCORE = "gt-difficulty"
COMBINED = "lo-confidence+pr-difficulty"
BY_PREDICTED_SCORE = ("pr-difficulty", COMBINED)
HEURISTICS = {
    BASELINE: "baseline",
    "rand": "RAND",
    BY_HUMAN_SCORE: "GTdifficulty",
    "pr-difficulty": "PRdifficulty",
    "hi-confidence": "HIconfidence",
    "lo-confidence": "LOconfidence",
    COMBINED: "LOconfidence + PRdifficulty",
}
"""Each one's name in the paper."""


@dataclass(frozen=True)
class Schedule:
    per_round: int
    rounds: int
    candidates: float
    """How many of the least confident the combined heuristic looks at. Below 1, a share of those left."""

    def shortlist(self, remaining: int) -> int:
        wanted = math.ceil(self.candidates * remaining) if self.candidates < 1 else int(self.candidates)
        return max(wanted, self.per_round)


@dataclass(frozen=True)
class Images:
    """All that a learner knows of some images, apart from labels. A pool's random order breaks every tie."""

    features: Floats
    predicted: Floats
    human: Floats


@dataclass(frozen=True)
class Course:
    """What a learner did."""

    models: Floats
    """Rounds × classes × (weights, then bias). Round 0 has seen only the labelled images."""
    taken_in: Indices
    """Pool images × classes: the round that took the image, or 0."""
    confidence: Floats
    """Pool images × classes, from 0 to 1, by the last model. Above a half, the image has the class."""


def margins(features: Floats, models: Floats) -> Floats:
    """Images × models, or one value an image for a single model."""
    values: Floats = features @ models[..., :-1].T + models[..., -1]
    return values


def choose(heuristic: str, confidence: Floats, pool: Images, left: Indices, schedule: Schedule) -> Indices:
    """The images to take, of those that are `left` in the pool."""
    if heuristic == COMBINED:
        unsure = left[np.sort(_lowest(confidence[left], schedule.shortlist(len(left))))]
        return unsure[_lowest(pool.predicted[unsure], schedule.per_round)]
    keys = {
        "rand": np.zeros_like(confidence),
        BY_HUMAN_SCORE: pool.human,
        "pr-difficulty": pool.predicted,
        "hi-confidence": -confidence,
        "lo-confidence": confidence,
    }
    return left[_lowest(keys[heuristic][left], schedule.per_round)]


def _lowest(keys: Floats, count: int) -> Indices:
    """As a stable sort would begin, without sorting the whole pool in every round."""
    low = np.flatnonzero(keys <= np.partition(keys, count)[count]) if count < len(keys) else np.arange(len(keys))
    return low[np.argsort(keys[low], kind="stable")[:count]]
