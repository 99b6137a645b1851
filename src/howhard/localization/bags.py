"""Each image as a bag of proposed windows over one grid of backbone features."""

from collections.abc import Iterator, Sequence
from importlib import import_module

import numpy as np
from sklearn.decomposition import PCA

from howhard.core.errors import HowhardError, ImageError, require_extra
from howhard.core.progress import Progress
from howhard.core.statistics import Floats
from howhard.data.images.decoder import Picture
from howhard.data.images.proposals import WORKING_SIDE, propose
from howhard.data.sources.refs import ImageRef
from howhard.localization.windows import MAX_PROPOSALS, Bags, unit_length
from howhard.networks.cache import cached_arrays
from howhard.networks.extraction import iter_arrays
from howhard.networks.network import CELLS, Arrays
from howhard.networks.spec import ExtractorSpec

DIMENSIONS = 128
MAX_CELL_BYTES = 16 << 30

_BASIS_IMAGES, _BASIS_CELLS = 400, 25_000
# In a small set the largest axes are the classes themselves, so whitening grows with the number of images.
_FULL_WHITENING, _IMAGES_FOR_HALF = 0.8, 150
# Every cell carries the gist of its whole image, which would let a class be learned from its usual scene.
_GIST_REMOVED = 0.9


def make_bags(
    refs: Sequence[ImageRef], spec: ExtractorSpec, device: str, progress: Progress | None
) -> tuple[Bags, dict[int, ImageError]]:
    """Bags for the images that can be read, in order, and the failures of the rest by position."""
    require_extra("train", "localize", "cv2")
    import_module("cv2")  # Before the workers start: two threads cannot safely import it at once.
    grid, centre, basis = _fit_basis(refs, spec, device, progress)
    if (size := len(refs) * grid[0] * grid[1] * basis.shape[1] * 4) > MAX_CELL_BYTES:
        raise HowhardError(
            f"The features of {len(refs):,} images would take {size / 2**30:.0f} GiB, over the limit of "
            f"{MAX_CELL_BYTES >> 30}. Use fewer images, or a smaller --size."
        )
    cells = np.empty((len(refs), *grid, basis.shape[1]), np.float32)
    failures: dict[int, ImageError] = {}
    for at, found in enumerate(_iter_cells(refs, spec, device, progress)):
        if isinstance(found, ImageError):
            failures[at] = found
        else:
            reduced = unit_length((found.reshape(-1, len(centre)) - centre) @ basis)
            cells[at - len(failures)] = (reduced - _GIST_REMOVED * reduced.mean(0)).reshape(*grid, -1)
    readable = [ref for at, ref in enumerate(refs) if at not in failures]
    return Bags.of(cells[: len(readable)], _iter_proposals(readable, progress)), failures


def _iter_cells(
    refs: Sequence[ImageRef], spec: ExtractorSpec, device: str, progress: Progress | None
) -> Iterator[Floats | ImageError]:
    for arrays in iter_arrays(refs, spec, device=device, progress=progress):
        if isinstance(arrays, ImageError):
            yield arrays
        elif CELLS not in arrays:
            raise HowhardError(f"{spec.name} gives no grid of features. Use a timm or transformers backbone.")
        elif not np.isfinite(cells := arrays[CELLS].astype(np.float32)).all():
            raise HowhardError(f"{spec.name} gave features that are not finite numbers.")
        else:
            yield unit_length(cells)


def _fit_basis(
    refs: Sequence[ImageRef], spec: ExtractorSpec, device: str, progress: Progress | None
) -> tuple[tuple[int, int], Floats, Floats]:
    """The grid's shape, and the centre and partly whitened principal axes of a sample of cells."""
    generator = np.random.default_rng(0)
    chosen = [refs[at] for at in generator.permutation(len(refs))[:_BASIS_IMAGES]]
    samples, grid, failure = [], (0, 0), ""
    for ref, found in zip(chosen, _iter_cells(chosen, spec, device, progress), strict=True):
        if isinstance(found, ImageError):
            failure = f"{ref.id}: {found}"
        else:
            grid, cells = (found.shape[0], found.shape[1]), found.reshape(-1, found.shape[2])
            samples.append(cells[generator.permutation(len(cells))[: _BASIS_CELLS // len(chosen)]])
    if not samples:
        raise HowhardError(f"None of the {len(chosen):,} images that were tried can be read. {failure}")
    if min(grid) < 2:
        raise HowhardError(f"{spec.name} sees a {spec.size} px picture as one cell. Use a larger --size.")
    sample = np.concatenate(samples)
    with np.errstate(invalid="ignore"):  # Blank images have no variance to share out.
        axes = PCA(min(DIMENSIONS, *sample.shape), svd_solver="covariance_eigh").fit(sample)
    whitening = _FULL_WHITENING * len(refs) / (len(refs) + _IMAGES_FOR_HALF)
    scale = np.maximum(axes.explained_variance_, 1e-6) ** (-whitening / 2)
    return grid, axes.mean_, (axes.components_.T * scale).astype(np.float32)


def _iter_proposals(refs: Sequence[ImageRef], progress: Progress | None) -> Iterator[tuple[Floats, Floats]]:
    settings, stage = f"EdgeBoxes {MAX_PROPOSALS}", "Object proposals"
    outcomes = cached_arrays(refs, settings, _propose, min_side=WORKING_SIDE, stage=stage, progress=progress)
    for ref, arrays in zip(refs, outcomes, strict=True):
        if isinstance(arrays, ImageError):
            raise HowhardError(f"{ref.id} could be read a moment ago, and now cannot: {arrays}")
        yield arrays["boxes"], arrays["scores"]


def _propose(picture: Picture) -> Arrays:
    boxes, scores = propose(picture.image, MAX_PROPOSALS)
    return {"boxes": boxes.astype(np.float32), "scores": scores.astype(np.float32)}
