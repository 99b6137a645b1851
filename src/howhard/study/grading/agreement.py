"""How far people agree on the order of images."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from howhard.core.results import BULK
from howhard.core.statistics import Floats, kendall_tau, mean_estimate

MIN_IMAGES = 3
MAX_PEOPLE = 500
"""Above this, agreement is measured on a seeded sample of people, each still against everyone."""

_MAX_SPLITS = 50
_ROWS_FOR_ALL_SPLITS = 2_000_000


@dataclass(frozen=True)
class PersonAgreement:
    """Kendall's τ-b between a person's standardised times and the mean: its spread over people."""

    tau: float
    low: float
    high: float
    sd: float
    min: float
    max: float
    people: int
    taus: Floats = field(metadata=BULK, repr=False)


@dataclass(frozen=True)
class SplitHalf:
    """Each image's answers are dealt at random into two halves, and the halves' scores compared."""

    tau: float
    reliability: float
    """Pearson's r, raised to full length by the Spearman–Brown formula."""
    images: int
    splits: int


@dataclass(frozen=True)
class Agreement:
    """A figure is None where too few people saw the same images."""

    leave_one_out: PersonAgreement | None
    including_self: PersonAgreement | None
    """As the paper does it. The person is part of the mean, which flatters agreement."""
    images: int
    on_shared_set: bool
    split_half: SplitHalf | None


def measure_agreement(weighed: pl.DataFrame, seed: int) -> Agreement:
    on_shared_set = bool((weighed["role"] == "shared").any())
    # Checks are chosen to be easy, so everyone would agree on them.
    seen = (
        weighed.filter(pl.col("role") != "check")
        .group_by("participant", "image")
        .agg(pl.col("z", "value").mean(), shared=(pl.col("role") == "shared").any())
        .filter(pl.len().over("image") > 1)
        .sort("image", "participant")
    )
    compared = seen.filter("shared") if on_shared_set else seen
    people = _with_means(compared, seed).partition_by("participant")
    return Agreement(
        leave_one_out=_summarise([kendall_tau(person["z"], person["others"]) for person in people]),
        including_self=_summarise([kendall_tau(person["z"], person["everyone"]) for person in people]),
        images=compared["image"].n_unique(),
        on_shared_set=on_shared_set,
        split_half=_split_half(seen, seed),
    )


def _with_means(seen: pl.DataFrame, seed: int) -> pl.DataFrame:
    total, count = pl.col("z").sum().over("image"), pl.len().over("image")
    seen = seen.with_columns(everyone=total / count, others=(total - pl.col("z")) / (count - 1))
    # Rounding errors must not break ties.
    seen = seen.with_columns(pl.col("z", "everyone", "others").round(9))
    people = seen.group_by("participant").len().filter(pl.col("len") >= MIN_IMAGES).sort("participant")
    people = people[np.random.default_rng(seed).permutation(people.height)[:MAX_PEOPLE]]
    return seen.join(people, on="participant", how="semi", maintain_order="left")


def _summarise(each: list[float]) -> PersonAgreement | None:
    taus = np.sort([tau for tau in each if not math.isnan(tau)])
    if len(taus) < 2:
        return None
    mean = mean_estimate(taus)
    spread = float(taus.std(ddof=1)), float(taus[0]), float(taus[-1])
    return PersonAgreement(mean.value, mean.low, mean.high, *spread, len(taus), taus)


def _split_half(seen: pl.DataFrame, seed: int) -> SplitHalf | None:
    """`seen` is sorted by image."""
    if (images := seen["image"].n_unique()) < MIN_IMAGES:
        return None
    image, values = seen["image"].rle_id().to_numpy().astype(np.int64), seen["value"].to_numpy()
    cell = 2 * image + np.arange(len(image)) % 2
    generator = np.random.default_rng(seed)
    taus, correlations = [], []
    for _ in range(min(_MAX_SPLITS, max(2, _ROWS_FOR_ALL_SPLITS // len(image)))):
        dealt = values[np.argsort(image + generator.random(len(image)))]
        first, second = (np.bincount(cell, dealt) / np.bincount(cell)).round(9).reshape(-1, 2).T
        if np.ptp(first) and np.ptp(second):
            taus.append(kendall_tau(first, second))
            correlations.append(np.corrcoef(first, second)[0, 1])
    if not taus:
        return None
    r = max(float(np.mean(correlations)), 0.0)
    return SplitHalf(float(np.mean(taus)), 2 * r / (1 + r), images, len(taus))
