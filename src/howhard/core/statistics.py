"""Rank agreement, and every interval. `benchmarks/coverage.py` shows that each kind covers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from howhard.core.results import Result

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Bounds = tuple[float, float]
"""The lowest and highest value that a figure could have."""

VERDICT_VERBS = {"better": "beats", "worse": "is worse than", "unclear": "cannot be told apart from"}

MIN_ROWS = 10
"""A figure from fewer rows gets no interval."""

_TAIL = 0.025
_MAX_PAIRED_ROWS = 2000
# A figure's bias, in units of its step from all the rows to half of them: 1 if bias falls as 1/n, 2.4 if as 1/√n.
_BIAS_STEPS = 2.4


@dataclass(frozen=True)
class Estimate(Result):
    """A figure with its 95% interval.

    Args:
        value: The figure, from all the rows.
        low: The interval's lower end. It is NaN (null in JSON) where the rows are too few, or too alike, to give one.
        high: Its upper end, likewise.
        n: The number of rows. Below 10 there is no interval.

    Example:
        >>> gain = howhard.Estimate(0.03, 0.01, 0.05, n=200)
        >>> f"{gain:+.2f}", gain.verdict
        ('+0.03 [+0.01, +0.05]', 'better')
    """

    value: float
    low: float
    high: float
    n: int

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    @property
    def verdict(self) -> str:
        """Of a gain: `better` or `worse` if there is an interval and it is clear of 0, and otherwise `unclear`."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "unclear"

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "n/a"
        spec = spec or ".3f"
        interval = f"[{self.low:{spec}}, {self.high:{spec}}]" if self.has_interval else "(no interval)"
        return f"{self.value:{spec}} {interval}"

    def __str__(self) -> str:
        return format(self)


def around(value: float, below: float, above: float, n: int, bounds: Bounds | None = None) -> Estimate:
    """The estimate whose interval reaches so far each way, under the rules that all intervals share."""
    if n < MIN_ROWS or math.isnan(value + below + above) or (bounds is None and below + above < 1e-12):
        return Estimate(value, math.nan, math.nan, n)
    if bounds is None:
        return Estimate(value, float(value - below), float(value + above), n)
    # Rows unlike any that were seen may be this common, and may pull the figure towards either bound.
    unseen = 1 - _TAIL ** (1 / n)
    low = value - max(below, unseen * (value - bounds[0]))
    high = value + max(above, unseen * (bounds[1] - value))
    return Estimate(value, float(max(low, bounds[0])), float(min(high, bounds[1])), n)


def mean_estimate(values: Floats, bounds: Bounds | None = None) -> Estimate:
    """For a paired comparison, pass the differences. Give `bounds` if the values are few kinds, such as -1, 0 and 1."""
    count = len(values)
    return around(float(np.mean(values)) if count else math.nan, *_reach_of_mean(values, count), count, bounds)


