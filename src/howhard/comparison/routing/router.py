"""Apply a threshold that `route` chose."""

import math
from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import islice
from typing import Any, Generic, TypeVar

from howhard.core.errors import UsageError
from howhard.models.folder import ModelChoice, load_model
from howhard.scoring.api import iter_scores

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
        """Each image's answer, in order. A list's images are scored together, on all cores."""
        return [(self.costly if is_hard else self.cheap)(image) for image, is_hard in self._decided(images)]

    def are_hard(self, images: Iterable[Any]) -> list[bool]:
        """Whether each image would go to the costly model, for callers that batch their own models."""
        return [is_hard for _, is_hard in self._decided(images)]

    def _decided(self, images: Iterable[Any]) -> Iterator[tuple[Any, bool]]:
        # An iterator may reuse or close an image once the next is taken, so its images are dealt with one by one.
        for batch in [list(images)] if isinstance(images, Sized) else ([image] for image in images):
            if math.isinf(self.threshold) or not batch:
                yield from ((image, self.threshold < 0) for image in batch)
                continue
            scores = [row.score for row in islice(iter_scores(batch, model=self._model), len(batch) + 1)]
            if len(scores) != len(batch):
                raise UsageError("A router takes single images, not folders or archives.")
            yield from zip(batch, (score is None or score > self.threshold for score in scores), strict=True)
