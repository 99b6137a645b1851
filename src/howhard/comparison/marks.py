"""A model's predictions, marked once against the truth, from which any mix of images is measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import polars as pl

from howhard.comparison.box_pairing import BoxMatches, class_numbers
from howhard.comparison.precision import MeanAveragePrecision
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.dataset import Dataset


class Marks(Protocol):
    def __len__(self) -> int:
        """The number of images."""

    def measure(self, weights: Indices) -> float:
        """The metric, with each image counted as often as its weight says."""

    def only(self, positions: Indices) -> Self:
        """The marks of some images, which are then numbered from 0."""

    def followed_by(self, other: Self) -> Self:
        """These images and then `other`'s, so that weights can take each image from either of two models."""

    def by_class(self) -> pl.DataFrame:
        """For each class `number` that the truth holds: its `n` objects or images, and the metric's `value`."""

    def credits(self) -> Floats:
        """What each image's predictions add to the metric."""

    def uncertainty(self) -> Floats:
        """How unsure the model is of each image, from its own confidences. NaN where it gives none."""


@dataclass(frozen=True)
class LabelMarks:
    answers: pl.DataFrame
    """Each image's `is_right`, `confidence`, the `predicted` and `true` labels as text, and the true `numbers`."""

    @classmethod
    def of(cls, truth: Dataset, predictions: Dataset) -> Self:
        """One answer is right if it is a true label. A model that gives sets must give the true set."""
        given = predictions.objects
        if given["confidence"].is_not_null().any():
            given = given.sort("confidence", descending=True, nulls_last=True, maintain_order=True)
            given = given.unique("image", keep="first")
        labels = pl.col("label").unique().sort()
        numbered = truth.objects.join(class_numbers(truth), on="label")
        answers = truth.images.select("image")
        for sets in (
            numbered.group_by("image").agg(true=labels, numbers=pl.col("number").unique()),
            given.group_by("image").agg(pl.col("confidence").max(), predicted=labels),
        ):
            answers = answers.join(sets, on="image", how="left", maintain_order="left")
        true, predicted = pl.col("true"), pl.col("predicted")
        gives_sets = (answers["predicted"].list.len() > 1).any()
        is_right = predicted == true if gives_sets else true.list.contains(predicted.list.first())
        texts = pl.col("true", "predicted").list.join(", ").fill_null("nothing")
        return cls(answers.select(texts, "numbers", "confidence", is_right=is_right.fill_null(False)))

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

    def by_class(self) -> pl.DataFrame:
        each = self.answers.select("is_right", number="numbers").explode("number")
        return each.group_by("number").agg(n=pl.len(), value=pl.col("is_right").mean()).sort("number")

    def credits(self) -> Floats:
        return self._right / len(self)

    def uncertainty(self) -> Floats:
        return (1 - self.answers["confidence"]).to_numpy()


@dataclass(frozen=True)
class BoxMarks:
    matches: BoxMatches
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
        matches = BoxMatches(
            truths.filter(pl.col("at") >= 0), detections.filter(kept), old.hit[:, kept], old.ignored[:, kept]
        )
        return type(self)(matches, len(positions), self.classes)

    def followed_by(self, other: Self) -> Self:
        first, second = self.matches, other.matches
        matches = BoxMatches(
            self._stacked([first.truths, second.truths]),
            self._stacked([first.detections, second.detections]),
            np.hstack([first.hit, second.hit]),
            np.hstack([first.ignored, second.ignored]),
        )
        return type(self)(matches, self.images + other.images, self.classes)

    def _stacked(self, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat([frames[0], frames[1].with_columns(pl.col("at") + self.images)])

    def by_class(self) -> pl.DataFrame:
        held = self.matches.truths.group_by("number").len("n").sort("number")
        return held.with_columns(value=self._precision.by_class(np.ones(self.images, np.int64))[held["number"]])

    def credits(self) -> Floats:
        return self._precision.credits(self.images)

    def uncertainty(self) -> Floats:
        at, confidence = (self.matches.detections[name].to_numpy() for name in ("at", "confidence"))
        return np.bincount(at, confidence * (1 - confidence), self.images).astype(float)
