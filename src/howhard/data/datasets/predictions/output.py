"""A model's output as it was written, with the ways in which it could be read. A format lists its own way first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from howhard.data.datasets import boxes
from howhard.data.datasets.assembly import Place
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence


class Layout(NamedTuple):
    """Which numbers of a row are the box, and which the confidence."""

    order: str
    in_pixels: bool
    columns: tuple[str, ...] = boxes.NUMBERS
    confidence: str = "confidence"
    shape: str = "{}"

    def __str__(self) -> str:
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
    """Every order of the four numbers."""
    in_pixels = boxes.are_pixels(rows)
    return [Layout(order, in_pixels) for order in dict.fromkeys((*likeliest, *boxes.ORDERS))]


def confidence_first(rows: pl.DataFrame) -> list[Layout]:
    """Every order, for five numbers with no header of which the first is the confidence."""
    columns = (*boxes.NUMBERS[1:], "confidence")
    return [Layout(order, boxes.are_pixels(rows, columns), columns, "a", "confidence, {}") for order in boxes.ORDERS]
