"""Recognise an image file by its content, and say what is wrong with one that is not."""

import io
from importlib import import_module
from importlib.util import find_spec
from typing import IO

from PIL import Image, ImageFile

from howhard.core.errors import ImageError, install_hint

# Plugins load on first need, commonest first. Formats that run other programs, such as EPS, are left out.
_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WEBP": "WebP",
    "TIFF": "Tiff",
    "GIF": "Gif",
    "BMP": "Bmp",
    "JPEG2000": "Jpeg2K",
    "PPM": "Ppm",
}
_AVIF_BRANDS = (b"avif", b"avis")
_HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"hevx", b"heim", b"heis", b"mif1", b"msf1")


def open_image(file: IO[bytes]) -> ImageFile.ImageFile:
    """Read the header only. `Image.open` would load every plugin, and refuse a panorama before it gave its size."""
    start = file.read(256)
    file.seek(0)
    if start[4:8] == b"ftyp":
        return _open_heif_container(file, brands=start[8:40])
    for name, plugin in _PLUGINS.items():
        import_module(f"PIL.{plugin}ImagePlugin")
        factory, accepts = Image.OPEN[name]
        if accepts and accepts(start[:16]) is True:
            return factory(file, "")
    raise _not_an_image(start)


def _open_heif_container(file: IO[bytes], brands: bytes) -> ImageFile.ImageFile:
    if any(brand in brands for brand in _AVIF_BRANDS):
        from PIL.AvifImagePlugin import AvifImageFile

        return AvifImageFile(file)
    if not any(brand in brands for brand in _HEIF_BRANDS):
        raise ImageError("not_an_image", "The file holds a video or raw camera data, not a picture.")
    if not find_spec("pillow_heif"):
        raise ImageError("needs_extra", f"HEIC needs the 'heic' extra: {install_hint('heic')}.")
    from pillow_heif import HeifImageFile

    image: ImageFile.ImageFile = HeifImageFile(io.BytesIO(file.read()))
    return image


def _not_an_image(start: bytes) -> ImageError:
    if not start:
        return ImageError("empty", "The file is empty.")
    if b"<html" in start.lower() or b"<!doctype html" in start.lower():
        return ImageError("not_an_image", "The file is an HTML page, not an image; the download may have failed.")
    if start.startswith(b"version https://git-lfs"):
        return ImageError("not_an_image", "The file is a Git LFS pointer; run `git lfs pull`.")
    return ImageError("not_an_image", "The file is not an image in any supported format.")
