"""Put boxes on the upright picture. A phone stores a portrait on its side, and tools differ on which they draw on."""

from typing import Literal, NamedTuple

import polars as pl

from howhard.data.datasets.assembly import counted, file_headers
from howhard.data.datasets.dataset import CORNERS

Pixels = Literal["upright", "stored"]

_SLACK = 1.02
_WIDTH, _HEIGHT, _ORIENTATION = pl.col("width"), pl.col("height"), pl.col("orientation").fill_null(1)
_IS_ON_ITS_SIDE = _ORIENTATION >= 5


class Habit(NamedTuple):
    """What is known of the program that wrote the boxes."""

    draws_on: Pixels | None = None
    records_what_it_shows: bool = False
    """Whether the size that it records is that of the pixels that it drew on."""


def upright_fractions(objects: pl.DataFrame, *, in_pixels: bool, is_stored: pl.Expr) -> pl.DataFrame:
    """Corners as fractions of the upright picture. Each object has its image's size and `orientation`."""
    is_transposed = is_stored & _IS_ON_ITS_SIDE
    if in_pixels:
        width, height = _swapped_if(is_transposed, _WIDTH, _HEIGHT)
        objects = objects.with_columns(pl.col("left", "right") / width, pl.col("top", "bottom") / height)
    left, top = _swapped_if(is_transposed, pl.col("left"), pl.col("top"))
    right, bottom = _swapped_if(is_transposed, pl.col("right"), pl.col("bottom"))
    left, right = _mirrored_if(is_stored & _ORIENTATION.is_in([2, 3, 6, 7]), left, right)
    top, bottom = _mirrored_if(is_stored & _ORIENTATION.is_in([3, 4, 7, 8]), top, bottom)
    return objects.with_columns(left=left, top=top, right=right, bottom=bottom)


