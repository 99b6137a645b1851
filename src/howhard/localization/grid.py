"""Each image as one grid of backbone features."""

from collections.abc import Iterator, Sequence

import numpy as np

from howhard.core.errors import HowhardError, ImageError
from howhard.core.progress import Progress
from howhard.core.statistics import Floats
from howhard.data.sources.refs import ImageRef
from howhard.localization.pooled import GridBags
from howhard.localization.proposals import iter_proposals
from howhard.localization.reduction import fit_reduction
from howhard.networks.extraction import iter_arrays
from howhard.networks.network import CELLS
from howhard.networks.spec import ExtractorSpec

DIMENSIONS = 128

# In a small set the largest axes are the classes themselves, so whitening grows with the number of images.
_FULL_WHITENING, _IMAGES_FOR_HALF = 0.8, 150
# Every cell carries the gist of its whole image, which would let a class be learned from its usual scene.
_GIST_REMOVED = 0.9


def grid_bags(
    refs: Sequence[ImageRef], spec: ExtractorSpec, device: str, progress: Progress | None
) -> tuple[GridBags, dict[int, ImageError]]:
    """Bags for the images that can be read, in order, and the failures of the rest by position."""

    def stream(some: Sequence[ImageRef]) -> Iterator[Floats | ImageError]:
        for arrays in iter_arrays(some, spec, device=device, progress=progress):
            if isinstance(arrays, ImageError):
                yield arrays
            elif CELLS not in arrays:
                raise HowhardError(f"{spec.name} gives no grid of features. Use a timm or transformers backbone.")
            elif min(arrays[CELLS].shape[:2]) < 2:
                raise HowhardError(f"{spec.name} sees a {spec.size} px picture as one cell. Use a larger `size=`.")
            else:
                yield arrays[CELLS]

    reduce = fit_reduction(refs, stream, DIMENSIONS, _FULL_WHITENING * len(refs) / (len(refs) + _IMAGES_FOR_HALF))
    cells, failures = np.empty(0, np.float32), dict[int, ImageError]()
    for at, found in enumerate(stream(refs)):
        if isinstance(found, ImageError):
            failures[at] = found
            continue
        reduced = reduce(found)
        if not len(cells):
            cells = np.empty((len(refs), *reduced.shape), np.float32)
        cells[at - len(failures)] = reduced - _GIST_REMOVED * reduced.mean((0, 1))
    readable = [ref for at, ref in enumerate(refs) if at not in failures]
    return GridBags.of(cells[: len(readable)], iter_proposals(readable, progress)), failures
