"""Decode an image as a person would see it: upright, sRGB, 8-bit and flattened."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import ExifTags, Image

from howhard.core.errors import ImageError
from howhard.core.files import StrPath
from howhard.core.limits import MAX_PIXELS
from howhard.core.turns import Turn
from howhard.data.images.colour import scale_to_bytes, to_eight_bits, to_srgb
from howhard.data.images.opening import open_image

DECODER_VERSION = 1
"""Models and caches record this. Raise it when the same file would decode to other pixels."""

MAX_SIDE = 500_000
"""Each row costs memory however narrow it is. JPEG itself stops at 65,535."""

Pixels = bytes | Image.Image | np.ndarray
Read = TypeVar("Read")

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
_HUGE_TURN = Turn()
# Loading a PIL image changes it, and a caller may pass the same one twice.
_CALLERS_IMAGE_TURN = Turn()
_LIMIT_TURN = Turn()
_PILLOWS_REFUSALS = (Image.DecompressionBombError, Image.DecompressionBombWarning)
_MAX_HEADER_PIXELS = 10 * MAX_PIXELS


@dataclass(frozen=True)
class Picture:
    stored: Image.Image
    """Upright RGB, in the colours of `profile`. It may be smaller than the file's own `size`."""
    size: tuple[int, int]
    """Upright width and height at full size."""
    notes: tuple[str, ...] = ()
    profile: bytes | None = None
    """Applying it takes longer than decoding, so that is left until it is known at what size."""

    @property
    def image(self) -> Image.Image:
        return to_srgb(self.stored, self.profile)


class Header(NamedTuple):
    size: tuple[int, int]
    """Upright width and height."""
    orientation: int
    """EXIF's, from 1 to 8. From 5 up, the stored width and height are the other way round."""


def decode(source: Pixels, min_side: int | None = None, max_pixels: int = MAX_PIXELS) -> Picture:
    """Decode a file's bytes, a PIL image or an array, or raise `ImageError`.

    With `min_side`, a large image is shrunk cheaply, but neither side below that length.
    """
    return _guarded(lambda: _decode(source, min_side, max_pixels), max_pixels)


def header(path: StrPath) -> Header:
    """What can be known of a file without decoding it."""
    return _guarded(lambda: _header(path), _MAX_HEADER_PIXELS)


def _decode(source: Pixels, min_side: int | None, max_pixels: int) -> Picture:
    notes: list[str] = []
    image = _unloaded(source, notes)
    size = image.size
    _check_size(size, max_pixels)
    if image.format != "MPO" and getattr(image, "is_animated", False):
        notes.append("The file holds several frames; only the first was used.")
    if min_side and isinstance(source, bytes):
        image.draft(None, (min_side, min_side))
    with _HUGE_TURN if image.width * image.height > _HUGE_PIXELS else nullcontext():
        image.load()
        # Pillow turns a TIFF while loading it and drops the tag, so the tag is read afterwards.
        orientation, profile = _orientation(image), image.info.get("icc_profile")
        image = to_eight_bits(image, notes)
        if min_side and (factor := min(image.size) // (2 * min_side)) > 1:
            image = image.reduce(factor)
        profile = profile if isinstance(profile, bytes) else None
        if image.mode != "RGB":
            image, profile = to_srgb(image, profile), None
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    return Picture(image, _turned(size, orientation), tuple(notes), profile)


def _header(path: StrPath) -> Header:
    with open(path, "rb") as file:  # noqa: PTH123
        image = open_image(file)
        # Reading a PNG's EXIF decodes it, unless the chunk came before the pixels.
        orientation = _orientation(image) if image.format != "PNG" or "exif" in image.info else 1
        # Pillow gives a TIFF's size upright already.
        return Header(image.size if image.format == "TIFF" else _turned(image.size, orientation), orientation)


def _guarded(read: Callable[[], Read], max_pixels: int) -> Read:
    """Every failure becomes an `ImageError`, and our limit applies in place of Pillow's."""
    try:
        try:
            return read()
        except _PILLOWS_REFUSALS:
            with _pillows_limit(max_pixels):
                return read()
    except ImageError:
        raise
    except _PILLOWS_REFUSALS as error:
        raise ImageError("too_large", f"The image {_over(max_pixels)}") from error
    except MemoryError as error:
        raise ImageError("too_large", "The image is too large to decode.") from error
    except Exception as error:  # Decoders raise nearly every built-in type on damaged data.
        if "truncated" in str(error).lower():
            raise ImageError("truncated", "The file is truncated: it ends before the image does.") from error
        raise ImageError("damaged", f"The image data is damaged or truncated ({error}).") from error


@contextmanager
def _pillows_limit(pixels: int) -> Iterator[None]:
    """It is below a panorama's size, but it guards the whole process, so it is moved only while one is read."""
    with _LIMIT_TURN:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, pixels
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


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
        raise ImageError("too_large", f"{size[0]:,} × {size[1]:,} {_over(max_pixels)}")
    if max(size) > MAX_SIDE:
        raise ImageError("too_large", f"{size[0]:,} × {size[1]:,} is over the limit of {MAX_SIDE:,} pixels a side.")
    if min(size) < 1:
        raise ImageError("empty", "The image has no pixels.")


def _over(max_pixels: int) -> str:
    return f"is over the limit of {max_pixels:,} pixels; see `max_pixels=`."


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # Broken camera metadata must not cost a good picture.
        if (orientation := int(image.getexif().get(ExifTags.Base.Orientation, 1))) in _TURNS:
            return orientation
    return 1


def _turned(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if 5 <= orientation <= 8 else size
