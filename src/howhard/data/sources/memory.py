"""Images that the caller already holds."""

import io

import numpy as np
from PIL import Image

from howhard.core.errors import UsageError
from howhard.data.sources.refs import FailedRef, ImageRef, MemoryRef


def is_binary_file(source: object) -> bool:
    return isinstance(source, io.IOBase) and not isinstance(source, io.TextIOBase)


def memory_ref(image: str, source: object, *, is_lent: bool) -> ImageRef:
    """What `is_lent` is copied at once: a camera refills its buffer, and a generator seeks or closes its image."""
    if isinstance(source, Image.Image):
        try:
            return MemoryRef(image, source.copy() if is_lent else source)
        except Exception as error:  # Decoders raise nearly every built-in type on damaged data.
            status = "truncated" if "truncated" in str(error).lower() else "damaged"
            return FailedRef(image, status, f"The image cannot be loaded ({error}).")
    if isinstance(source, bytes | bytearray | memoryview):
        return MemoryRef(image, bytes(source))
    if is_binary_file(source) and hasattr(source, "read"):
        return MemoryRef(image, source.read())
    if hasattr(source, "__array__"):
        return MemoryRef(image, np.asarray(source).copy() if is_lent else np.asarray(source))
    raise UsageError(f"An image must be a path, bytes, a PIL image or an array, not {type(source).__name__}.")
