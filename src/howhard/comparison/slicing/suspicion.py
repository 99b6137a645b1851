"""Rank mistakes by how likely it is that the label is wrong, and the model right."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from howhard.comparison.box_pairing import SIDES, overlaps
from howhard.comparison.marks import Marks
from howhard.comparison.slicing.mistakes import FALSE_ALARM, MATCHING_IOU, find_mistakes
from howhard.core.statistics import Floats
from howhard.data.datasets.dataset import Dataset

SIGNS = (
    *("constant", "rank", "overlap", "nested", "backing", "crossing", "size"),
    *("habit", "clutter", "difficulty", "shared", "unshared"),
)
WEIGHTS = {
    "missed": (-0.6, 0.0, 0.0, 0.0, -6.8, 1.2, 2.1, 0.0, 0.3, -2.3, 0.3, -4.3),
    "false alarm": (-5.1, 4.2, 0.0, -1.1, 0.0, -0.2, 2.2, -1.1, -0.2, -0.4, 0.3, -0.3),
    "wrong class": (-6.0, 4.0, 3.8, 0.0, -8.4, 2.2, 0.1, 0.1, 0.5, -2.2, 0.5, -4.3),
    "loose box": (0.6, 2.2, -8.8, 0.0, -1.3, -0.4, 1.9, -0.4, -0.6, -0.5, 0.6, -3.8),
}
"""Log odds for each of `SIGNS`. `python -m benchmarks.label_errors DATA --fit` finds them."""

_PRIOR_OBJECTS = 20
_BACKED = 0.02
_SMALLEST_SIDE, _LARGE_SIDE = 0.01, 0.3


def mistakes_with_signs(truth: Dataset, scores: Floats, models: Mapping[str, Marks], confidence: float) -> pl.DataFrame:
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
    signs = {name: pl.col(name) for name in ("rank", "overlap", "nested", "crossing")} | {
        "backing": pl.col("backing").sqrt(),
        "constant": pl.lit(1.0),
        "size": (side.clip(_SMALLEST_SIDE, _LARGE_SIDE) / _LARGE_SIDE).log(),
        # How often the model makes this kind of mistake about this class.
        "habit": ((of_class + _PRIOR_OBJECTS * usual) / (pl.col("objects").fill_null(0) + _PRIOR_OBJECTS)).log(),
        "clutter": pl.len().over("model", "at").log(),
        "difficulty": pl.lit((pl.Series(scores).rank().gather(rows["at"]) - 0.5) / len(scores) - 0.5),
        "shared": pl.lit(sharers / others),
        "unshared": pl.lit((len(models) - 1 - sharers) / others),
    }
    return rows.with_columns(sign.fill_null(0).alias(f"sign_{name}") for name, sign in signs.items())


def suspicion(rows: pl.DataFrame, has_boxes: bool) -> pl.Series:
    """From 0 to 1. It gives an order: how many labels are wrong at all, nothing here can tell."""
    if not has_boxes:
        # Models that err together come first, and then the most confident.
        return rows.select((pl.col("sign_rank") + pl.col("sign_shared")) / 2).to_series()
    odds = np.zeros(rows.height)
    for kind, weights in WEIGHTS.items():
        is_kind = rows["kind"] == kind
        odds[is_kind.to_numpy()] = rows.filter(is_kind).select(f"sign_{name}" for name in SIGNS).to_numpy() @ weights
    return pl.Series(1 / (1 + np.exp(-odds)))


def _sharers(rows: pl.DataFrame) -> pl.Series:
    """How many other models make each mistake too: about the same label, or with a false alarm at the same place."""
    counts = rows.select(pl.col("model").n_unique().over("object").cast(pl.Int64) - 1).to_series()
    is_alarm = rows["kind"] == FALSE_ALARM
    sides = "left", "top", pl.col("right") - pl.col("left"), pl.col("bottom") - pl.col("top")
    alarms = rows.filter(is_alarm).select("at", "predicted", "model", **dict(zip(SIDES, sides, strict=True)))
    pairs = overlaps(alarms, alarms, ["at", "predicted"], MATCHING_IOU)
    models = pairs.with_columns(alarms["model"].gather(pairs["second"])).unique(["first", "model"])
    sharers = np.bincount(models["first"], minlength=alarms.height).clip(1) - 1
    return counts.scatter(is_alarm.arg_true(), sharers)
