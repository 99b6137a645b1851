"""The paper's seven properties of an image, from its annotations alone."""

import polars as pl

from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset

PROPERTIES = {
    "objects": "number of objects",
    "mean_area": "mean area covered by objects",
    "non_centredness": "non-centredness",
    "classes": "number of different classes",
    "truncated": "number of truncated objects",
    "occluded": "number of occluded objects",
    "difficult": "number of difficult objects",
}
_FLAGS = ("truncated", "occluded", "difficult")
_IS_CROWD = pl.col("crowd").fill_null(False)


def image_properties(dataset: Dataset) -> pl.DataFrame:
    """One row for each image: `image`, and a column for each of `PROPERTIES`.

    A property that the annotations never record is null throughout. An image with no objects has counts of
    0, and no area or position. A crowd region is no single object, so only its class counts.
    """
    aspect = (pl.col("width") / pl.col("height")).fill_null(1)
    objects = dataset.objects.join(dataset.images.select("image", aspect=aspect), on="image")
    across, down = (pl.col("left") + pl.col("right") - 1) / 2, (pl.col("top") + pl.col("bottom") - 1) / 2
    area = (pl.col("right") - pl.col("left")) * (pl.col("bottom") - pl.col("top"))
    offset = (across**2 * pl.col("aspect") + down**2 / pl.col("aspect")).sqrt()
    single = ~_IS_CROWD
    measured = objects.group_by("image").agg(
        *(pl.col(flag).filter(single).sum() for flag in _FLAGS),
        objects=single.sum(),
        # Rounded, so that equal boxes tie whichever format and order they came in.
        mean_area=area.filter(single).mean().round(10),
        non_centredness=offset.filter(single).mean().round(10),
        classes=pl.col("label").n_unique(),
    )
    unrecorded = [flag for flag in _FLAGS if dataset.objects[flag].is_null().all()]
    return (
        dataset.images.select("image")
        .join(measured, on="image", how="left", maintain_order="left")
        .with_columns(pl.col("objects", "classes", *_FLAGS).fill_null(0).cast(pl.Int64))
        .with_columns(pl.lit(None, pl.Int64).alias(n) for n in unrecorded + ["objects"] * (not dataset.has_boxes))
        .select("image", *PROPERTIES)
    )


def property_notes(dataset: Dataset) -> list[str]:
    """What `image_properties` had to assume about this dataset."""
    objects = dataset.objects
    notes = counted(objects.filter(_IS_CROWD)["image"], "Crowd regions, which count as a class but not an object")
    for flag in _FLAGS:
        if 0 < (absent := objects[flag].null_count()) < objects.height:
            notes.append(f"Objects with no '{flag}' flag, taken as not {flag}: {absent:,} of {objects.height:,}.")
    unsized = dataset.images.filter(pl.col("width").is_null()).join(objects.drop_nulls("left"), on="image", how="semi")
    return notes + counted(unsized["image"], "Images of unknown size, taken as square for non-centredness")
