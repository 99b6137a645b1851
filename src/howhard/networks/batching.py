"""Batches of one fixed size. A library picks its arithmetic by a batch's shape, so no result depends on its company."""

from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from howhard.core.turns import Turn
from howhard.networks.network import Arrays

Run = Callable[[np.ndarray], Arrays]


def in_batches(run: Run, views: np.ndarray, size: int) -> Arrays:
    """The last batch is filled up with copies of the last view."""
    if len(views) == size:
        return run(views)
    parts = [run(views.take(range(at, at + size), 0, mode="clip")) for at in range(0, len(views), size)]
    return {name: np.concatenate([part[name] for part in parts])[: len(views)] for name in parts[0]}


class Batcher:
    """Whichever thread gets the device's turn also runs the views that others brought while it waited."""

    def __init__(self, run: Run, size: int, turn: Turn) -> None:
        self._run, self._size, self._turn = run, size, turn
        self._waiting: dict[Future[Arrays], np.ndarray] = {}

    def __call__(self, views: np.ndarray) -> Arrays:
        own: Future[Arrays] = Future()
        self._waiting[own] = views
        with self._turn:
            if not own.done():
                self._serve(own, views)
        return own.result()

    def _serve(self, own: Future[Arrays], views: np.ndarray) -> None:
        alike = [job for job, other in self._waiting.copy().items() if other.shape == views.shape and job is not own]
        jobs = [own, *alike][: max(1, self._size // len(views))]
        # If this fails, the others are still waiting, and each meets the failure in its own turn.
        try:
            arrays = in_batches(self._run, np.concatenate([self._waiting[job] for job in jobs]), self._size)
        finally:
            del self._waiting[own]
        for at, job in enumerate(jobs):
            self._waiting.pop(job, None)
            job.set_result({name: array[at * len(views) : (at + 1) * len(views)] for name, array in arrays.items()})
