"""The page shell that every report shares."""

import base64
from collections.abc import Sequence
from functools import cache

import jinja2
import numpy as np
from PIL import Image, ImageDraw

from howhard.core.errors import HowhardError
from howhard.data.images.decoder import decode
from howhard.data.images.encoding import to_jpeg
from howhard.data.sources.refs import ImageRef

THUMBNAIL_SIDE = 320


def render(template: str, **values: object) -> str:
    """Fill a template in `templates/`. Every value is escaped."""
    return _environment().get_template(template).render(values)


def thumbnail(ref: ImageRef) -> Image.Image | None:
    """None if the image can no longer be read: a report still has its figures."""
    try:
        image = decode(ref.load(), THUMBNAIL_SIDE).image
    except HowhardError:
        return None
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return image


def draw_box(image: Image.Image, corners: Sequence[float], colour: str) -> None:
    """`corners` are left, top, right and bottom as fractions. A model may give them swapped, or past the edge."""
    box = np.sort(np.reshape(corners, (2, 2)).clip(0, 1), axis=0) * np.subtract(image.size, 1)
    ImageDraw.Draw(image).rectangle(box.ravel().tolist(), outline=colour, width=3)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_uri(image: Image.Image | None) -> str | None:
    return data_uri(to_jpeg(image, THUMBNAIL_SIDE), "image/jpeg") if image else None


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("howhard.document"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["show"] = _show
    return environment


def _show(value: object, spec: str = "") -> str:
    return "n/a" if value is None or value != value else format(value, spec)