def placed(
    images: pl.DataFrame, objects: pl.DataFrame, *, in_pixels: bool, habit: Habit, boxes_in: Pixels | None
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """The images with their upright sizes, the objects as fractions of those, and notes."""
    files = file_headers(images["path"])
    reach = objects.group_by("image").agg(reach_x=pl.max("right"), reach_y=pl.max("bottom"))
    sized = images.with_columns(files).join(reach, on="image", how="left", maintain_order="left")
    sized, notes = _with_upright_sizes(sized, in_pixels=in_pixels)
    sized = _with_pixels(sized, in_pixels=in_pixels, habit=habit, boxes_in=boxes_in)
    known = sized.select("image", "width", "height", "orientation", "pixels")
    objects = objects.join(known, on="image", how="left", maintain_order="left")
    objects = upright_fractions(objects, in_pixels=in_pixels, is_stored=pl.col("pixels").eq_missing("stored"))
    objects = objects.with_columns(pl.when(pl.col("pixels").is_not_null()).then(pl.col(CORNERS)))
    boxed = sized.filter(pl.col("reach_x").is_not_null())
    for which, what in (
        (
            _WIDTH.is_null() & pl.lit(in_pixels),
            "Images of unknown size, whose objects have labels but no boxes; see `images=`",
        ),
        (
            pl.col("pixels") == "stored",
            "EXIF-rotated photographs whose boxes were in the stored pixels, and were turned upright; see `boxes_in=`",
        ),
        (
            (pl.col("pixels") == "upright") & pl.col("has_stored_size"),
            "EXIF-rotated photographs recorded with their stored size, but with upright boxes; see `boxes_in=`",
        ),
        (
            pl.col("pixels").is_null(),
            "EXIF-rotated photographs whose boxes could be in upright or in stored pixels. They have labels but no "
            "boxes until you give `boxes_in='upright'` or `boxes_in='stored'`",
        ),
    ):
        notes += counted(boxed.filter(which)["image"], what)
    return sized, objects, notes


def _with_upright_sizes(images: pl.DataFrame, *, in_pixels: bool) -> tuple[pl.DataFrame, list[str]]:
    """A recorded size is kept if the file's differs, since images are often shrunk after they were annotated."""
    file_width, file_height = pl.col("file_width"), pl.col("file_height")
    is_recorded = ((_WIDTH > 0) & (_HEIGHT > 0)).fill_null(False)
    likeness = pl.when(is_recorded).then((_WIDTH - _HEIGHT).sign() * (file_width - file_height).sign()).fill_null(0)
    images = images.with_columns(
        has_stored_size=_IS_ON_ITS_SIDE & (likeness < 0),
        has_upright_size=_IS_ON_ITS_SIDE & (likeness > 0),
        is_crossed=~_IS_ON_ITS_SIDE & (likeness < 0) & pl.col("reach_x").is_not_null() & pl.lit(in_pixels),
    )
    # With no EXIF tag to explain it, either a converter swapped the two, or the pixels were turned later.
    crossed = images.filter("is_crossed")
    as_recorded, as_swapped = crossed.select(a=_fits(_WIDTH, _HEIGHT).all(), b=_fits(_HEIGHT, _WIDTH).all()).row(0)
    were_swapped = as_swapped and not as_recorded
    outcome = "were swapped back" if were_swapped else "were kept, so check that the boxes lie on their objects"
    notes = counted(crossed["image"], f"Recorded widths and heights that are the file's turned on its side {outcome}")
    width, height = _swapped_if(pl.col("has_stored_size") | (pl.col("is_crossed") & were_swapped), _WIDTH, _HEIGHT)
    return images.with_columns(
        width=pl.when(is_recorded).then(width).otherwise(file_width),
        height=pl.when(is_recorded).then(height).otherwise(file_height),
    ), notes


def _with_pixels(images: pl.DataFrame, *, in_pixels: bool, habit: Habit, boxes_in: Pixels | None) -> pl.DataFrame:
    """`pixels`: which ones each image's boxes are in, by the surest evidence that there is; null with none."""
    upright, stored, pixels = pl.lit("upright"), pl.lit("stored"), pl.col("pixels")
    fits_upright, fits_stored = _fits(_WIDTH, _HEIGHT), _fits(_HEIGHT, _WIDTH)
    fits_one = _IS_ON_ITS_SIDE & pl.lit(in_pixels) & (fits_upright != fits_stored)
    unanimous = pl.when(pixels.drop_nulls().n_unique() == 1).then(pixels.drop_nulls().first())
    has_stored_size = pl.col("has_stored_size")
    images = images.with_columns(pixels=pl.when(_ORIENTATION > 1).then(pl.lit(boxes_in, pl.String)))
    for evidence in (
        pl.when("has_upright_size").then(upright),
        pl.when(fits_one).then(pl.when(fits_upright).then(upright).otherwise(stored)),
        pl.when(has_stored_size).then(unanimous.over("has_stored_size")),
        pl.when(has_stored_size & habit.records_what_it_shows).then(stored),
        pl.when(~has_stored_size).then(unanimous),
        pl.lit(habit.draws_on, pl.String),
    ):
        images = images.with_columns(pixels=pl.when(_ORIENTATION > 1).then(pl.coalesce(pixels, evidence)))
    return images.with_columns(pixels=pl.when(_ORIENTATION > 1).then(pixels).otherwise(upright))


def _fits(width: pl.Expr, height: pl.Expr) -> pl.Expr:
    return (pl.col("reach_x") <= width * _SLACK) & (pl.col("reach_y") <= height * _SLACK)


def _swapped_if(condition: pl.Expr, one: pl.Expr, other: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    return pl.when(condition).then(other).otherwise(one), pl.when(condition).then(one).otherwise(other)


def _mirrored_if(condition: pl.Expr, start: pl.Expr, end: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    return pl.when(condition).then(1 - end).otherwise(start), pl.when(condition).then(1 - start).otherwise(end)
