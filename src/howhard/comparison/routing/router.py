"""Apply a threshold that `route` chose."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from howhard.core.errors import UsageError
from howhard.models.folder import ModelChoice, load_model
from howhard.scoring.api import score

Answer = TypeVar("Answer")


class Router(Generic[Answer]):
    """Scores each image, and hands it unchanged to one of two models. It pickles if they do.

    Args:
        threshold: Images that score above this go to `costly`, and so does one that cannot be scored.
        cheap: Takes an image and returns an answer.
        costly: Likewise.
        model: The model whose scores the threshold was chosen on, such as the folder that `route` learned.

    Example:
        >>> router = howhard.Router(99, cheap=lambda image: "small", costly=lambda image: "large")
        >>> router("photos/coffee.jpg")
        'small'
    """

    def __init__(
        self,
        threshold: float,
        cheap: Callable[[Any], Answer],
        costly: Callable[[Any], Answer],
        *,
        model: ModelChoice = "fast",
    ) -> None:
        if math.isnan(threshold):
            raise UsageError("A router's threshold must be a number.")
        self.threshold, self.cheap, self.costly = threshold, cheap, costly
        self._model = load_model(model)

    def __call__(self, image: Any) -> Answer:
        return self.map([image])[0]

    def map(self, images: Iterable[Any]) -> list[Answer]:
        """Each image's answer, in order. The images are scored together, on all cores."""
        images = list(images)
        pairs = zip(images, self.are_hard(images), strict=True)
        return [(self.costly if is_hard else self.cheap)(image) for image, is_hard in pairs]

    def are_hard(self, images: Iterable[Any]) -> list[bool]:
        """Whether each image would go to the costly model, for callers that batch their own models."""
        images = list(images)
        if math.isinf(self.threshold) or not images:
            return [self.threshold < 0] * len(images)
        scores = score(images, model=self._model).scores
        if len(scores) != len(images):
            raise UsageError("A router takes single images, not folders or archives.")
        return [not value <= self.threshold for value in scores.tolist()]
