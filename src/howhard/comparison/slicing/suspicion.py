"""Rank mistakes by how likely it is that the label is wrong, and the model right."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from howhard.comparison.box_pairing import SIDES, overlaps
from howhard.comparison.marks import Marks
from howhard.comparison.slicing.mistakes import FALSE_ALARM, MATCHING_IOU, find_mistakes
from howhard.data.datasets.dataset import Dataset

SIGNS = (
    *("constant", "certainty", "doubt", "overlap", "nested", "backing", "crossing"),
    *("size", "edge", "habit", "clutter", "shared", "unshared"),
)
WEIGHTS = {
    "missed": (0.2, 0.0, 0.0, 0.0, 0.0, -6.0, 0.6, 2.6, -2.0, 0.3, 0.2, 0.0, -2.4),
    "false alarm": (-1.3, 3.3, -0.5, -2.6, -1.8, 0.0, -1.1, 2.1, -0.9, -1.7, -0.3, 0.2, -0.2),
    "wrong class": (-3.5, 0.2, -1.6, 2.1, 3.6, -6.8, 4.3, -1.0, 0.9, -0.5, 0.4, 0.0, -1.3),
    "loose box": (5.6, 0.0, -1.3, -6.6, -7.1, -2.1, -1.4, 1.6, 2.1, -0.1, -0.7, 0.0, 0.1),
}
"""Log odds for each of `SIGNS`. `python -m benchmarks.label_errors DATA --fit` finds them."""
HEAD_STARTS = {"missed": 0, "false alarm": 3, "wrong class": 1.5, "loose box": 1}
"""Without these the queue finds more errors in all, but fewer unlabelled objects than sorting by confidence does."""

_PRIOR_OBJECTS = 20
_BACKED = 0.02
_SOFTENING = 4  # Or the first hundreds would all read 1.00.
_SMALLEST_SIDE, _LARGE_SIDE = 0.01, 0.3


def mistakes_with_signs(truth: Dataset, models: Mapping[str, Marks], confidence: float) -> pl.DataFrame:
    """Every model's mistakes, with a column `sign_NAME` for each of `SIGNS`."""
    rows = pl.concat(
        find_mistakes(marks, truth, confidence).with_columns(model=pl.lit(name)) for name, marks in models.items()
    )
    objects = truth.objects.group_by(about="label").len("objects")
    rows = rows.with_columns(
        about=pl.coalesce("label", "predicted"), is_backed=pl.col("backing").fill_null(0) > _BACKED
    )
    rows = rows.join(objects, on="about", how="left", maintain_order="left")
    usual = pl.len().over("model", "kind", "is_backed") / max(1, truth.objects.height)
    of_class = pl.len().over("model", "kind", "is_backed", "about")
    side = ((pl.col("right") - pl.col("left")) * (pl.col("bottom") - pl.col("top"))).abs().sqrt()
    others, sharers = max(1, len(models) - 1), _sharers(rows)
    margin = pl.min_horizontal("left", "top", 1 - pl.col("right"), 1 - pl.col("bottom"))
    signs = {
        "constant": pl.lit(1.0),
        "certainty": -(1.02 - pl.col("rank")).log(),
        "doubt": -(pl.col("rank") + 0.02).log(),
        "overlap": pl.col("overlap") ** 2,
        "nested": pl.col("nested") ** 4,
        "backing": pl.col("backing").sqrt(),
        "crossing": pl.col("crossing"),
        "size": (side.clip(_SMALLEST_SIDE, _LARGE_SIDE) / _LARGE_SIDE).log(),
        "edge": (margin < _SMALLEST_SIDE).cast(float),
        # How much more often the model makes this kind of mistake about this class than about others.
        "habit": ((of_class / usual + _PRIOR_OBJECTS) / (pl.col("objects").fill_null(0) + _PRIOR_OBJECTS)).log(),
        "clutter": pl.len().over("model", "at").log(),
        "shared": pl.lit(sharers / others),
        "unshared": pl.lit((len(models) - 1 - sharers) / others),
    }
    return rows.with_columns(sign.fill_null(0).alias(f"sign_{name}") for name, sign in signs.items())


def suspicion(rows: pl.DataFrame, has_boxes: bool) -> pl.Series:
    """From 0 to 1. It gives an order: how many labels are wrong at all, nothing here can tell."""
    if not has_boxes:
        # Models that err together come first, and then the most confident.
        return rows.select((pl.col("rank").fill_null(0) + pl.col("sign_shared")) / 2).to_series()
    # Of several models, one that is often confidently wrong says that much less against a label.
    blunders = 1 + (pl.col("rank") >= 0.5).sum().over("model")
    odds = rows.select((blunders.min() / blunders).log()).to_series().to_numpy(writable=True)
    for kind, weights in WEIGHTS.items():
        is_kind = rows["kind"] == kind
        signs = rows.filter(is_kind).select(f"sign_{name}" for name in SIGNS).to_numpy()
        odds[is_kind.to_numpy()] += signs @ weights + HEAD_STARTS[kind]
    return pl.Series(1 / (1 + np.exp(-odds / _SOFTENING)))


def _sharers(rows: pl.DataFrame) -> pl.Series:
    """How many other models make each mistake too: about the same label, or with a false alarm at the same place."""
    counts = rows.select(pl.col("model").n_unique().over("object").cast(pl.Int64) - 1).to_series()
    is_alarm = rows["kind"] == FALSE_ALARM
    sides = pl.col("left"), pl.col("top"), pl.col("right") - pl.col("left"), pl.col("bottom") - pl.col("top")
    alarms = rows.filter(is_alarm).select("at", "predicted", "model", **dict(zip(SIDES, sides, strict=True)))
    pairs = overlaps(alarms, alarms, ["at", "predicted"], MATCHING_IOU)
    models = pairs.with_columns(alarms["model"].gather(pairs["second"])).unique(["first", "model"])
    sharers = np.bincount(models["first"], minlength=alarms.height).clip(1) - 1
    return counts.scatter(is_alarm.arg_true(), sharers)
