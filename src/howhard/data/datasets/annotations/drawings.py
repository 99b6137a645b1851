"""What labelling tools let people draw, as upright boxes."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from howhard.data.datasets.annotations.draft import Draft
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import CORNERS, OBJECT_SCHEMA
from howhard.data.datasets.orientation import Habit

Box = tuple[float, float, float, float]
Point = Sequence[float]

# Their old versions showed a photograph's stored pixels, and recorded that size.
_HABIT = Habit("upright", records_what_it_shows=True)
_FLAGS = ("truncated", "occluded", "difficult")


class Mark(NamedTuple):
    image: str
    label: str
    box: Box | None
    """None for what has no area: a tag of the whole image, a point or a line."""
    where: str
    truncated: bool | None = None
    occluded: bool | None = None
    difficult: bool | None = None


def around(points: Iterable[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    if not math.isfinite(sum(xs) + sum(ys)):
        raise ValueError("a coordinate is not a finite number")
    return min(xs), min(ys), max(xs), max(ys)


def around_turned(box: Box, degrees: float, pivot: Point) -> Box:
    """The box around `box`, once that has turned clockwise on the screen."""
    left, top, right, bottom = box
    turn, centre = complex(math.cos(angle := math.radians(degrees)), math.sin(angle)), complex(*pivot)
    points = [centre + (complex(x, y) - centre) * turn for x in (left, right) for y in (top, bottom)]
    return around((point.real, point.imag) for point in points)


def around_ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Box:
    cosine, sine = math.cos(angle := math.radians(degrees)), math.sin(angle)
    across, down = math.hypot(radius_x * cosine, radius_y * sine), math.hypot(radius_x * sine, radius_y * cosine)
    return around([(x - across, y - down), (x + across, y + down)])


def drawn(images: pl.DataFrame, marks: Sequence[Mark], notes: Sequence[str] = (), *, in_pixels: bool = True) -> Draft:
    """Marks with no area are the images' labels in a set with no boxes. Beside boxes, they are no objects."""
    notes = [*notes, *counted([mark.image for mark in marks if not mark.label], "Regions with no label, left out")]
    marks = [mark for mark in marks if mark.label]
    if any(mark.box for mark in marks):
        others = [mark.label for mark in marks if not mark.box]
        notes = [*notes, *counted(others, "Tags, points, lines and brush strokes, which have no box, left out")]
        marks = [mark for mark in marks if mark.box]
    else:
        marks = list({(mark.image, mark.label): mark for mark in marks}.values())
    rows = [(mark.image, mark.label, *(mark.box or [None] * 4), *mark[4:]) for mark in marks]
    columns = {name: OBJECT_SCHEMA[name] for name in ("image", "label", *CORNERS, *_FLAGS)}
    # The units are in no doubt, and a circle may well be half outside.
    return Draft(
        images,
        pl.DataFrame(rows, columns, orient="row"),
        lambda row: marks[row].where,
        notes=notes,
        in_pixels=in_pixels,
        habit=_HABIT,
        max_overhang=math.inf,
    )
