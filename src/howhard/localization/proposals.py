"""The windows that may hold an object."""

from collections.abc import Iterator, Sequence
from importlib import import_module

import numpy as np
from PIL import Image

from howhard.core.errors import HowhardError, ImageError, require_extra
from howhard.core.progress import Progress
from howhard.core.statistics import Floats
from howhard.data.images.proposals import WORKING_SIDE, propose
from howhard.data.sources.refs import ImageRef
from howhard.networks.cache import cached_arrays
from howhard.networks.network import Arrays

MAX_PROPOSALS = 500

# Three times as quick as OpenCV's own search. No box that is given out needs finer windows.
_SEARCH = {"alpha": 0.55, "minBoxArea": 2000}
SETTINGS = f"EdgeBoxes {MAX_PROPOSALS} {_SEARCH}"


def load_opencv() -> None:
    """Call before the workers start: two threads cannot safely import it at once."""
    require_extra("train", "localize", "cv2", "sklearn")
    import_module("cv2")


def proposals_of(image: Image.Image) -> Arrays:
    boxes, scores = propose(image, MAX_PROPOSALS, **_SEARCH)
    return {"boxes": boxes.astype(np.float32), "scores": scores.astype(np.float32)}


def iter_proposals(refs: Sequence[ImageRef], progress: Progress | None) -> Iterator[tuple[Floats, Floats]]:
    """Each image's boxes and their objectness, best first."""
    outcomes = cached_arrays(
        refs,
        SETTINGS,
        lambda picture: proposals_of(picture.image),
        min_side=WORKING_SIDE,
        stage="Object proposals",
        progress=progress,
    )
    for ref, arrays in zip(refs, outcomes, strict=True):
        if isinstance(arrays, ImageError):
            raise HowhardError(f"{ref.id} could be read a moment ago, and now cannot: {arrays}")
        yield arrays["boxes"], arrays["scores"]
