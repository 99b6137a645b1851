"""Simulated people, who answer a yes-question and a no-question about each image."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from howhard.core.statistics import Floats


@dataclass(frozen=True)
class Crowd:
    lapses: float = 0.02
    """The mean share of trials on which a person looks away, for 8 s on average."""
    guessers: float = 0.05
    errors_follow_difficulty: bool = True
    additive_noise: bool = False
    """Ex-Gaussian times, in place of the log-normal ones that suit logarithms by construction."""
    no_is_slower: float = 0.35
    """In log seconds, as are the next two."""
    image_spread: float = 0.3
    question_spread: float = 0.15
    """How far one question about an image is harder than another."""
    answers: int = 6
    trials_each: int = 200
    lost: float = 0
    """The share of trials that are spoiled."""


def simulate(crowd: Crowd, images: int, seed: int, retest: int = 0) -> tuple[pl.DataFrame, Floats]:
    """Trials, and each image's true difficulty. Another `retest` has the same questions and new people.

    `images` is a multiple of the crowd's `trials_each`.
    """
    world, random = np.random.default_rng(seed), np.random.default_rng([seed, retest, 1])
    questions = world.normal(0, crowd.image_spread, (images, 1)) + world.normal(0, crowd.question_spread, (images, 2))
    image = np.concatenate([random.permutation(images) for _ in range(crowd.answers)])
    person, n = np.arange(len(image)) // crowd.trials_each, len(image)
    is_no = random.permuted(np.tile(np.arange(crowd.answers) % 2, (images, 1)), axis=1)[image, np.arange(n) // images]
    hardness, people = questions[image, is_no], n // crowd.trials_each
    pace, noise = random.lognormal(0, 0.35, people)[person], random.uniform(0.2, 0.45, people)[person]
    search = np.exp(hardness + crowd.no_is_slower * is_no)
    if crowd.additive_noise:
        search = abs(search + noise * (random.normal(0, 0.5, n) + random.exponential(size=n)))
    else:
        search *= random.lognormal(0, noise)
    lapsed = random.random(n) < random.uniform(0, 2 * crowd.lapses, people)[person]
    time = 0.3 + pace * search + lapsed * random.exponential(8, n)
    risk = np.exp(hardness / hardness.std() - 0.5) if crowd.errors_follow_difficulty else 1
    wrong = random.random(n) < random.uniform(0.01, 0.07, people)[person] * risk
    guessing = (random.random(people) < crowd.guessers)[person]
    trials = {
        "participant": person,
        "image": image,
        "target": is_no,
        "present": is_no == 0,
        "correct": ~np.where(guessing, random.random(n) < 0.5, wrong),
        "rt_s": np.where(guessing, random.lognormal(-0.7, 0.3, n), time).round(4),
    }
    kept = pl.DataFrame(trials).filter(random.random(n) >= crowd.lost)
    return kept.with_columns(role=pl.lit("main")), questions.mean(1)


def answers_of(people: int, accuracy: float, on_checks: float, answers: int, checks: int) -> pl.DataFrame:
    """Only what the accuracy rule looks at: `answers` from each person, of which `checks` are to checks."""
    is_check = np.tile(np.arange(answers) < checks, people)
    correct = np.random.default_rng(0).random(len(is_check)) < np.where(is_check, on_checks, accuracy)
    trials = pl.DataFrame({"participant": np.repeat(np.arange(people), answers), "correct": correct, "check": is_check})
    return trials.with_columns(role=pl.when("check").then(pl.lit("check")).otherwise(pl.lit("main")), rt_s=1.0)
