"""Small copies of images, for pages."""

from collections.abc import Callable

from PIL import Image

from howhard.data.images.decoder import decode
from howhard.data.sources.refs import ImageRef


def small_picture(source: ImageRef | Callable[[], Image.Image], side: int) -> Image.Image:
    """Upright, and within a square of `side`. A `HowhardError` gives the reason that there is none."""
    image = decode(source.load() if isinstance(source, ImageRef) else source(), side * 2 // 3).image
    image.thumbnail((side, side))
    return image
