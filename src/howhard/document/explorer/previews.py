"""A row's picture and heat map as small files, and the choice of those that fit in a page."""

import io
import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
from PIL import Image

from howhard.core.errors import HowhardError, as_options
from howhard.core.parallel import thread_map
from howhard.data.sources.names import MEMBER_MARK
from howhard.data.sources.refs import FailedRef, ImageRef, MemoryRef
from howhard.document.explorer.block import Pictures, Row
from howhard.document.markup import data_uri
from howhard.document.pictures import small_picture
from howhard.document.privacy import shareable

_SMALLEST_SIDE, _LARGEST_SIDE = 256, 800
_FIRST_SCREENS = 120
_MOST_TRIED = 5000
# What a typical photograph takes in a page, for each pixel of the square that it is fitted in.
_USUAL_BYTES_PER_PIXEL = 0.15
_PILOT = 48

Preview = dict[str, str]
"""`picture` and `heat` as data URIs. For one that is absent, `no_picture` or `no_heat` gives the reason."""


def preview(
    pictures: Pictures, row: Row, side: int, *, heat: bool, quality: int = 66, ref: ImageRef | None = None
) -> Preview:
    try:
        pixels = (ref or pictures.find(row)).load()
        picture = small_picture(MemoryRef("", pixels), side)
    except HowhardError as error:
        return {"no_picture": _reason(error)}
    made = {"picture": _encoded(picture, quality)}
    try:
        return made | {"heat": _encoded(pictures.heat(row, pixels, picture.size), quality)} if heat else made
    except HowhardError as error:
        return made | {"no_heat": _reason(error)}


def _reason(error: HowhardError) -> str:
    return as_options(shareable(str(error)))


def _encoded(image: Image.Image, quality: int) -> str:
    """JPEG is as small as WebP's quick setting and takes a quarter of the time, but it cannot be see-through."""
    kind, options = ("webp", {"method": 0}) if image.mode == "RGBA" else ("jpeg", {"optimize": True})
    image.info.clear()
    image.save(buffer := io.BytesIO(), kind, quality=quality, **options)
    return data_uri(buffer.getvalue(), f"image/{kind}")


def most_wanted(scores: np.ndarray, opening: np.ndarray, landmarks: Sequence[int]) -> list[int]:
    """Rows in the order in which they get pictures: in turn the first on the page, each end, and all over the range."""
    ranked = np.argsort(scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
    queues = [opening[:_FIRST_SCREENS]]
    if len(ranked):
        # However many of these fractions are taken, they lie evenly between 0 and 1.
        steps = (np.arange(_MOST_TRIED) * 0.6180339887 + 0.5) % 1
        ordered = scores[ranked]
        by_score = np.searchsorted(ordered, ordered[0] * (1 - steps) + ordered[-1] * steps).clip(max=len(ranked) - 1)
        ends = ranked[::-1][:_FIRST_SCREENS], ranked[:_FIRST_SCREENS]
        queues += [*ends, ranked[(steps * len(ranked)).astype(int)], ranked[by_score]]
    turns = np.argsort(np.concatenate([np.arange(len(queue)) for queue in queues]), kind="stable")
    wanted = [*landmarks, *np.concatenate(queues)[turns].tolist(), *opening[:_MOST_TRIED].tolist()]
    return list(dict.fromkeys(wanted))[:_MOST_TRIED]


def previews_within(budget: int, pictures: Pictures, rows: pl.DataFrame, wanted: list[int]) -> dict[int, Preview]:
    """As many of the `wanted` rows as fit in `budget` bytes. Few pictures are large, and many are small."""
    kept: dict[int, Preview] = {}
    bytes_per_pixel, spent, pixels = _USUAL_BYTES_PER_PIXEL, 0, 0
    while wanted:
        left = budget - spent
        side = int(np.clip(math.sqrt(0.9 * left / len(wanted) / bytes_per_pixel), _SMALLEST_SIDE, _LARGEST_SIDE))
        # Each round takes half of what should fit, and so corrects the estimate before it can overshoot.
        count = max(_PILOT, int(left / (bytes_per_pixel * side**2) / 2)) if kept else _PILOT
        batch, wanted = wanted[:count], wanted[count:]
        draw = partial(_preview_of, pictures, side)
        made = dict(zip(sorted(batch), thread_map(draw, _found(pictures, rows[sorted(batch)])), strict=True))
        for at in batch:
            if "picture" in made[at]:
                spent, pixels = spent + sum(map(len, made[at].values())), pixels + side**2
                if spent > budget:
                    return kept
                bytes_per_pixel = spent / pixels
            kept[at] = made[at]
    return kept


def _preview_of(pictures: Pictures, side: int, found: tuple[Row, ImageRef]) -> Preview:
    return preview(pictures, found[0], side, heat=True, ref=found[1])


def _found(pictures: Pictures, rows: pl.DataFrame) -> Iterator[tuple[Row, ImageRef]]:
    """Members are read here, in the table's order, because a compressed archive or a video only reads forwards."""
    for row in rows.iter_rows(named=True):
        try:
            ref = pictures.find(row)
            yield row, MemoryRef(ref.id, ref.load()) if MEMBER_MARK in ref.id else ref
        except HowhardError as error:
            yield row, FailedRef("", "unreadable", str(error))
