"""What a researcher chooses about how trials become scores."""

from dataclasses import dataclass

from howhard.core.errors import require_choice
from howhard.study.settings import require_range

METHODS = ("paper", "log")


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """How trials become scores. The first five defaults are the paper's, and the rest are ours."""

    max_time: float = 20
    """Slower answers are dropped. Times are in seconds."""
    min_answers: int = 3
    few_answers: int = 10
    """People with fewer answers than this are dropped if their mean time is over `max_mean_time`."""
    max_mean_time: float = 10
    min_accuracy: float = 0.9
    """On a person's check questions, or on all their answers if they had no checks."""
    min_time: float = 0
    """Answers that took this long or less are dropped."""
    shift: float = 3
    """Added to standardised times. It is raised if that is needed to lift the lowest of them to 1."""
    wrong_penalty: float = 1
    """Standard deviations added to the time of a wrong answer."""
    method: str = "paper"
    """`paper`: the geometric mean of standardised times. `log`: the mean of standardised log times."""

    def __post_init__(self) -> None:
        for name in ("max_time", "min_answers", "few_answers", "max_mean_time", "min_time"):
            require_range(self, name, 0)
        require_range(self, "min_accuracy", 0, 1)
        require_range(self, "shift", 0, 1000)
        require_range(self, "wrong_penalty", 0, 1000)
        require_choice("method", self.method, METHODS)
