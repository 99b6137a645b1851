"""What a researcher chooses about how a study runs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from howhard.core.errors import UsageError
from howhard.study.texts import ENGLISH, MAIN_TEXTS, require_texts


@dataclass(frozen=True, kw_only=True)
class Design:
    """How a study runs. It is stored in the study and fixed from then on.

    Example:
        >>> design = howhard.study.Design(answers=10, texts={"yes": "Oui", "no": "Non"})
        >>> design.words["yes"], design.words["ready"]
        ('Oui', 'Ready')
    """

    answers: int = 6
    """Half of this for each question, so all of it for an image's yes and no. An only question gets all."""
    targets: int | None = None
    """The most yes questions, and no questions, for an image. By default 1 from a dataset, and all that a table has."""
    trials: int = 200
    """The most that one participant does, not counting practice, checks and the shared set."""
    display_size: int = 500
    """The longer side of every picture, in CSS pixels."""
    min_display_size: int = 240
    """Pictures shrink to fit a small window, down to this. A smaller window cannot go on."""
    fixation_ms: int = 500
    """The least time for which the cross shows."""
    break_every: int = 50
    """Trials between breaks."""
    abandon_minutes: float = 30
    """After this long a silence, a participant's remaining questions go to others."""
    min_accuracy: float = 0.9
    """A less accurate person's questions go to others."""
    title: str = ENGLISH["title"]
    """The heading that participants see."""
    question: str = ENGLISH["question"]
    """`{target}` becomes the class, and `{a}` becomes a or an."""
    consent: str = ENGLISH["consent"]
    """The consent form, as plain text."""
    instructions: str = ENGLISH["instructions"]
    """Shown after consent, as plain text."""
    texts: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Your own words for any of those that `howhard study texts` lists."""
    class_names: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What participants read for each class. Exports keep the class's own name."""
    completion_code: str | None = None
    """One code for everyone, as Prolific expects. Without it, each participant gets their own."""
    completion_url: str | None = None
    """Where participants go at the end. `{participant}` and `{code}` are filled in, as in the other addresses."""
    decline_code: str | None = None
    """The code for someone who does not consent."""
    decline_url: str | None = None
    """Where they go."""
    full_code: str | None = None
    """The code for someone who finds the study full."""
    full_url: str | None = None
    """Where they go."""
    seed: int = 0
    """Fixes the questions, and the order for the first, second and each later person to arrive."""

    def __post_init__(self) -> None:
        require_range(self, "answers", 2, 10_000)
        require_range(self, "trials", 1, 5000)
        require_range(self, "display_size", 100, 4000)
        require_range(self, "min_display_size", 1, 4000)
        require_range(self, "fixation_ms", 100, 10_000)
        require_range(self, "break_every", 1)
        require_range(self, "abandon_minutes", 1)
        require_range(self, "min_accuracy", 0, 1)
        if self.targets is not None:
            require_range(self, "targets", 1)
        if self.answers % 2:
            raise UsageError(f"`answers=` is split between two questions, so it must be even, not {self.answers}.")
        for name in ("completion_url", "decline_url", "full_url"):
            if (url := getattr(self, name)) and not url.startswith(("https://", "http://")):
                raise UsageError(f"`{name}=` must start with https:// or http://.")
        require_texts(self.words, self.class_names)

    @property
    def words(self) -> dict[str, str]:
        """Every text that participants see. A text's own setting, such as `title`, comes before `texts`."""
        own = {name: text for name in MAIN_TEXTS if (text := getattr(self, name)) != ENGLISH[name]}
        return {**ENGLISH, **self.texts, **own}


def require_range(settings: object, name: str, low: float, high: float = math.inf) -> None:
    if not low <= (value := getattr(settings, name)) <= high:
        allowed = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise UsageError(f"`{name}=` must be {allowed}, not {value}.")
