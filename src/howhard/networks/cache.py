"""Arrays computed from an image, kept on disk by the image's content and the settings."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence

import diskcache
import numpy as np
import safetensors.numpy

from howhard.core.errors import HowhardError, ImageError
from howhard.core.files import cache_folder
from howhard.core.parallel import thread_map
from howhard.core.progress import Progress, track
from howhard.data.images.decoder import DECODER_VERSION, Picture, Pixels, decode
from howhard.data.sources.refs import ImageRef

MAX_CACHE_BYTES = 32 << 30
"""Past this, the oldest entries make way."""


def cached_arrays(
    refs: Sequence[ImageRef],
    settings: str,
    compute: Callable[[Picture], dict[str, np.ndarray]],
    *,
    min_side: int | None,
    stage: str,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterator[dict[str, np.ndarray] | ImageError]:
    """Each image's arrays, or its failure, in order. `settings` must name all that `compute` depends on."""
    folder = cache_folder("features")

    def arrays_for(ref: ImageRef) -> dict[str, np.ndarray] | ImageError:
        try:
            pixels = ref.load()
            key = entry_key(pixels, settings, min_side)
            if (stored := cache.get(key)) is None:
                arrays = compute(decode(pixels, min_side))
                stored = safetensors.numpy.save({name: np.array(a, order="C") for name, a in arrays.items()})
                cache.set(key, stored, retry=True)
            return safetensors.numpy.load(stored)
        except ImageError as error:
            return error

    try:
        with diskcache.Cache(folder, size_limit=MAX_CACHE_BYTES) as cache:
            yield from track(thread_map(arrays_for, refs, workers), stage, len(refs), progress)
    except (sqlite3.Error, OSError) as error:
        raise HowhardError(f"Cannot use the cache in {folder}: {error}. HOWHARD_CACHE moves it.") from error


def entry_key(pixels: Pixels, settings: str, min_side: int | None) -> str:
    digest = hashlib.sha256(f"{DECODER_VERSION} {min_side} {settings} ".encode())
    if not isinstance(pixels, bytes):
        image = decode(pixels, min_side).image
        pixels = str(image.size).encode() + image.tobytes()
    digest.update(pixels)
    return digest.hexdigest()
