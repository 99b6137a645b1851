"""How often does each kind of 95% interval hold the truth? All data is simulated, from a seed.

The truth is the figure of a large population, and each draw is a sample of its rows.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from howhard.comparison.box_pairing import BoxMatches
from howhard.comparison.intervals import estimate, estimate_drop, estimate_lead
from howhard.comparison.marks import BoxMarks, LabelMarks, Marks
from howhard.comparison.routing.mixing import Mixer, RandomRoutings
from howhard.core.statistics import (
    Estimate,
    Floats,
    Indices,
    difference,
    mean_estimate,
    share_estimate,
    tau_estimate,
    tau_gain,
)

_ROWS, _IMAGES = 100_000, 5000


@dataclass(frozen=True)
class Case:
    name: str
    rows: int
    figure: Callable[[Indices], Estimate]
    """Of some rising row numbers."""
    resampled: bool = False

    def coverage(self, sizes: Sequence[int], draws: int) -> list[tuple[float, float]]:
        """For each size: the share of intervals that hold the truth, and their median width."""
        truth, generator, found = self.figure(np.arange(self.rows)).value, np.random.default_rng(1), []
        for size in sizes:
            estimates = [self.figure(np.sort(generator.choice(self.rows, size, replace=False))) for _ in range(draws)]
            low, high = np.array([(each.low, each.high) for each in estimates if each.has_interval]).T
            found.append((float(np.mean((low <= truth) & (truth <= high))), float(np.median(high - low))))
        return found


def cases() -> Iterator[Case]:
    generator = np.random.default_rng(0)
    human, noise, more = generator.normal(size=(3, _ROWS))
    chance = generator.random((2, _ROWS))

    def of(name: str, figure: Callable[..., Estimate], *columns: Floats) -> Case:
        return Case(name, _ROWS, lambda rows: figure(*(column[rows] for column in columns)))

    def accuracy(is_right: Floats) -> Estimate:
        return share_estimate(int(is_right.sum()), len(is_right))

    yield of("τ of 0", tau_estimate, noise, human)
    yield of("τ of 0.5", tau_estimate, human + noise, human)
    yield of("τ of 0.9", tau_estimate, human + 0.16 * noise, human)
    yield of("τ with two-level scores", tau_estimate, human + noise, 1.0 * (human > 0.5))
    yield of("τ gain, unlike models", tau_gain, human + noise, human + 1.5 * more, human)
    yield of("τ gain, like models", tau_gain, human + noise, human + noise + 0.2 * more, human)
    yield of("Mean of normal values", mean_estimate, human)
    yield of("Mean of skewed values (exponential)", mean_estimate, -np.log(chance[0]))
    for level in (0.5, 0.97):
        yield of(f"Accuracy of {level}", accuracy, 1.0 * (chance[0] < level))
    easy, hard = 1.0 * (chance < [[0.95], [0.6]])
    yield of("Drop in accuracy", lambda first, last: difference(accuracy(first), accuracy(last)), easy, hard)
    good, poor = (LabelMarks(pl.DataFrame({"is_right": right > 0})) for right in (easy, hard))
    yield Case(
        "Lead in accuracy", _ROWS, lambda rows: estimate_lead(good.only(rows), poor.only(rows), 0), resampled=True
    )
    yield _routing_case("accuracy", poor, good)
    for classes in (3, 20):
        yield from _detection_cases(classes)
    yield _routing_case("mAP, 20 classes", _detector(20, 0.6, 0), _detector(20, 0.9, 0))


def _routing_case(metric: str, cheap: Marks, costly: Marks) -> Case:
    """The router sees each image's gain through as much noise again."""
    mixer = Mixer.of(cheap, costly)
    gains = mixer.gains()
    scores = gains + np.random.default_rng(0).normal(0, gains.std(), len(gains))
    sent = scores > np.median(scores)

    def figure(rows: Indices) -> Estimate:
        chance = RandomRoutings(len(rows), int(rows.sum())).at(float(sent[rows].mean()))
        return mixer.only(rows).lead(sent[rows], chance, 0)

    return Case(f"Gain from routing, in {metric}", len(gains), figure, resampled=True)


def _detection_cases(classes: int) -> Iterator[Case]:
    good, poor, elsewhere = _detector(classes, 0.9, 0), _detector(classes, 0.6, 0), _detector(classes, 0.6, 1)
    figures: dict[str, Callable[[Indices], Estimate]] = {
        "mAP": lambda rows: estimate(good.only(rows), 0),
        "Lead in mAP": lambda rows: estimate_lead(good.only(rows), poor.only(rows), 0),
        "Drop in mAP": lambda rows: estimate_drop(good.only(rows), elsewhere.only(rows), 0),
    }
    return (Case(f"{name}, {classes} classes", _IMAGES, figure, resampled=True) for name, figure in figures.items())


def _detector(classes: int, recall: float, scenes: int) -> BoxMarks:
    """Classes are unequally common, an image's objects are hard together, and false alarms are the less confident."""
    generator = np.random.default_rng(scenes)
    owners = np.repeat(np.arange(_IMAGES), 1 + generator.poisson(1.5, _IMAGES))
    shares = 1 / np.arange(1, classes + 1)
    numbers = generator.choice(classes, len(owners), p=shares / shares.sum())
    found = generator.random(len(owners)) < recall ** generator.exponential(1, _IMAGES)[owners]
    hits, alarms = int(found.sum()), 2 * _IMAGES
    detections = {
        "at": np.append(owners[found], generator.integers(_IMAGES, size=alarms)),
        "number": np.append(numbers[found], generator.choice(numbers, alarms)),
        "confidence": np.append(generator.beta(4, 2, hits), generator.beta(1.5, 3, alarms)),
    }
    overlap = np.append(generator.uniform(0.5, 1.1, hits), np.zeros(alarms))
    hit = overlap >= np.linspace(0.5, 0.95, 10)[:, None]
    truths = pl.DataFrame({"at": owners, "number": numbers})
    return BoxMarks(BoxMatches(truths, pl.DataFrame(detections), hit, np.zeros_like(hit)), _IMAGES, classes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=(10, 30, 100))
    parser.add_argument("--draws", type=int, default=400, help="For each size. Resampled figures get a fifth as many.")
    parser.add_argument("--widths", action="store_true", help="Give each interval's median width too.")
    arguments = parser.parse_args()
    print(f"| Figure | {' | '.join(f'{size} rows' for size in arguments.sizes)} |")
    print("|---" * (1 + len(arguments.sizes)) + "|")
    for case in cases():
        found = case.coverage(arguments.sizes, max(1, arguments.draws // (5 if case.resampled else 1)))
        cells = (f"{share:.0%}" + f" ({width:.2f})" * arguments.widths for share, width in found)
        print(f"| {case.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
