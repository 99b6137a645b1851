"""From a chart's values to places in it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from howhard.document.plots import Axis, Numbers

_MOST_TICKS = 8
_MARGIN = 0.05


def floats(values: Numbers) -> list[float]:
    return [math.nan if value is None else float(value) for value in (() if values is None else values)]


@dataclass(frozen=True)
class Scale:
    axis: Axis
    low: float
    high: float

    @classmethod
    def around(cls, axis: Axis, values: Iterable[float | None], *, from_zero: bool = False) -> "Scale":
        reached = floats([*values, *axis.include, *(place for place, _ in axis.ticks)])
        places = [place for value in reached if math.isfinite(place := _unbent(axis, value))] or [0.0]
        low, high = min(places), max(places)
        margin = (high - low) * _MARGIN if high - low > abs(high) * 1e-9 else max(abs(high) * 0.1, 0.5)
        return cls(axis, 0 if from_zero and low == 0 else low - margin, high + margin)

    def __call__(self, value: float | None) -> float:
        """From 0 to 100, or NaN if the value has no place."""
        place = math.nan if value is None else (_unbent(self.axis, value) - self.low) / (self.high - self.low)
        return round(100 * place, 2) if math.isfinite(place) else math.nan

    @property
    def ticks(self) -> list[tuple[float, str]]:
        labelled = self.axis.ticks or (self._log_ticks() if self.axis.log else self._round_ticks(self.low, self.high))
        return [(self(value), label) for value, label in labelled if 0 <= self(value) <= 100]

    def _round_ticks(self, low: float, high: float) -> list[tuple[float, str]]:
        least = max((high - low) / _MOST_TICKS, 1 if self.axis.whole else 0)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        values = (count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1))
        return [(value, f"{value:z,.{decimals}f}") for value in values]

    def _log_ticks(self) -> list[tuple[float, str]]:
        decades = self.high - self.low
        if decades < 0.8:
            return self._round_ticks(10**self.low, 10**self.high)
        powers = range(math.floor(self.low), math.ceil(self.high) + 1, math.ceil(decades / _MOST_TICKS))
        factors = (1, 2, 5) if decades < 2.6 else (1,)
        return [(value, f"{value:,g}") for value in (factor * 10.0**power for power in powers for factor in factors)]


def _unbent(axis: Axis, value: float) -> float:
    return value if not axis.log else math.log10(value) if value > 0 else math.nan
