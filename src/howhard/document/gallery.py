"""A gallery on a page. Boxes are laid over their picture, so their labels are real text."""

import math

from markupsafe import Markup

from howhard.core.errors import HowhardError
from howhard.core.parallel import thread_map
from howhard.data.images.encoding import to_jpeg
from howhard.document.blocks import Box, Card, Gallery
from howhard.document.markup import Content, data_uri, joined, legend, tag
from howhard.document.pictures import small_picture

_SIDE = 360
_FRAME_SHAPE = 4 / 3


def draw_gallery(gallery: Gallery) -> Markup:
    shown, total = len(gallery.cards), gallery.total or 0
    return joined(
        [
            legend((f"{colour}.box-key", meaning) for colour, meaning in gallery.key),
            tag("div.gallery", thread_map(_card, gallery.cards)),
            tag("p.small", f"Showing {shown:,} of {total:,}.") if total > shown else None,
        ]
    )


def _card(card: Card) -> Markup:
    caption = [tag("strong", card.headline), " ", tag("bdi", card.caption), tag("span.name", tag("bdi", card.name))]
    return tag("figure.card", tag("div.frame", _picture(card)), tag("figcaption", caption))


def _picture(card: Card) -> Content:
    if card.picture is None or isinstance(card.picture, str):
        return _absent(card.picture or "The image's file was not found.")
    try:
        image = small_picture(card.picture, _SIDE)
    except HowhardError as error:
        return _absent(str(error))
    shape = image.width / image.height / _FRAME_SHAPE
    size = f"width:{min(1, shape):.2%};height:{min(1, 1 / shape):.2%}"
    picture = tag("img", src=data_uri(to_jpeg(image, _SIDE), "image/jpeg"), alt="")
    return tag("div.picture", picture, map(_box, card.boxes), style=size)


def _absent(reason: str) -> Markup:
    return tag("span.absent", f"No preview. {reason}")


def _box(box: Box) -> Markup | None:
    if not all(map(math.isfinite, box.corners)):
        return None
    # A model may give its corners swapped, or past the edge.
    corners = [min(1.0, max(0.0, corner)) for corner in box.corners]
    (left, right), (top, bottom) = sorted(corners[::2]), sorted(corners[1::2])
    place = f"left:{left:.2%};top:{top:.2%};width:{right - left:.2%};height:{bottom - top:.2%}"
    look = f"div.box.{box.colour}{'.dashed' * box.dashed}{'.rightward' * (left > 0.5)}{'.low' * (top > 0.12)}"
    return tag(look, tag("bdi", box.label) if box.label else None, style=place)
