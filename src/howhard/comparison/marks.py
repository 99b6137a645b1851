"""A model's predictions, marked once against the truth, from which any mix of images is measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import polars as pl

from howhard.comparison.box_pairing import Matches
from howhard.comparison.precision import MeanAveragePrecision
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.dataset import CORNERS, Dataset

MISTAKE_SCHEMA = pl.Schema({"at": pl.Int64, "kind": pl.String, "label": pl.String} | dict.fromkeys(CORNERS, pl.Float64))


class Marks(Protocol):
    def __len__(self) -> int:
        """The number of images."""

    def measure(self, weights: Indices) -> float:
        """The metric, with each image counted as often as its weight says."""

    def only(self, positions: Indices) -> Self:
        """The marks of some images, which are then numbered from 0."""

    def followed_by(self, other: Self) -> Self:
        """These images and then `other`'s, so that weights can take each image from either of two models."""

    def mistakes(self, confidence: float) -> pl.DataFrame:
        """`MISTAKE_SCHEMA`: a row for each wrong label, missed object and false alarm."""


@dataclass(frozen=True)
class LabelMarks:
    answers: pl.DataFrame
    """For each image: `is_right`, and the `predicted` and `true` labels as text."""

    @classmethod
    def of(cls, truth: Dataset, predictions: Dataset) -> Self:
        """One answer is right if it is a true label. A model that gives sets must give the true set."""
        given = predictions.objects
        if given["confidence"].is_not_null().any():
            given = given.sort("confidence", descending=True, nulls_last=True, maintain_order=True)
            given = given.unique("image", keep="first")
        answers = truth.images.select("image")
        for name, objects in (("true", truth.objects), ("predicted", given)):
            sets = objects.group_by("image").agg(pl.col("label").unique().sort().alias(name))
            answers = answers.join(sets, on="image", how="left", maintain_order="left")
        true, predicted = pl.col("true"), pl.col("predicted")
        gives_sets = (answers["predicted"].list.len() > 1).any()
        is_right = predicted == true if gives_sets else true.list.contains(predicted.list.first())
        texts = pl.col("true", "predicted").list.join(", ").fill_null("nothing")
        return cls(answers.select(texts, is_right=is_right.fill_null(False)))

    def __len__(self) -> int:
        return self.answers.height

    @cached_property
    def _right(self) -> Floats:
        return self.answers["is_right"].to_numpy().astype(float)

    def measure(self, weights: Indices) -> float:
        return float(self._right @ weights / total) if (total := weights.sum()) else math.nan

    def only(self, positions: Indices) -> Self:
        return type(self)(self.answers[positions])

    def followed_by(self, other: Self) -> Self:
        return type(self)(pl.concat([self.answers, other.answers]))

    def mistakes(self, confidence: float) -> pl.DataFrame:
        wrong = self.answers.with_row_index("at").filter(~pl.col("is_right"))
        label = pl.format("{}, labelled {}", "predicted", "true")
        return _as_mistakes(wrong.with_columns(label=label, **dict.fromkeys(CORNERS)), "predicted")


@dataclass(frozen=True)
class BoxMarks:
    matches: Matches
    images: int
    classes: int

    def __len__(self) -> int:
        return self.images

    @cached_property
    def _precision(self) -> MeanAveragePrecision:
        return MeanAveragePrecision(self.matches, self.classes)

    def measure(self, weights: Indices) -> float:
        return self._precision(weights)

    def only(self, positions: Indices) -> Self:
        numbers = np.full(self.images, -1)
        numbers[positions] = np.arange(len(positions))
        old = self.matches
        truths, detections = (f.with_columns(at=numbers[f["at"].to_numpy()]) for f in (old.truths, old.detections))
        kept = detections["at"].to_numpy() >= 0
        matches = Matches(
            truths.filter(pl.col("at") >= 0), detections.filter(kept), old.hit[:, kept], old.ignored[:, kept]
        )
        return type(self)(matches, len(positions), self.classes)

    def followed_by(self, other: Self) -> Self:
        first, second = self.matches, other.matches
        matches = Matches(
            self._stacked([first.truths, second.truths]),
            self._stacked([first.detections, second.detections]),
            np.hstack([first.hit, second.hit]),
            np.hstack([first.ignored, second.ignored]),
        )
        return type(self)(matches, self.images + other.images, self.classes)

    def _stacked(self, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat([frames[0], frames[1].with_columns(pl.col("at") + self.images)])

    def mistakes(self, confidence: float) -> pl.DataFrame:
        matches = self.matches
        missed = matches.truths.filter((pl.col("found_with") < confidence).fill_null(True))
        alarms = matches.detections.filter(~(matches.hit[0] | matches.ignored[0]), pl.col("confidence") >= confidence)
        return pl.concat([_as_mistakes(missed, "missed"), _as_mistakes(alarms, "false alarm")])


def _as_mistakes(rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    return rows.with_columns(kind=pl.lit(kind)).select(MISTAKE_SCHEMA.names()).cast(MISTAKE_SCHEMA)
