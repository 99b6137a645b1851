"""A network's vectors, cut to their principal components as they stream past, so that a large set fits in memory."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from howhard.core.errors import HowhardError, ImageError
from howhard.core.regression import unit_rows
from howhard.core.statistics import Floats
from howhard.data.sources.refs import ImageRef
from howhard.training.labelled import principal_components

MAX_FEATURE_BYTES = 16 << 30

_BASIS_IMAGES, _BASIS_VECTORS = 400, 25_000

Stream = Callable[[Sequence[ImageRef]], Iterator[Floats | ImageError]]
"""For each image, its vectors along the last axis, or its failure."""


def fit_reduction(
    refs: Sequence[ImageRef], stream: Stream, dimensions: int, whitening: float
) -> Callable[[Floats], Floats]:
    """From a sample of the images. `whitening` is 0 for none and 1 for all."""
    generator = np.random.default_rng(0)
    chosen = [refs[at] for at in generator.permutation(len(refs))[:_BASIS_IMAGES]]
    samples, failure, most = [], "", 0
    for ref, found in zip(chosen, stream(chosen), strict=True):
        if isinstance(found, ImageError):
            failure = f"{ref.id}: {found}"
        else:
            vectors = found.reshape(-1, found.shape[-1])
            samples.append(_checked(vectors[generator.permutation(len(vectors))[: _BASIS_VECTORS // len(chosen)]]))
            most = max(most, len(vectors))
    if not samples:
        raise HowhardError(f"None of the {len(chosen):,} images that were tried can be read. {failure}")
    centre, axes, variances = principal_components(np.concatenate(samples), dimensions)
    if (size := len(refs) * most * axes.shape[1] * 4) > MAX_FEATURE_BYTES:
        raise HowhardError(
            f"The features of {len(refs):,} images would take {size / 2**30:.0f} GiB, over the limit of "
            f"{MAX_FEATURE_BYTES >> 30}. Use fewer images, or lower `size=` (with the preset, `windows=`)."
        )
    basis = (axes * np.maximum(variances, 1e-6) ** (-whitening / 2)).astype(np.float32)

    def reduce(vectors: Floats) -> Floats:
        flat = _checked(vectors).reshape(-1, len(centre))
        return unit_rows((flat - centre) @ basis).reshape(*vectors.shape[:-1], -1)

    return reduce


def _checked(vectors: Floats) -> Floats:
    if not np.isfinite(exact := vectors.astype(np.float32)).all():
        raise HowhardError("The backbone gave features that are not finite numbers.")
    return unit_rows(exact)
