"""What is added to a head's output for a spoiled picture that its network takes for an easy one."""

from dataclasses import dataclass

import numpy as np

from howhard.core.statistics import Floats


@dataclass(frozen=True, eq=False)
class Rise:
    """A network of one hidden layer on the last features. It gives exactly zero for nearly every photograph."""

    hidden: Floats
    hidden_bias: Floats
    weights: Floats
    bias: Floats
    """One for each of its results, which are added."""

    def of(self, features: Floats) -> Floats:
        found = np.maximum(features[:, -len(self.hidden) :] @ self.hidden + self.hidden_bias, 0)
        return np.asarray(np.maximum(found @ self.weights.reshape(-1, len(self.bias)) + self.bias, 0).sum(1))
