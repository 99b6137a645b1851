"""Draw a heat map over its picture."""

import hashlib
import re
from pathlib import Path, PurePath

import numpy as np
from PIL import Image

from howhard.core.atomic import atomic_file
from howhard.core.file_names import HEATMAP_SUFFIX
from howhard.core.statistics import Floats

_MAX_SIDE = 512
_LEVELS = np.linspace(0, 1, 256)
# Cold regions are dimmed, and hot ones glow from red to yellow.
_STOPS = {0.0: (10, 15, 45, 130), 0.35: (90, 25, 110, 95), 0.7: (235, 70, 35, 115), 1.0: (255, 230, 70, 150)}
KEY_COLOURS = tuple(f"rgb({red} {green} {blue}) {at:.0%}" for at, (red, green, blue, _) in _STOPS.items())
_RAMP = np.array([np.interp(_LEVELS, list(_STOPS), channel) for channel in zip(*_STOPS.values(), strict=True)])
_PALETTE = _RAMP.T.astype(np.uint8).tobytes()


def write_heatmap(picture: Image.Image, heat: Floats, image: str, folder: Path) -> str:
    """Write the overlay under a name that is unique to `image` and cannot leave `folder`."""
    stem = re.sub(r"[^\w-]+", "_", PurePath(image).stem)[:50]
    path = folder / f"{stem}-{hashlib.sha256(image.encode()).hexdigest()[:12]}{HEATMAP_SUFFIX}"
    # The picture is made again from its source, so it need not survive a power cut.
    with atomic_file(path, durable=False) as scratch:
        overlay(picture, heat).save(scratch, "JPEG", quality=80)
    return str(path)


def overlay(picture: Image.Image, heat: Floats) -> Image.Image:
    canvas = picture.copy()
    canvas.thumbnail((_MAX_SIDE, _MAX_SIDE), Image.Resampling.BILINEAR)
    canvas.info.clear()
    layer = glow(heat, canvas.size)
    canvas.paste(layer, mask=layer)
    return canvas


def glow(heat: Floats, size: tuple[int, int]) -> Image.Image:
    """A see-through layer. Colours are relative: each picture's hottest region is yellow."""
    cold = np.quantile(heat, 0.25)
    levels = ((heat - cold) / (heat.max() - cold + 1e-12)).clip(0) * 255
    layer = Image.fromarray(levels.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)
    layer.putpalette(_PALETTE, "RGBA")
    return layer.convert("RGBA")
