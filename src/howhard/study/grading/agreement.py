"""How far people agree on the order of images."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from howhard.core.results import BULK
from howhard.core.statistics import Estimate, Floats, around, kendall_tau, mean_estimate
from howhard.study.grading.weighing import Weighed, averages

MIN_IMAGES = 3
MAX_PEOPLE = 500
"""Above this, agreement is measured on a seeded sample of people, each still against everyone."""

_MAX_SPLITS = 50
_ROWS_FOR_ALL_SPLITS = 2_000_000
# Two people's agreement counts for both of them, so the people's figures vary together.
_WIDENING = math.sqrt(2)


@dataclass(frozen=True)
class PersonAgreement(Estimate):
    """Kendall's τ-b between a person's standardised times and the mean, averaged over `n` people."""

    tau: float
    """The same as `value`."""
    sd: float
    min: float
    max: float
    people: int
    taus: Floats = field(metadata=BULK, repr=False)


@dataclass(frozen=True)
class SplitHalf:
    tau: float
    """Between the scores of two random halves of each question's answers, averaged over the splits."""
    reliability: float
    """The correlation to expect with the same study on new people: the share of the scores' variance that is not
    their standard errors'. It is what split-half correlations estimate, with no luck of the deal."""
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


def measure_agreement(weighed: Weighed, seed: int) -> Agreement:
    on_shared_set = bool((weighed.answers["role"] == "shared").any())
    # Checks are chosen to be easy, so everyone would agree on them.
    answers = weighed.answers.filter(pl.col("role") != "check")
    answers = answers.filter(pl.col("participant").n_unique().over("image") > 1)
    compared = answers.filter((pl.col("role") == "shared").any().over("image")) if on_shared_set else answers
    images, taus = answers["image"].n_unique(), _split_taus(answers, seed)
    half = None
    if taus:
        half = SplitHalf(float(np.mean(taus)), reliability(replace(weighed, answers=answers)), images, len(taus))
    return Agreement(
        *person_agreement(compared, seed),
        images=compared["image"].n_unique(),
        on_shared_set=on_shared_set,
        split_half=half,
    )


def person_agreement(answers: pl.DataFrame, seed: int) -> tuple[PersonAgreement | None, PersonAgreement | None]:
    """Against the others, and against everyone."""
    people = _with_means(answers, seed).partition_by("participant")
    others, everyone = ([kendall_tau(one["z"], one[mean]) for one in people] for mean in ("others", "everyone"))
    return _summarise(others), _summarise(everyone)


def reliability(weighed: Weighed) -> float:
    error = (pl.col("standard_error") ** 2).mean() / pl.col("score").var()
    share: float | None = averages(weighed, ["image"]).sort("image").select(1 - error).fill_nan(0).item()
    return max(share or 0.0, 0.0)


def _with_means(answers: pl.DataFrame, seed: int) -> pl.DataFrame:
    seen = answers.group_by("participant", "image").agg(pl.mean("z")).sort("image", "participant")
    seen = seen.filter(pl.len().over("image") > 1)
    total, count = pl.col("z").sum().over("image"), pl.len().over("image")
    seen = seen.with_columns(everyone=total / count, others=(total - pl.col("z")) / (count - 1))
    # Rounding errors must not break ties.
    seen = seen.with_columns(pl.col("z", "everyone", "others").round(9))
    people = seen.group_by("participant").len().filter(pl.col("len") >= MIN_IMAGES).sort("participant")
    people = people[np.random.default_rng(seed).permutation(people.height)[:MAX_PEOPLE]]
    return seen.join(people, on="participant", how="semi", maintain_order="left")


def _summarise(each: list[float]) -> PersonAgreement | None:
    taus = np.sort([tau for tau in each if not math.isnan(tau)])
    if (people := len(taus)) < 2:
        return None
    mean = mean_estimate(taus)
    wider = around(mean.value, _WIDENING * (mean.value - mean.low), _WIDENING * (mean.high - mean.value), people)
    low, high = np.clip([wider.low, wider.high], -1, 1).tolist()
    spread = float(taus.std(ddof=1)), float(taus[0]), float(taus[-1])
    return PersonAgreement(mean.value, low, high, people, mean.value, *spread, people, taus)


def _split_taus(answers: pl.DataFrame, seed: int) -> list[float]:
    """A person's answers to one question stay together."""
    if answers["image"].n_unique() < MIN_IMAGES:
        return []
    seen = answers.group_by("image", "stratum", "participant").agg(pl.mean("value"))
    seen = seen.sort("image", "stratum", "participant")
    image, stratum = (seen[name].rle_id().to_numpy().astype(np.int64) for name in ("image", "stratum"))
    half = np.arange(len(seen)) % 2
    cell, weight = 2 * image + half, 1 / np.bincount(2 * stratum + half)[2 * stratum + half]
    values, generator = seen["value"].to_numpy(), np.random.default_rng(seed)
    taus = []
    for _ in range(min(_MAX_SPLITS, max(2, _ROWS_FOR_ALL_SPLITS // len(seen)))):
        dealt = values[np.argsort(stratum + generator.random(len(seen)))]
        first, second = (np.bincount(cell, dealt * weight) / np.bincount(cell, weight)).round(9).reshape(-1, 2).T
        taus.append(kendall_tau(first, second))
    return [tau for tau in taus if not math.isnan(tau)]
