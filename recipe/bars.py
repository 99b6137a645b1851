"""Make up for the large backbones, which take a picture between thin, plain bars for an easier one."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression

from howhard.core.statistics import Floats
from howhard.models.rise import Rise

_CHECKED_EVERY = 3
_PHOTOGRAPHS_RAISED = 0.02
"""About as many have a border of their own."""
_LOGITS_TO_FULL_HEIGHT = 2


def with_rise_for_bars(
    rise: Rise, describe: Callable[[Image.Image], Floats], photographs: Sequence[Image.Image], height: float
) -> Rise:
    """`rise`, and a second result: a step of `height` where a linear detector finds bars."""
    random, clean = np.random.default_rng(0), np.stack([describe(photograph) for photograph in photographs])
    is_checked = np.arange(len(clean)) % _CHECKED_EVERY == 0
    barred = [describe(_between_bars(photographs[at], random)) for at in np.flatnonzero(~is_checked).tolist()]
    features, has_bars = np.vstack([clean[~is_checked], barred]), np.repeat([False, True], len(barred))
    centre, spread = features.mean(0), features.std(0) + 0.1 * features.std(0).mean()
    detector = LogisticRegression(C=0.05, max_iter=1000).fit((features - centre) / spread, has_bars)
    direction = detector.coef_[0] / spread / _LOGITS_TO_FULL_HEIGHT
    start = np.quantile(clean[is_checked] @ direction, 1 - _PHOTOGRAPHS_RAISED)
    parts = (
        np.column_stack([rise.hidden, direction, direction]),
        np.append(rise.hidden_bias, [-start, -start - 1]),
        block_diag(rise.weights[:, None], [[height], [-height]]),
        np.append(rise.bias, 0),
    )
    return Rise(*(part.astype(np.float32) for part in parts))


def _between_bars(photograph: Image.Image, random: Generator) -> Image.Image:
    sides = ((1, 0), (0, 1), (0, 1), (1, 1))[random.integers(4)]
    across, down = (random.uniform(0.04, 0.25) * np.multiply(sides, photograph.size)).astype(int).tolist()
    colour = ((0, 0, 0), (0, 0, 0), (255, 255, 255), (114, 114, 114), random.integers(256, size=3))[random.integers(5)]
    return ImageOps.expand(photograph, (across, down), tuple(map(int, colour)))
