"""What each way of choosing costs."""

import math
from dataclasses import dataclass

from howhard.core.errors import UsageError
from howhard.core.results import Result


@dataclass(frozen=True)
class Costs(Result):
    """For one image, all in any one unit, such as milliseconds or cents."""

    cheap: float
    costly: float
    scorer: float

    def __post_init__(self) -> None:
        if not (0 <= self.cheap < self.costly < math.inf and 0 <= self.scorer < math.inf):
            raise UsageError("Costs must be finite and at least 0, and the costly model's above the cheap one's.")

    @property
    def unscored(self) -> "Tariff":
        return Tariff(self.cheap, self.costly - self.cheap)

    @property
    def scored(self) -> "Tariff":
        return Tariff(self.cheap + self.scorer, self.costly - self.cheap)

    @property
    def cascade(self) -> "Tariff":
        """The cheap model has already run on an image that goes on."""
        return Tariff(self.cheap, self.costly)


@dataclass(frozen=True)
class Tariff:
    every: float
    """What every image costs."""
    extra: float
    """What more it costs if it goes to the costly model."""

    def cost_of(self, share: float) -> float:
        return self.every + share * self.extra

    def share_for(self, spend: float) -> float:
        return min(1, max(0, (spend - self.every) / self.extra))
