"""Rank agreement, and the one bootstrap behind every interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from howhard.core.results import Result

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]

VERDICT_VERBS = {"better": "beats", "worse": "is worse than", "unclear": "cannot be told apart from"}

_MAX_TAU_RESAMPLE = 2000


@dataclass(frozen=True)
class Estimate(Result):
    """A figure from `n` rows, with its 95% interval."""

    value: float
    low: float
    high: float
    n: int

    @property
    def verdict(self) -> str:
        """Of a gain: `better` or `worse` if the interval is clear of 0, and otherwise `unclear`."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "unclear"

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "n/a"
        spec = spec or ".3f"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def __str__(self) -> str:
        return format(self)


def bootstrap(
    statistic: Callable[[Indices], float],
    n: int,
    *,
    resamples: int = 1000,
    max_resample_size: int | None = None,
    seed: int = 0,
) -> Estimate:
    """Resample row numbers. A statistic that compares two methods on those rows is paired.

    Above `max_resample_size`, smaller resamples are drawn and their spread is scaled by √(m/n).
    """
    value = float(statistic(np.arange(n))) if n else math.nan
    if math.isnan(value):
        return Estimate(value, value, value, n)
    size = min(n, max_resample_size or n)
    generator = np.random.default_rng(seed)
    draws = np.array([statistic(generator.integers(n, size=size)) for _ in range(resamples)])
    deviations = np.nanquantile(np.append(draws, value) - value, [0.025, 0.975])
    low, high = value + deviations * math.sqrt(size / n)
    return Estimate(value, float(low), float(high), n)


def kendall_tau(first: ArrayLike, second: ArrayLike) -> float:
    """Kendall's τ-b; NaN if either side is constant."""
    from scipy.stats import kendalltau

    first, second = np.asarray(first), np.asarray(second)
    if len(first) < 2:
        return math.nan
    return float(kendalltau(first, second, method="asymptotic" if len(first) > 2 else "auto").statistic)


def tau_estimate(predicted: Floats, human: Floats) -> Estimate:
    return bootstrap(
        lambda rows: kendall_tau(predicted[rows], human[rows]),
        len(human),
        max_resample_size=_MAX_TAU_RESAMPLE,
    )


def tau_gain(predicted: Floats, rival: Floats, human: Floats) -> Estimate:
    """How much higher the τ of `predicted` is than that of `rival`, paired on the same rows."""
    return bootstrap(
        lambda rows: kendall_tau(predicted[rows], human[rows]) - kendall_tau(rival[rows], human[rows]),
        len(human),
        max_resample_size=_MAX_TAU_RESAMPLE,
    )


def mean_estimate(values: Floats) -> Estimate:
    """For a paired comparison, pass the differences."""
    return bootstrap(lambda rows: float(values[rows].mean()), len(values), max_resample_size=20_000)


def mean_squared_error(predicted: Floats | float, human: Floats) -> float:
    return float(np.mean((predicted - human) ** 2))
