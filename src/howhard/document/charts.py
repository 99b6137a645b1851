"""Charts as SVG and HTML. Marks are placed by percentages and text is never scaled, so it is legible at any width."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, pairwise
from typing import get_args

from markupsafe import Markup

from howhard.document.blocks import Colour
from howhard.document.markup import Content, legend, tag
from howhard.document.plots import Bars, Chart, Dot, Dots, Line, Points, Rule, Series
from howhard.document.scales import Scale, floats

_MOST_MARKERS = 40
_MOST_POINTS = 3000
_NARROWEST_PLOT = 270
_LETTER_WIDTH, _LINE_HEIGHT = 6.6, 14


def draw_chart(chart: Chart) -> Markup:
    series = _without_muddle([one for one in chart.series if one])
    reaches = [_reach(one) for one in series]
    x = Scale.around(chart.x, (value for across, _ in reaches for value in across))
    has_bars = any(isinstance(one, Bars) for one in series)
    y = Scale.around(chart.y, (value for _, up in reaches for value in up), from_zero=has_bars)
    turns = cycle(get_args(Colour)[:-1])
    colours = [one.colour or next(turns) for one in series]
    whiskered = [at for at, one in enumerate(series) if isinstance(one, Line) and one.interval == "whiskers"]
    shifts = {at: (n - (len(whiskered) - 1) / 2) * min(1.4, 8 / len(whiskered)) for n, at in enumerate(whiskered)}
    marks: list[Content] = [
        [_line("grid", 0, 100 - place, 100, 100 - place) for place, _ in y.ticks],
        [tag(f"g.{colours[at]}", _marks(one, x, y, shifts.get(at, 0))) for at, one in enumerate(series)],
        [_labels(one, x, y, chart.height) for one in series if isinstance(one, Points) and one.labels],
    ]
    y_ticks = [tag("span", label, style=f"bottom:{place}%") for place, label in y.ticks]
    y_width = max((len(label) for _, label in y.ticks), default=1)
    return tag(
        "figure.chart",
        legend((f"{colour}.{_look(one)}", one.name) for one, colour in zip(series, colours, strict=True) if one.name),
        tag("div.y-title", chart.y.title),
        tag("div.y-ticks", y_ticks, style=f"width:{y_width + 1}ch"),
        tag("svg", marks, height=chart.height, role="img", aria_label=chart.description),
        _x_axis(x),
    )


def draw_dots(dots: Dots) -> Markup:
    values = [value for row in dots.rows for value in (row.value, row.low, row.high, *row.spread)]
    x = Scale.around(dots.axis, [*values, dots.rule, 0 if dots.bars else None], from_zero=dots.bars)
    grid = [_line("grid", place, 0, place, 100) for place, _ in x.ticks]
    grid.append(_line("zero", x(dots.rule), 0, x(dots.rule), 100))
    rows = [
        [tag("div.label", tag("bdi", row.label)), tag("div.track", tag("svg", grid, _dot(row, x, dots.bars)))]
        for row in dots.rows
    ]
    return tag("figure.dots", rows, _x_axis(x), role="img", aria_label=dots.description)


def _without_muddle(series: list[Series]) -> list[Series]:
    """More than two bands hide one another, so they become whiskers."""
    if sum(isinstance(one, Line) and one.low is not None for one in series) <= 2:
        return series
    return [
        replace(one, interval="whiskers") if isinstance(one, Line) and one.low is not None else one for one in series
    ]


def _dot(row: Dot, x: Scale, as_bar: bool) -> Markup:
    # The golden ratio scatters the single values evenly, and the same way every time.
    spread = [_circle(x(value), 20 + at * 61.8 % 60, 3) for at, value in enumerate(floats(row.spread)[:_MOST_POINTS])]
    start, end = sorted((x(0), x(row.value)))
    mark = _rect(start, 20, end - start, 60) if as_bar else _circle(x(row.value), 50, 5)
    interval = _line("whisker", x(row.low), 50, x(row.high), 50)
    return tag(f"g.{row.colour}", tag("title", f"{row.value:.4g}"), tag("g.faint", spread), mark, interval)


def _x_axis(x: Scale) -> Content:
    ticks = x.ticks
    # Every nth label stays on a narrow screen, and on a wide one, so that none runs into the next.
    letters = sum(len(label) + 1 for _, label in ticks)
    wide = math.ceil(letters / 110) or 1
    narrow = wide * (math.ceil(letters / wide / 42) or 1)
    spans = [
        tag("span.roomy" if at % narrow else "span", label, style=f"left:{place}%")
        for at, (place, label) in enumerate(ticks)
        if at % wide == 0
    ]
    return [tag("div.x-ticks", spans), tag("div.x-title", x.axis.title)]


def _reach(series: Series) -> tuple[list[float], list[float]]:
    match series:
        case Line():
            return floats(series.x), floats(series.y) + floats(series.low) + floats(series.high)
        case Points():
            return floats(series.x), floats(series.y)
        case Bars():
            return floats(series.edges), [0, *floats(series.heights)]
    assert isinstance(series, Rule)
    return floats([series.x]), floats([series.y])


def _look(series: Series) -> str:
    is_dashed = isinstance(series, Rule) or (isinstance(series, Line) and series.dashed)
    return "dashed" if is_dashed else type(series).__name__.lower()


def _marks(series: Series, x: Scale, y: Scale, shift: float) -> Iterator[Content]:
    match series:
        case Line():
            yield from _curve(series, [x(value) + shift for value in floats(series.x)], y)
        case Points():
            places = list(zip(map(x, floats(series.x)), _down(series.y, y), strict=True))
            radius = 7 if series.large else 4 if len(places) < 200 else 2.5
            kept = range(0, len(places), math.ceil(len(places) / _MOST_POINTS) or 1)
            circles = (_circle(*places[at], radius, series.labels[at] if len(series.labels) else "") for at in kept)
            yield tag("g.faint" if len(places) > _MOST_MARKERS else "g", circles)
        case Bars():
            base = 100 if y.axis.log else 100 - y(0)
            for (left, right), top in zip(
                pairwise(map(x, floats(series.edges))), _down(series.heights, y), strict=True
            ):
                yield _rect(left + (right - left) * 0.05, min(top, base), (right - left) * 0.9, abs(base - top))
        case Rule():
            yield _line("dashed", x(series.x), 0, x(series.x), 100)
            yield _line("dashed", 0, 100 - y(series.y), 100, 100 - y(series.y))


def _curve(line: Line, across: list[float], y: Scale) -> Iterator[Content]:
    points = _known(list(zip(across, _down(line.y, y), strict=True)))
    spans = _known(list(zip(across, _down(line.low, y), _down(line.high, y), strict=False)))
    shapes = [tag(f"polyline.{_look(line)}", points=_path(points))]
    if line.interval == "band" and len(spans) > 1:
        outline = [(at, low) for at, low, _ in spans] + [(at, high) for at, _, high in reversed(spans)]
        shapes.insert(0, tag("polygon", points=_path(outline)))
    else:
        yield [_line("whisker", at, low, at, high) for at, low, high in spans]
    yield tag("svg", shapes, viewBox="0 0 100 100", preserveAspectRatio="none")
    if not line.dashed and len(points) <= _MOST_MARKERS:
        yield [_circle(at, down, 3.5) for at, down in points]


def _labels(points: Points, x: Scale, y: Scale, height: int) -> Iterator[Markup]:
    """A label is written only where it is clear of the others: on every screen if it can be, or else on wide ones."""
    places = list(zip(map(x, floats(points.x)), _down(points.y, y), points.labels, strict=True))
    narrow, wide = (_clear_of_each_other(places, width, height) for width in (_NARROWEST_PLOT, 700))
    for at in sorted(narrow | wide):
        across, down, label = places[at]
        gap = 11 if points.large else 8
        side = {"dx": -gap, "text_anchor": "end"} if across > 50 else {"dx": gap}
        look = "text.cramped" if at not in wide else "text.roomy" if at not in narrow else "text"
        yield tag(look, label, x=f"{across}%", y=f"{down:.2f}%", dy=4, **side)


def _clear_of_each_other(places: list[tuple[float, float, str]], width: int, height: int) -> set[int]:
    taken: dict[int, tuple[float, float, float]] = {}
    for at, (across, down, label) in enumerate(places if len(places) <= 100 else ()):
        length = 100 * (8 + sum(_LETTER_WIDTH * (1 if letter < "\u1100" else 2) for letter in label)) / width
        left, right = (across - length, across) if across > 50 else (across, across + length)
        near = [(a, b) for a, b, level in taken.values() if abs(level - down) * height < 100 * _LINE_HEIGHT]
        if left >= 0 and right <= 100 and math.isfinite(down) and all(b < left or a > right for a, b in near):
            taken[at] = (left, right, down)
    return set(taken)


def _down(values: object, y: Scale) -> list[float]:
    return [100 - y(value) for value in floats(values)]


def _known(rows: Sequence[tuple[float, ...]]) -> list[tuple[float, ...]]:
    return [row for row in rows if math.isfinite(sum(row))]


def _path(points: Sequence[tuple[float, ...]]) -> str:
    return " ".join(f"{across:.2f},{down:.2f}" for across, down in points)


def _shape(name: str, places: dict[str, float], *content: Content, **others: object) -> Markup:
    """Nothing, if any of its places is unknown."""
    if not math.isfinite(sum(places.values())):
        return Markup()
    return tag(name, *content, **{key: f"{place:.2f}%" for key, place in places.items()}, **others)


def _line(look: str, x1: float, y1: float, x2: float, y2: float) -> Markup:
    return _shape(f"line.{look}", {"x1": x1, "y1": y1, "x2": x2, "y2": y2})


def _rect(x: float, y: float, width: float, height: float) -> Markup:
    return _shape("rect", {"x": x, "y": y, "width": width, "height": height})


def _circle(x: float, y: float, radius: float, title: str = "") -> Markup:
    return _shape("circle", {"cx": x, "cy": y}, tag("title", title) if title else None, r=radius)