def share_estimate(count: int, n: int) -> Estimate:
    """A share such as accuracy, with Clopper and Pearson's exact interval."""
    from scipy.special import betaincinv

    share = count / n if n else math.nan
    low = betaincinv(count, n - count + 1, _TAIL) if count else 0
    high = betaincinv(count + 1, n - count, 1 - _TAIL) if count < n else 1
    return around(share, share - low, high - share, n, (0, 1))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` less `second`, where the two come from different rows (Newcombe's method)."""
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return around(first.value - second.value, below, above, first.n + second.n)


def bootstrap(
    statistic: Callable[[Indices], float], n: int, *, bounds: Bounds | None = None, resamples: int = 400, seed: int = 0
) -> Estimate:
    """Any figure of some row numbers. One that compares two methods on those rows is paired.

    The rows are dealt into halves again and again, so none is ever repeated, which would distort a rank or a
    precision. Where halves score higher than the whole, as with mAP, the whole scores too high as well, and the
    interval reaches further down.
    """
    value = float(statistic(np.arange(n))) if n else math.nan
    if n < MIN_ROWS or math.isnan(value):
        return around(value, math.nan, math.nan, n)
    generator = np.random.default_rng(seed)
    deals = (np.array_split(generator.permutation(n), 2) for _ in range(resamples // 2))
    pairs = np.array([[statistic(half) for half in deal] for deal in deals])
    pairs = pairs[~np.isnan(pairs).any(1)]
    if len(pairs) < 2:
        return around(value, math.nan, math.nan, n)
    reach = _student(1 / (1 / (n - 1) + 1 / len(pairs))) * math.sqrt(np.mean(np.diff(pairs) ** 2)) / 2
    bias = _BIAS_STEPS * (pairs.mean() - value)
    return around(value, reach + max(bias, 0), reach + max(-bias, 0), n, bounds)


def kendall_tau(first: ArrayLike, second: ArrayLike) -> float:
    """Kendall's τ-b; NaN if either side is constant."""
    from scipy.stats import kendalltau

    first, second = np.asarray(first), np.asarray(second)
    if len(first) < 2:
        return math.nan
    return float(kendalltau(first, second, method="asymptotic" if len(first) > 2 else "auto").statistic)


def tau_estimate(predicted: Floats, human: Floats) -> Estimate:
    reach = _reach_of_mean(_pulls_on_tau(predicted, human), len(human))
    return around(kendall_tau(predicted, human), *reach, len(human), (-1, 1))


def tau_gain(predicted: Floats, rival: Floats, human: Floats) -> Estimate:
    """How much higher the τ of `predicted` is than that of `rival`, paired on the same rows."""
    ours, theirs = kendall_tau(predicted, human), kendall_tau(rival, human)
    reach = _reach_of_mean(_pulls_on_tau(predicted, human) - _pulls_on_tau(rival, human), len(human))
    return around(ours - theirs, *reach, len(human), (-1 - theirs, 1 - theirs))


def pairs_in_order(predicted: Floats, human: Floats) -> float:
    """Of the pairs that `human` does not tie, the share that `predicted` orders the same way. Its ties count half."""
    if math.isnan(tau := kendall_tau(predicted, human)):
        return 0.5 if _untied_pairs(human) else math.nan
    return round((1 + tau * math.sqrt(_untied_pairs(predicted) / _untied_pairs(human))) / 2, 12)


def mean_squared_error(predicted: Floats | float, human: Floats) -> float:
    return float(np.mean((predicted - human) ** 2))


def _untied_pairs(values: Floats) -> int:
    return (len(values) ** 2 - int(np.sum(np.unique(values, return_counts=True)[1] ** 2))) // 2


def _pulls_on_tau(first: Floats, second: Floats) -> Floats:
    """The jackknife's pseudo-values, whose mean varies as τ does. A long table gives those of a sample."""
    rows = np.random.default_rng(0).permutation(len(first))[:_MAX_PAIRED_ROWS]
    ours, theirs = ((v[:, None] > v).view(np.int8) - (v[:, None] < v) for v in (first[rows], second[rows]))
    each = np.array([signs.sum(1) for signs in (ours * theirs, np.abs(ours), np.abs(theirs))], dtype=float)
    agreeing, our_pairs, their_pairs = each.sum(1, keepdims=True) - 2 * each
    with np.errstate(invalid="ignore"):
        return np.asarray((1 - len(rows)) * agreeing / np.sqrt(our_pairs * their_pairs))


def _reach_of_mean(sample: Floats, n: int) -> tuple[float, float]:
    """How far below and above a mean of `n` such values the truth may lie: by t, and further into a long tail."""
    if len(sample) < MIN_ROWS:
        return math.nan, math.nan
    spread, t = float(np.std(sample, ddof=1)), _student(len(sample) - 1)
    skew = float(np.mean(((sample - np.mean(sample)) / spread) ** 3)) / math.sqrt(n) if spread > 1e-12 else 0
    tail = skew * (2 * t**2 + 1) / 3  # Twice Johnson's correction, as a small sample shows about half of the skew.
    error = spread / math.sqrt(n)
    return error * (t + max(-tail, 0)), error * (t + max(tail, 0))


def _student(degrees: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - _TAIL))
