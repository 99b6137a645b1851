"""On simulated people: how well scores recover a known order, and how true their reliability and errors are."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import howhard
from benchmarks.study_crowds import Crowd, answers_of, simulate
from howhard.core.statistics import kendall_tau, mean_estimate
from howhard.study.grading.agreement import person_agreement, reliability
from howhard.study.grading.cleaning import clean
from howhard.study.grading.settings import Cleaning
from howhard.study.grading.weighing import Weighed, image_scores, weigh

CROWDS = {
    "Careful: no lapses or guessers": Crowd(lapses=0, guessers=0),
    "Typical": Crowd(),
    "Distracted: 8% lapses, 15% guessers": Crowd(lapses=0.08, guessers=0.15),
    "Typical, errors unrelated to difficulty": Crowd(errors_follow_difficulty=False),
    "Typical, additive noise": Crowd(additive_noise=True),
}
DESIGNS = {
    "Careful": Crowd(lapses=0, guessers=0),
    "Typical": Crowd(),
    "Distracted": Crowd(lapses=0.08, guessers=0.15),
    "No is much slower": Crowd(no_is_slower=0.8),
    "No is not slower": Crowd(no_is_slower=0, question_spread=0),
    "Questions differ more than images": Crowd(image_spread=0.15, question_spread=0.35),
    "15% of trials lost": Crowd(lost=0.15),
    "4 answers an image": Crowd(answers=4),
    "12 answers, 20 trials each": Crowd(answers=12, trials_each=20),
    "2 answers an image": Crowd(answers=2),
}
PEOPLE = {"Careful": (0.97, 0.97), "Careful, on hard images": (0.88, 0.99), "Guessers": (0.5, 0.5)}
"""Their share right on ordinary questions, and on checks."""
SESSIONS = {
    "Left after 3 answers": (3, 1),
    "Left after 6": (6, 1),
    "Left after 20": (20, 1),
    "A study of 12 images": (11, 2),
    "Of 25 images": (23, 5),
    "Of 40 images": (36, 8),
    "Of 60 images": (54, 10),
    "Of 216 or more": (210, 10),
}
METHODS = {
    "Paper": Cleaning(method="paper"),
    "Adjusted": Cleaning(),
    "Adjusted, no penalty": Cleaning(wrong_penalty=0),
    "Log": Cleaning(method="log"),
}


def _weighed(trials: pl.DataFrame, cleaning: Cleaning) -> Weighed:
    return weigh(clean(trials, cleaning).answers, cleaning)


def recovery(crowd: Crowd, images: int, seed: int) -> dict[str, float]:
    """Kendall's τ with the truth, on the images that every method scores."""
    trials, truth = simulate(crowd, images, seed)
    scores = {"Raw mean": trials.group_by("image").agg(pl.mean("rt_s")).sort("image")["rt_s"]}
    for name, cleaning in METHODS.items():
        scores[name] = image_scores(_weighed(trials, cleaning), pl.Series(np.arange(images)))["score"]
    table = pl.DataFrame({**scores, "truth": truth}).drop_nulls()
    return {name: kendall_tau(table[name], table["truth"]) for name in scores}


def retest(crowd: Crowd, cleaning: Cleaning, images: int, retests: int) -> dict[str, float]:
    """What one study says of itself, beside what running it again on new people shows."""
    studies = [_weighed(simulate(crowd, images, 0, again)[0], cleaning) for again in range(retests)]
    tables = [image_scores(study, pl.Series(np.arange(images))) for study in studies]
    scores, errors = (np.array([table[name] for table in tables]) for name in ("score", "standard_error"))
    scores, errors = (values[:, np.isfinite(scores).all(0)] for values in (scores, errors))
    # The shift differs from one study to the next, and moves all of its scores together.
    scores -= scores.mean(1, keepdims=True)
    return {
        "true": float(np.corrcoef(scores)[np.triu_indices(retests, 1)].mean()),
        "reported": float(np.mean([reliability(study) for study in studies])),
        "error ratio": float(errors.mean() / np.sqrt(scores.var(0, ddof=1)).mean()),
    }


def coverage(crowd: Crowd, images: int, retests: int) -> list[float]:
    """How often each interval of agreement holds the mean figure of all retests: leave-one-out, then with oneself."""
    studies = (_weighed(simulate(crowd, images, 0, again)[0], Cleaning(min_accuracy=0)) for again in range(retests))
    shares = []
    for figures in zip(*(person_agreement(study.answers, seed=0) for study in studies), strict=True):
        value, low, high = np.array([(found.value, found.low, found.high) for found in figures if found]).T
        shares.append(float(np.mean((low <= value.mean()) & (value.mean() <= high))))
    return shares


def share_kept(accuracy: float, on_checks: float, answers: int, checks: int, people: int) -> float:
    """Under the default accuracy rule."""
    return (
        clean(answers_of(people, accuracy, on_checks, answers, checks), Cleaning()).people["rule"].null_count() / people
    )


def _table(*header: str) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")


def _print_recovery(quick: bool) -> None:
    _table("Simulated crowd", "Raw mean", *METHODS, "Adjusted − paper")
    for name, crowd in CROWDS.items():
        taus = pl.DataFrame([recovery(crowd, 400 if quick else 2000, seed) for seed in range(1 if quick else 10)])
        gain = mean_estimate((taus["Adjusted"] - taus["Paper"]).to_numpy())
        print(f"| {name} | {' | '.join(f'{tau:.3f}' for tau in taus.mean().row(0))} | {gain:+.3f} |")


def _print_retests(quick: bool) -> None:
    for method in ("adjusted",) if quick else ("adjusted", "log", "paper"):
        _table(f"Simulated study, `{method}`", "True reliability", "Reported", "Reported ÷ true standard error")
        for name, crowd in DESIGNS.items():
            found = retest(crowd, Cleaning(method=method), *((200, 2) if quick else (600, 20)))
            print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in found.values())} |")


def _print_coverage(quick: bool) -> None:
    _table("People", "Images", "Answers an image", "Leave-one-out covers", "Including self covers")
    for images, answers, each in ((10, 10, 10), (60, 10, 60), (100, 2, 20), (100, 6, 50), (30, 30, 30)):
        crowd = replace(Crowd(guessers=0), answers=answers, trials_each=each)
        shares = " | ".join(f"{share:.0%}" for share in coverage(crowd, images, 2 if quick else 100))
        print(f"| {images * answers // each} | {images} | {answers} | {shares} |")


def _print_accuracy(quick: bool) -> None:
    _table("Session", "Answers", "Of those, checks", *(f"{name} kept" for name in PEOPLE))
    for name, size in SESSIONS.items():
        shares = " | ".join(f"{share_kept(*rates, *size, 100 if quick else 10_000):.1%}" for rates in PEOPLE.values())
        print(f"| {name} | {size[0]} | {size[1]} | {shares} |")


TABLES = {
    "recovery": _print_recovery,
    "retest": _print_retests,
    "coverage": _print_coverage,
    "accuracy": _print_accuracy,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="also compare on the real logs in DATA/trials")
    parser.add_argument("--only", choices=TABLES)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else TABLES:
        TABLES[name](arguments.quick)
    if arguments.data:
        _table("Split-half τ", *METHODS)
        for log in sorted((arguments.data / "trials").glob("*.csv")):
            halves = [howhard.study.score(log, method).agreement.split_half for method in METHODS.values()]
            print(f"| {log.stem} | {' | '.join(f'{half.tau:.3f}' if half else 'n/a' for half in halves)} |")


if __name__ == "__main__":
    main()
