"""The paper's bags: a network's last hidden layer on each proposed window, warped to a square."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from howhard.core.errors import ImageError
from howhard.core.progress import Progress
from howhard.core.statistics import Floats, Indices
from howhard.data.images.decoder import Picture
from howhard.data.images.proposals import WORKING_SIDE, working_pixels
from howhard.data.sources.refs import ImageRef
from howhard.localization.boxes import WHOLE_IMAGE, spread_out
from howhard.localization.proposals import SETTINGS, proposals_of
from howhard.localization.reduction import fit_reduction
from howhard.networks.cache import cached_arrays
from howhard.networks.extraction import extractor_on_demand
from howhard.networks.extractor import Extractor, vectors
from howhard.networks.network import Arrays
from howhard.networks.spec import ExtractorSpec

DIMENSIONS = 256

# The best proposals are much alike, so thinning them lets few windows cover more objects.
_MAX_OVERLAP = 0.5
_OBJECTNESS_WEIGHT = 1


@dataclass(frozen=True, eq=False)
class WindowBags:
    """Each array is images × windows. The first window is the whole image, whose copies also fill a short bag."""

    boxes: Floats
    features: Floats
    objectness: Floats
    """As a share of the image's highest. The whole image has none."""

    def starts(self, images: Indices) -> Floats:
        return np.asarray(self.features[images, 0])

    def backgrounds(self, images: Indices) -> Floats:
        return self.features[:0, 0]

    def pick(self, images: Indices, weights: Floats) -> tuple[Floats, Floats]:
        margins = self._margins(images, weights)
        margins /= np.maximum(np.ptp(margins, axis=1, keepdims=True), 1e-12)
        best = (margins + _OBJECTNESS_WEIGHT * self.objectness[images]).argmax(1)
        return self.boxes[images, best], self.features[images, best]

    def hardest(self, images: Indices, weights: Floats) -> Floats:
        return np.asarray(self.features[images, self._margins(images, weights).argmax(1)])

    def candidates(self, image: int, weights: Floats) -> tuple[Floats, Floats]:
        return self.boxes[image], self.objectness[image]

    def _margins(self, images: Indices, weights: Floats) -> Floats:
        return np.array([self.features[at] @ weights for at in images])


def window_bags(
    refs: Sequence[ImageRef], spec: ExtractorSpec, windows: int, device: str, progress: Progress | None
) -> tuple[WindowBags, dict[int, ImageError]]:
    """Bags for the images that can be read, in order, and the failures of the rest by position."""
    extractor = extractor_on_demand(spec, device)

    def compute(picture: Picture) -> Arrays:
        return _windows_of(picture, extractor(), windows)

    def stream(some: Sequence[ImageRef]) -> Iterator[Arrays | ImageError]:
        settings, stage = cache_settings(spec, windows), f"Windows through {spec.name}"
        return cached_arrays(some, settings, compute, min_side=WORKING_SIDE, stage=stage, progress=progress)

    reduce = fit_reduction(
        refs, lambda some: (a if isinstance(a, ImageError) else a["features"] for a in stream(some)), DIMENSIONS, 0
    )
    bags, failures = [], {}
    for at, found in enumerate(stream(refs)):
        if isinstance(found, ImageError):
            failures[at] = found
        else:
            rows = np.arange(windows) * (np.arange(windows) < len(found["boxes"]))
            objectness = np.append(0, found["objectness"] / found["objectness"].max(initial=1e-12))
            bags.append((found["boxes"][rows], reduce(found["features"])[rows], objectness[rows]))
    return WindowBags(*map(np.array, zip(*bags, strict=True))), failures


def cache_settings(spec: ExtractorSpec, windows: int) -> str:
    return f"{windows} windows {_MAX_OVERLAP} {SETTINGS} {spec.cache_key}"


def _windows_of(picture: Picture, extractor: Extractor, count: int) -> Arrays:
    image, side = Image.fromarray(working_pixels(picture.image)), extractor.spec.size
    found = proposals_of(image)
    kept = spread_out(found["boxes"], count - 1, _MAX_OVERLAP)
    boxes = np.vstack([WHOLE_IMAGE, found["boxes"][kept]])
    views = [
        image.resize((side, side), Image.Resampling.BILINEAR, tuple(box)) for box in boxes * np.tile(image.size, 2)
    ]
    features = np.hstack(vectors(extractor.run(np.array(views))))
    return {"boxes": boxes, "objectness": found["scores"][kept], "features": features.astype(np.float16)}
