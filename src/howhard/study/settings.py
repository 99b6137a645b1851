"""What a researcher chooses about how a study runs."""

import math
from dataclasses import dataclass

from howhard.core.errors import UsageError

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
        require_range(self, "answers", 2, 10_000)
        require_range(self, "trials", 1, 5000)
        require_range(self, "display_size", 100, 4000)
        require_range(self, "min_display_size", 1, 4000)
        require_range(self, "fixation_ms", 100, 10_000)
        require_range(self, "break_every", 1)
        require_range(self, "abandon_minutes", 1)
        require_range(self, "min_accuracy", 0, 1)
        if self.answers % 2:
            raise UsageError(f"answers is split between two questions, so it must be even, not {self.answers}.")
        if "{target}" not in self.question:
            raise UsageError("The question must hold {target}, which stands for the class.")
        if self.completion_url and not self.completion_url.startswith(("https://", "http://")):
            raise UsageError("The completion URL must start with https:// or http://.")
        for name in ("title", "question", "consent", "instructions"):
            if not 0 < len(getattr(self, name).strip()) <= MAX_TEXT_CHARS:
                raise UsageError(f"The {name} text must have 1 to {MAX_TEXT_CHARS:,} characters.")


def require_range(settings: object, name: str, low: float, high: float = math.inf) -> None:
    if not low <= (value := getattr(settings, name)) <= high:
        allowed = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise UsageError(f"{name} must be {allowed}, not {value}.")
