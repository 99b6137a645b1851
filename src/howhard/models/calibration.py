"""From a head's raw output to a score, a percentile and an 80% interval for the human score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from howhard.core.statistics import Floats, Indices

COVERAGE = 0.8
_ROWS_PER_KNOT, _MAX_KNOTS = 150, 8


@dataclass(frozen=True, eq=False)
class Calibration:
    """Piecewise-linear curves through `knots`, which are raw outputs."""

    knots: Floats
    score: Floats
    low: Floats
    high: Floats
    reference: Floats
    """The raw output at each percentile, 0 to 100, of the reference images."""

    def apply(self, raw: float) -> tuple[float, float, float, float]:
        """Score, percentile, low and high."""
        # Past the end knots the end segments carry on, so that extreme images still have an order.
        start = min(max(int(self.knots.searchsorted(raw)) - 1, 0), len(self.knots) - 2)
        along = (raw - self.knots[start]) / (self.knots[start + 1] - self.knots[start])
        score, low, high = (
            float(c[start] + along * (c[start + 1] - c[start])) for c in (self.score, self.low, self.high)
        )
        percentile = float(np.interp(raw, self.reference, np.arange(101)))
        return score, percentile, min(low, score), max(high, score)


def fit_calibration(raw: Floats, human: Floats, *, keep_scale: bool = False) -> Calibration:
    """Fit on outputs for images that the head was not fitted on. `keep_scale` leaves raw outputs as scores."""
    from scipy.optimize import isotonic_regression

    groups = np.array_split(np.argsort(raw), min(max(len(raw) // _ROWS_PER_KNOT, 2), _MAX_KNOTS))
    knots = np.array([raw[rows].mean() for rows in groups]) + 1e-9 * np.arange(len(groups))
    means = np.array([human[rows].mean() for rows in groups])
    # Half of the curve is a straight line with some slope, so it never flattens into ties.
    line = knots - knots.mean()
    slope = max(line @ means / (line @ line), 0.01 * human.std() / np.ptp(knots))
    score = knots if keep_scale else (isotonic_regression(means).x + means.mean() + slope * line) / 2
    low, high = _bounds(raw, human, groups, knots)
    return Calibration(knots, score, low, high, np.percentile(raw, np.arange(101)))


def narrowest_bounds(errors: Floats) -> Floats:
    """The nearest two values with 80% between them. Search times have a long upper tail, so the tails differ."""
    tails = np.linspace(0.02, 0.98 - COVERAGE, 9)
    bounds = np.quantile(errors, [tails, tails + COVERAGE], method="weibull")
    return np.asarray(bounds[:, np.diff(bounds, axis=0).argmin()])


def _bounds(raw: Floats, human: Floats, groups: Sequence[Indices], knots: Floats) -> Floats:
    """One shape of error around the median, whose size grows with the output. Each group's own would be noisier."""

    def median_line(values: Floats) -> np.polynomial.Polynomial:
        return np.polynomial.Polynomial.fit(knots, [np.median(values[rows]) for rows in groups], 1)

    centre = median_line(human)
    errors = human - centre(raw)
    sizes = median_line(np.abs(errors))(knots).clip(0.2 * np.abs(errors).mean() + 1e-12)
    return np.asarray(centre(knots) + np.outer(narrowest_bounds(errors / np.interp(raw, knots, sizes)), sizes))
