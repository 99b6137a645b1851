"""What a researcher chooses about how trials become scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from howhard.core.errors import require_choice
from howhard.study.settings import require_range

METHODS = ("adjusted", "paper", "log")
MIN_ANSWERS_TO_DOUBT = 3
"""A question with fewer answers is not listed as one that most people got wrong."""


class _Usual(float):
    """A default that the trials' source may replace, unlike the same number given by a caller."""


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """How trials become scores. The first five defaults are the paper's, and the rest are ours.

    Args:
        max_time: Slower answers are dropped. Times are in seconds. For Label Studio's times the default is 600.
        min_answers: People with fewer answers are dropped.
        few_answers: People with fewer answers than this are dropped if their mean time is over `max_mean_time`.
        max_mean_time: The mean time that is slow. For Label Studio's times the default is 300.
        min_accuracy: Less accurate people are dropped. For a study folder the default is the study's own.
        min_time: Answers that took this long or less are dropped.
        shift: Added to standardised times. It is raised if that is needed to lift the lowest of them to 1.
        wrong_penalty: Standard deviations added to the time of a wrong answer.
        method: `paper` takes the geometric mean of an image's standardised times. `adjusted` first allows for
            whether the target was present, and weighs an image's questions equally. `log` does so with log times.

    Example:
        >>> howhard.study.Cleaning(method="log", min_accuracy=0.7).max_time
        20.0
    """

    max_time: float = _Usual(20)
    min_answers: int = 3
    few_answers: int = 10
    max_mean_time: float = _Usual(10)
    min_accuracy: float = _Usual(0.9)
    min_time: float = 0
    shift: float = 3
    wrong_penalty: float = 1
    method: str = "adjusted"

    def __post_init__(self) -> None:
        for name in ("max_time", "min_answers", "few_answers", "max_mean_time", "min_time"):
            require_range(self, name, 0)
        require_range(self, "min_accuracy", 0, 1)
        require_range(self, "shift", 0, 1000)
        require_range(self, "wrong_penalty", 0, 1000)
        require_choice("method", self.method, METHODS)


def with_defaults(cleaning: Cleaning, defaults: Mapping[str, float]) -> Cleaning:
    """The source's own `defaults`, for the settings that the caller left alone."""
    unset = {name: value for name, value in vars(cleaning).items() if isinstance(value, _Usual)}
    settled: dict[str, Any] = {name: float(defaults.get(name, value)) for name, value in unset.items()}
    return replace(cleaning, **settled)
