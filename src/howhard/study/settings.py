"""What a researcher chooses: how a study runs, and how its trials are cleaned."""

import math
from dataclasses import dataclass

from howhard.core.errors import UsageError, require_choice

METHODS = ("paper", "log")
MAX_TEXT_CHARS = 100_000

PLAIN_CONSENT = """\
You will look at photographs and answer a yes-or-no question about each.

We record your answers, how long they take, the size at which each picture is shown, your screen's refresh \
rate, whether you use keys or touch, and the participant id in your link. We do not record your network \
address.

Taking part is voluntary. You can stop at any time by closing this page."""

PLAIN_INSTRUCTIONS = """\
First you read a question. Take as long as you like, then say that you are ready.

Look at the cross. When the picture appears, answer as quickly as you can without guessing."""


@dataclass(frozen=True, kw_only=True)
class Design:
    """How a study runs. It is stored in the study and fixed from then on."""

    answers: int = 6
    """For each image: half to the question whose answer is yes, and half to the other."""
    trials: int = 200
    """The most that one participant does, not counting practice, checks and the shared set."""
    display_size: int = 500
    """The longer side of every picture, in CSS pixels."""
    min_display_size: int = 240
    """Pictures shrink to fit a small window, down to this. A smaller window cannot go on."""
    fixation_ms: int = 500
    break_every: int = 50
    abandon_minutes: float = 30
    """After this long a silence, a participant's remaining questions go to others."""
    min_accuracy: float = 0.9
    title: str = "Finding things in pictures"
    question: str = "Is there {a} {target} in this image?"
    consent: str = PLAIN_CONSENT
    instructions: str = PLAIN_INSTRUCTIONS
    completion_code: str | None = None
    """One code for everyone, as Prolific expects. Without it, each participant gets their own."""
    completion_url: str | None = None
    """Where participants go at the end. `{participant}` and `{code}` are filled in."""
    seed: int = 0

    def __post_init__(self) -> None:
        _require_range(self, "answers", 2, 10_000)
        _require_range(self, "trials", 1, 5000)
        _require_range(self, "display_size", 100, 4000)
        _require_range(self, "min_display_size", 1, 4000)
        _require_range(self, "fixation_ms", 100, 10_000)
        _require_range(self, "break_every", 1)
        _require_range(self, "abandon_minutes", 1)
        _require_range(self, "min_accuracy", 0, 1)
        if self.answers % 2:
            raise UsageError(f"answers is split between two questions, so it must be even, not {self.answers}.")
        if "{target}" not in self.question:
            raise UsageError("The question must hold {target}, which stands for the class.")
        if self.completion_url and not self.completion_url.startswith(("https://", "http://")):
            raise UsageError("The completion URL must start with https:// or http://.")
        for name in ("title", "question", "consent", "instructions"):
            if not 0 < len(getattr(self, name).strip()) <= MAX_TEXT_CHARS:
                raise UsageError(f"The {name} text must have 1 to {MAX_TEXT_CHARS:,} characters.")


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
            _require_range(self, name, 0)
        _require_range(self, "min_accuracy", 0, 1)
        _require_range(self, "shift", 0, 1000)
        _require_range(self, "wrong_penalty", 0, 1000)
        require_choice("method", self.method, METHODS)


def _require_range(settings: object, name: str, low: float, high: float = math.inf) -> None:
    if not low <= (value := getattr(settings, name)) <= high:
        allowed = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise UsageError(f"{name} must be {allowed}, not {value}.")
