"""The views of a picture that a network is shown."""

from itertools import product

import numpy as np
import pic_scale
from PIL import Image

from howhard.data.images.colour import to_srgb
from howhard.data.images.decoder import Picture
from howhard.networks.spec import ExtractorSpec

_DETECTOR_STRIDE = 32
_MAX_DETECTOR_ASPECT = 4


def prepare(picture: Picture, spec: ExtractorSpec) -> np.ndarray:
    """Views × height × width × RGB: the whole picture, then any pyramid's cells, then any mirror images."""
    size = _input_size(picture.stored, spec)
    if spec.quick_resize and not spec.pyramid:
        views = quickly_resized(picture.stored, size, picture.profile)[None]
    else:
        image = picture.image
        boxes = [
            (image.width * x / n, image.height * y / n, image.width * (x + 1) / n, image.height * (y + 1) / n)
            for n in ((1, 2, 3) if spec.pyramid else (1,))
            for y, x in product(range(n), repeat=2)
        ]
        views = np.stack([np.asarray(image.resize(size, Image.Resampling.BILINEAR, box)) for box in boxes])
    return np.concatenate([views, views[:, :, ::-1]]) if spec.flip else views


def quickly_resized(image: Image.Image, size: tuple[int, int], profile: bytes | None = None) -> np.ndarray:
    return np.asarray(to_srgb(pic_scale.resize(image, size, pic_scale.Resampling.BILINEAR), profile))


def _input_size(image: Image.Image, spec: ExtractorSpec) -> tuple[int, int]:
    if spec.kind != "detector":
        return spec.size, spec.size
    stretch = np.clip(image.width / image.height, 1 / _MAX_DETECTOR_ASPECT, _MAX_DETECTOR_ASPECT) ** 0.5
    width, height = (max(1, round(spec.size * s / _DETECTOR_STRIDE)) for s in (stretch, 1 / stretch))
    return width * _DETECTOR_STRIDE, height * _DETECTOR_STRIDE
