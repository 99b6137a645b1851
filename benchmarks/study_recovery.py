"""How well each way of scoring recovers a known order from simulated people."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import howhard
from howhard.core.statistics import Floats, kendall_tau, mean_estimate
from howhard.study.grading.cleaning import clean, image_scores, weigh
from howhard.study.grading.settings import Cleaning

ANSWERS = 6
TRIALS_EACH = 200


@dataclass(frozen=True)
class Crowd:
    lapses: float = 0.02
    """The mean share of trials on which a person looks away, for 8 s on average."""
    guessers: float = 0.05
    errors_follow_difficulty: bool = True
    additive_noise: bool = False
    """Ex-Gaussian times, in place of the log-normal ones that suit logarithms by construction."""


CROWDS = {
    "Careful: no lapses or guessers": Crowd(lapses=0, guessers=0),
    "Typical": Crowd(),
    "Distracted: 8% lapses, 15% guessers": Crowd(lapses=0.08, guessers=0.15),
    "Typical, errors unrelated to difficulty": Crowd(errors_follow_difficulty=False),
    "Typical, additive noise": Crowd(additive_noise=True),
}
METHODS = {
    "Paper": Cleaning(),
    "Paper, no penalty": Cleaning(wrong_penalty=0),
    "Log": Cleaning(method="log"),
}


def simulate(crowd: Crowd, images: int, seed: int) -> tuple[pl.DataFrame, Floats]:
    """Trials, and each image's true difficulty. `images` is a multiple of `TRIALS_EACH`."""
    random = np.random.default_rng(seed)
    difficulty = random.normal(size=images)
    image = np.concatenate([random.permutation(images) for _ in range(ANSWERS)])
    person, hardness, n = np.arange(len(image)) // TRIALS_EACH, difficulty[image], len(image)
    people = n // TRIALS_EACH
    pace, noise = random.lognormal(0, 0.35, people)[person], random.uniform(0.2, 0.45, people)[person]
    is_no = np.arange(n) // images % 2
    search = np.exp(0.3 * hardness + 0.15 * is_no)
    if crowd.additive_noise:
        search = abs(search + noise * (random.normal(0, 0.5, n) + random.exponential(size=n)))
    else:
        search *= random.lognormal(0, noise)
    lapsed = random.random(n) < random.uniform(0, 2 * crowd.lapses, people)[person]
    time = 0.3 + pace * search + lapsed * random.exponential(8, n)
    risk = np.exp(hardness - 0.5) if crowd.errors_follow_difficulty else 1
    wrong = random.random(n) < random.uniform(0.01, 0.07, people)[person] * risk
    guessing = (random.random(people) < crowd.guessers)[person]
    trials = {
        "participant": person,
        "image": image,
        "correct": ~np.where(guessing, random.random(n) < 0.5, wrong),
        "rt_s": np.where(guessing, random.lognormal(-0.7, 0.3, n), time).round(4),
    }
    return pl.DataFrame(trials).with_columns(role=pl.lit("main")), difficulty


def recovery(crowd: Crowd, images: int, seed: int) -> dict[str, float]:
    """Kendall's τ with the truth, on the images that every method scores."""
    trials, truth = simulate(crowd, images, seed)
    scores = {"Raw mean": trials.group_by("image").agg(pl.mean("rt_s")).sort("image")["rt_s"]}
    for name, cleaning in METHODS.items():
        weighed, _ = weigh(clean(trials, cleaning).answers, cleaning)
        scores[name] = image_scores(weighed, pl.Series(np.arange(images)), cleaning)["score"]
    table = pl.DataFrame({**scores, "truth": truth}).drop_nulls()
    return {name: kendall_tau(table[name], table["truth"]) for name in scores}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="also compare on the real logs in DATA/trials")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    images, repeats = (400, 2) if arguments.quick else (2000, 20)
    print(f"| Simulated crowd | Raw mean | {' | '.join(METHODS)} | Log − paper |\n|---|---|---|---|---|---|")
    for name, crowd in CROWDS.items():
        taus = pl.DataFrame([recovery(crowd, images, seed) for seed in range(repeats)])
        gain = mean_estimate((taus["Log"] - taus["Paper"]).to_numpy())
        print(f"| {name} | {' | '.join(f'{tau:.3f}' for tau in taus.mean().row(0))} | {gain:+.3f} |")
    if arguments.data:
        print(f"\n| Split-half τ | {' | '.join(METHODS)} |\n|---|---|---|---|")
        for log in sorted((arguments.data / "trials").glob("*.csv")):
            halves = [howhard.study.score(log, method).agreement.split_half for method in METHODS.values()]
            print(f"| {log.stem} | {' | '.join(f'{half.tau:.3f}' if half else 'n/a' for half in halves)} |")


if __name__ == "__main__":
    main()
