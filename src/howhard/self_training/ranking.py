"""How well margins rank a class's images above the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from howhard.core.results import Result
from howhard.core.statistics import Estimate, Floats, Indices, bootstrap, mean_estimate
from howhard.self_training.heuristics import BASELINE, margins
from howhard.self_training.pools import Sets
from howhard.training.labelled import Flags


@dataclass(frozen=True)
class HeuristicMap(Result):
    """One heuristic's mean average precision on the test images, in percent."""

    by_round: tuple[float, ...]
    """From round 0, which has added nothing. The mean over the repeats."""
    final: Estimate
    """After the last round. Intervals are over the repeats, or for a single run over the test images."""
    gain: Estimate | None
    """Over the baseline, paired. None for the baseline itself."""


def average_precision(has_class: Flags, values: Floats) -> float:
    """Equal to scikit-learn's, whose checks of its inputs would cost more than all the training."""
    everything, positives = np.sort(values), np.sort(values[has_class])
    retrieved = len(everything) - np.searchsorted(everything, positives)
    relevant = len(positives) - np.searchsorted(positives, positives)
    return float(np.mean(relevant / retrieved))


def mean_average_precision(labels: Flags, values: Floats) -> float:
    """In percent, over the classes that some image has. Both arrays are images × classes."""
    pairs = zip(labels.T, values.T, strict=True)
    precisions = [average_precision(has_class, column) for has_class, column in pairs if has_class.any()]
    return 100 * float(np.mean(precisions)) if precisions else np.nan


def measure_heuristic(sets: Sets, name: str, models: Sequence[Floats]) -> HeuristicMap:
    """Each repeat's models are rounds × classes × coefficients. Round 0 is the baseline."""
    features, labels = sets.features[sets.test], sets.test_labels
    curves = np.array([[mean_average_precision(labels, margins(features, m)) for m in run] for run in models])
    by_round = tuple(curves.mean(0).tolist())
    if len(models) > 1:
        gain = None if name == BASELINE else mean_estimate(curves[:, -1] - curves[:, 0])
        return HeuristicMap(by_round, mean_estimate(curves[:, -1]), gain)
    first, last = margins(features, models[0][0]), margins(features, models[0][-1])

    def on(rows: Indices, values: Floats) -> float:
        return mean_average_precision(labels[rows], values[rows])

    gain = None if name == BASELINE else bootstrap(lambda rows: on(rows, last) - on(rows, first), len(labels))
    return HeuristicMap(by_round, bootstrap(lambda rows: on(rows, last), len(labels), bounds=(0, 100)), gain)
