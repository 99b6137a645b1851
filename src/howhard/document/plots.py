"""Charts, as data. Numbers may be lists, NumPy arrays or Polars series; NaN and None are left undrawn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from howhard.document.blocks import Block, Colour

Numbers = Any


@dataclass(frozen=True)
class Axis:
    title: str = ""
    _: KW_ONLY
    log: bool = False
    whole: bool = False
    """Only whole numbers get a tick."""
    ticks: Sequence[tuple[float, str]] = ()
    """Places and their labels, in place of round numbers."""
    include: Sequence[float] = ()
    """Values that the axis must reach, such as 0."""


@dataclass(frozen=True)
class Series:
    _: KW_ONLY
    name: str = ""
    """Its entry in the legend."""
    colour: Colour | None = None
    """By default, the next in turn."""


@dataclass(frozen=True)
class Line(Series):
    x: Numbers
    y: Numbers
    low: Numbers = None
    high: Numbers = None
    _: KW_ONLY
    interval: Literal["band", "whiskers"] = "band"
    """Lines with whiskers are set side by side, so that none hides another's."""
    dashed: bool = False
    """A dashed line has no markers."""


@dataclass(frozen=True)
class Points(Series):
    x: Numbers
    y: Numbers
    labels: Sequence[str] = ()
    """Written beside their points while there is room, and always shown on hover."""
    large: bool = False


@dataclass(frozen=True)
class Bars(Series):
    """`Bars(*numpy.histogram(values, bins))` is a histogram."""

    heights: Numbers
    edges: Numbers
    """One more than the heights."""


@dataclass(frozen=True, kw_only=True)
class Rule(Series):
    """A dashed reference line across the chart, at an `x` or a `y`."""

    x: float | None = None
    y: float | None = None
    colour: Colour | None = "grey"


@dataclass(frozen=True)
class Plot(Block):
    description: str
    """For those who cannot see it."""


@dataclass(frozen=True)
class Chart(Plot):
    x: Axis
    y: Axis
    series: Sequence[Series | None]
    height: int = 260


@dataclass(frozen=True)
class Dot:
    label: str
    value: float
    low: float | None = None
    high: float | None = None
    colour: Colour = "blue"
    spread: Numbers = ()
    """Single values behind the figure, drawn faintly."""


@dataclass(frozen=True)
class Dots(Plot):
    """A labelled row for each figure, with its interval. Labels are never cut."""

    axis: Axis
    rows: Sequence[Dot]
    rule: float | None = None
    bars: bool = False
    """Bars from zero, in place of dots."""
