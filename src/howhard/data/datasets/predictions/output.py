"""A model's output as it was written, with the ways in which it could be read. A format lists its own way first."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from howhard.data.datasets import boxes
from howhard.data.datasets.assembly import Place
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence

# Networks' usual inputs. Some programs give per cent, and language models give thousandths.
_SQUARES = (100, 224, 256, 300, 320, 416, 512, 640, 1000, 1024, 1280)


class Layout(NamedTuple):
    """Which numbers of a row are the box, and which the confidence."""

    order: str
    in_pixels: bool
    columns: tuple[str, ...] = boxes.NUMBERS
    confidence: str = "confidence"
    shape: str = "{}"
    square: int | None = None
    """The side of the network's input, if the pixels are those and not the image's."""
    is_padded: bool = False
    """Whether the image kept its shape in the middle of that square, and was not stretched over it."""

    def __str__(self) -> str:
        if self.square:
            return f"({self.order}) on a {'padded' if self.is_padded else 'stretched'} square of {self.square}"
        return f"({self.shape.format(self.order)}) in {'pixels' if self.in_pixels else 'fractions'}"


class Pairing(NamedTuple):
    description: str
    images: Mapping[str, str]
    """The true image of each key that has one."""
    notes: Sequence[str] = ()


class Numbering(NamedTuple):
    description: str
    labels: Mapping[str, str]
    needs_evidence: bool = False
    """Whether it is too far-fetched to be taken merely because it has a class for every number."""


@dataclass(frozen=True)
class Output:
    rows: pl.DataFrame
    """`key` (the image as written), `label` (a name or a number, as text), `confidence`, and the layouts' columns."""
    keys: pl.Series
    """Every image that is spoken of, with or without a row."""
    place: Place
    layouts: Sequence[Layout] = ()
    """None for labels with no boxes."""
    pairings: Sequence[Pairing] = ()
    """None if the keys are file names."""
    numbering: Numbering | None = None
    """What the format itself says that class numbers mean."""
    first_number: int | None = None
    """Where it says nothing: the number that it usually counts from."""
    has_names: bool = False
    """Whether the labels are names, even if they are digits."""
    notes: Sequence[str] = ()


class Format(NamedTuple):
    name: str
    title: str
    claims: Callable[[Evidence, Dataset], bool]
    read: Callable[[Evidence, Dataset], Output]


def layouts_of(rows: pl.DataFrame, *likeliest: str) -> list[Layout]:
    """Every order of the four numbers, and the likeliest on the squares that they could fill."""
    in_pixels = boxes.are_pixels(rows)
    layouts = [Layout(order, in_pixels) for order in dict.fromkeys((*likeliest, *boxes.ORDERS))]
    reach = rows.select(pl.max_horizontal(boxes.NUMBERS).quantile(0.95)).item() if in_pixels else math.inf
    sides = [side for side in _SQUARES if side >= 0.98 * reach][:4]
    return layouts + [layouts[0]._replace(square=side, is_padded=padded) for side in sides for padded in (False, True)]


def confidence_first(rows: pl.DataFrame) -> list[Layout]:
    """Every order, for five numbers with no header of which the first is the confidence."""
    columns = (*boxes.NUMBERS[1:], "confidence")
    return [Layout(order, boxes.are_pixels(rows, columns), columns, "a", "confidence, {}") for order in boxes.ORDERS]
