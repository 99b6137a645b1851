"""Decode an image as a person would see it: upright, sRGB, 8-bit and flattened."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image

from howhard.core.errors import ImageError
from howhard.core.files import StrPath
from howhard.core.limits import MAX_PIXELS
from howhard.data.images.colour import scale_to_bytes, to_eight_bits, to_srgb
from howhard.data.images.opening import open_image

DECODER_VERSION = 1
"""Models and caches record this. Raise it when the same file would decode to other pixels."""

Pixels = bytes | Image.Image | np.ndarray

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Huge images take turns, so that peak memory does not grow with the number of workers.
_HUGE_PIXELS = 30_000_000
_HUGE_TURN = threading.Lock()
# Loading a PIL image changes it, and a caller may pass the same one twice.
_CALLERS_IMAGE_TURN = threading.Lock()


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    """RGB. It may be smaller than the file's own `size`."""
    size: tuple[int, int]
    """Upright width and height at full size."""
    notes: tuple[str, ...] = ()


def decode(source: Pixels, min_side: int | None = None, max_pixels: int = MAX_PIXELS) -> Picture:
    """Decode a file's bytes, a PIL image or an array, or raise `ImageError`.

    With `min_side`, a large image is shrunk cheaply, but neither side below that length.
    """
    notes: list[str] = []
    with _failures_explained():
        image = _unloaded(source, notes)
        size = image.size
        _check_size(size, max_pixels)
        if image.format != "MPO" and getattr(image, "is_animated", False):
            notes.append("The file holds several frames; only the first was used.")
        if min_side and isinstance(source, bytes):
            image.draft(None, (min_side, min_side))
        with _HUGE_TURN if image.width * image.height > _HUGE_PIXELS else nullcontext():
            _load(image)
            # Pillow turns a TIFF while loading it and drops the tag, so the tag is read afterwards.
            orientation, profile = _orientation(image), image.info.get("icc_profile")
            image = to_eight_bits(image, notes)
            if min_side and (factor := min(image.size) // (2 * min_side)) > 1:
                image = image.reduce(factor)
            image = to_srgb(image, profile if isinstance(profile, bytes) else None)
        if orientation in _TURNS:
            image = image.transpose(_TURNS[orientation])
    return Picture(image, _turned(size, orientation), tuple(notes))


def upright_size(path: StrPath) -> tuple[int, int]:
    """Width and height from the header alone."""
    with _failures_explained(), open(path, "rb") as file:  # noqa: PTH123
        image = open_image(file)
        # Reading a PNG's EXIF decodes it, unless the chunk came before the pixels.
        has_tag = image.format != "TIFF" and (image.format != "PNG" or "exif" in image.info)
        return _turned(image.size, _orientation(image) if has_tag else 1)


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except ImageError:
        raise
    except (MemoryError, Image.DecompressionBombError) as error:
        raise ImageError("too_large", "The image is too large to decode.") from error
    except Exception as error:  # Decoders raise nearly every built-in type on damaged data.
        if "truncated" in str(error).lower():
            raise ImageError("truncated", "The file is truncated: it ends before the image does.") from error
        raise ImageError("damaged", f"The image data is damaged or truncated ({error}).") from error


def _unloaded(source: Pixels, notes: list[str]) -> Image.Image:
    if isinstance(source, bytes):
        return open_image(io.BytesIO(source))
    if isinstance(source, np.ndarray):
        return _from_array(source, notes)
    with _CALLERS_IMAGE_TURN:
        source.load()
        return source.copy()


def _from_array(array: np.ndarray, notes: list[str]) -> Image.Image:
    channels = (1, 3, 4)
    if array.ndim == 3 and array.shape[2] not in channels and array.shape[0] in channels:
        array = array.transpose(1, 2, 0)
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in channels)
    if not is_picture or array.size == 0 or array.dtype.kind not in "biuf":
        shape = f"{array.dtype} of shape {array.shape}"
        raise ImageError("not_an_image", f"An array must be height × width, with 1, 3 or 4 channels, not {shape}.")
    if array.dtype.kind == "b":
        array = array.astype(np.float32)
    holds_bytes = array.dtype.kind in "iu" and array.dtype != np.uint16 and 0 <= array.min() <= array.max() <= 255
    array = array.astype(np.uint8, copy=False) if holds_bytes else scale_to_bytes(array, notes)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _check_size(size: tuple[int, int], max_pixels: int) -> None:
    if size[0] * size[1] > max_pixels:
        raise ImageError(
            "too_large",
            f"{size[0]:,} × {size[1]:,} is over the limit of {max_pixels:,} pixels; see --max-pixels.",
        )
    if min(size) < 1:
        raise ImageError("empty", "The image has no pixels.")


def _load(image: Image.Image) -> None:
    if stored_size := getattr(image, "_tile_size", None):
        # The TIFF plugin applies Pillow's process-wide limit unless its buffer already exists.
        image.im = Image.new(image.mode, stored_size, None).im
    image.load()


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # Broken camera metadata must not cost a good picture.
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def _turned(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if 5 <= orientation <= 8 else size
