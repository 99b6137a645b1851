"""Many images to one matrix of features."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from howhard.core.errors import HowhardError, ImageError
from howhard.core.parallel import usable_cores
from howhard.core.progress import Progress
from howhard.core.statistics import Floats, Indices
from howhard.data.images.decoder import Picture
from howhard.data.sources.refs import ImageRef
from howhard.networks.cache import cached_arrays
from howhard.networks.extractor import Extractor, vectors
from howhard.networks.naming import backbone_spec
from howhard.networks.network import CELLS, Arrays, check_device
from howhard.networks.spec import ExtractorSpec

_THREADS_TO_FILL_A_GPU = 32


@dataclass(frozen=True)
class Features:
    matrix: Floats
    """One row for each image; zeros where it failed."""
    blocks: tuple[int, ...]
    """The widths of the vectors that make up a row."""
    failures: dict[int, ImageError]

    @property
    def usable(self) -> Indices:
        return np.setdiff1d(np.arange(len(self.matrix)), list(self.failures))


def extract_features(
    refs: Sequence[ImageRef],
    backbones: Sequence[ExtractorSpec | str],
    *,
    device: str = "auto",
    progress: Progress | None = None,
) -> Features:
    """Run each backbone over the images, or take its features from the cache."""
    specs = [backbone_spec(name) if isinstance(name, str) else name for name in backbones]
    matrices: list[Floats] = []
    blocks: list[int] = []
    failures: dict[int, ImageError] = {}
    for spec in specs:
        matrix = None
        for row, arrays in enumerate(iter_arrays(refs, spec, device=device, progress=progress)):
            if isinstance(arrays, ImageError):
                failures[row] = arrays
                continue
            parts = vectors(arrays)
            if matrix is None:
                blocks += map(len, parts)
                matrix = np.zeros((len(refs), sum(map(len, parts))), np.float32)
            matrix[row] = np.concatenate(parts)
        if matrix is None:
            example = f" {refs[0].id}: {failures[0]}" if refs else ""
            raise HowhardError(f"None of the {len(refs):,} images can be read.{example}")
        if not np.isfinite(matrix).all():
            raise HowhardError(f"{spec.source} gave features that are not finite numbers.")
        matrices.append(matrix)
    return Features(np.hstack(matrices) if len(matrices) > 1 else matrices[0], tuple(blocks), failures)


def extractor_on_demand(spec: ExtractorSpec, device: str) -> Callable[[], Extractor]:
    """The network loads once, when a thread first asks, so a run that is wholly cached never waits for it."""
    load, loading = cache(lambda: Extractor(spec, device)), threading.Lock()

    def extractor() -> Extractor:
        with loading:
            return load()

    return extractor


def iter_arrays(
    refs: Sequence[ImageRef], spec: ExtractorSpec, *, device: str = "auto", progress: Progress | None = None
) -> Iterator[Arrays | ImageError]:
    """Each image's cached arrays. They include `cells`, in half precision, only with that pooling."""
    check_device(device)
    extractor = extractor_on_demand(spec, device)

    def compute(picture: Picture) -> Arrays:
        arrays = extractor()(picture)
        cells = arrays.pop(CELLS, None)
        if spec.pooling == "cells" and cells is not None:
            arrays[CELLS] = cells.astype(np.float16)
        return arrays

    stage = f"Features from {spec.name}"
    # Only the network knows whether `auto` found a GPU, and spare threads cost little.
    workers = None if spec.kind == "onnx" or device == "cpu" else max(usable_cores(), _THREADS_TO_FILL_A_GPU)
    return cached_arrays(
        refs, spec.cache_key, compute, min_side=spec.min_side, stage=stage, workers=workers, progress=progress
    )
