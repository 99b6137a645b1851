"""What every runtime provides."""

from typing import Protocol

import numpy as np

from howhard.core.errors import UsageError
from howhard.core.statistics import Floats

Arrays = dict[str, Floats]

CELLS = "cells"
"""The optional height × width × channels array. Its mean is the start of the feature vector."""


class Network(Protocol):
    @property
    def batch(self) -> int:
        """How many views, from any pictures, it likes to run together."""

    def __call__(self, views: np.ndarray) -> Arrays:
        """Takes views × height × width × RGB bytes. Each array has one entry for each view. Threads may share it."""


def check_device(name: str) -> None:
    kind, _, number = name.partition(":")
    if name not in ("auto", "cpu", "cuda") and not (kind == "cuda" and number.isascii() and number.isdigit()):
        raise UsageError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
