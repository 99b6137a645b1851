"""Any pixel format to what a person would see: 8-bit sRGB on white."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# Deep grey that spans less of its range than this would look blank, so it is stretched.
_NARROW_RANGE = 1 / 8


def to_eight_bits(image: Image.Image, notes: list[str]) -> Image.Image:
    """One of the modes L, RGB, CMYK and LAB, with any transparency flattened."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _scale_deep_grey(image, notes)
    if image.has_transparency_data:
        mode = "L" if image.mode in {"1", "L", "LA"} else "RGB"
        layer = image if image.mode == f"{mode}A" else image.convert(f"{mode}A")
        flat = Image.new(mode, image.size, "white")
        flat.paste(layer, mask=layer)
        return flat
    if image.mode in {"L", "RGB", "CMYK", "LAB"}:
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def scale_to_bytes(values: np.ndarray, notes: list[str]) -> np.ndarray:
    """Deep integer or float samples as 8-bit ones."""
    samples = values.astype(np.float32)
    finite = np.isfinite(samples)
    low, high = (float(f(samples[finite])) if finite.any() else 0.0 for f in (np.min, np.max))
    whites = (1, 255, 65535) if values.dtype.kind == "f" else (65535,)
    white = next((level for level in whites if high <= level * 1.001), 65535)
    if high > low and (low < 0 or high > white * 1.001 or high - low < white * _NARROW_RANGE):
        notes.append(f"Values from {low:g} to {high:g} were stretched to full contrast.")
    else:
        low, high = 0, white
    samples[~finite] = low
    samples -= low
    samples *= 255 / (high - low)
    return np.asarray(samples.round(out=samples).clip(0, 255, out=samples), dtype=np.uint8)


def _scale_deep_grey(image: Image.Image, notes: list[str]) -> Image.Image:
    values = np.asarray(image)
    grey = scale_to_bytes(values, notes)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, image.mode) if profile or image.mode == "LAB" else None
    if transform:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=32)
def _transform(profile: bytes | None, mode: str) -> "ImageCmsTransform | None":
    """None where the profile changes nothing, or is broken: viewers ignore those too."""
    from PIL import ImageCms

    try:
        if profile is None or mode == "LAB":
            source = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB"))
        else:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith(("sRGB IEC", "sRGB built-in")):
            return None
        # Threads share the transform, so it must keep no cache of its last pixel.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
