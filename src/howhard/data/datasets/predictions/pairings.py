"""Which true image a prediction's image id may mean."""

from collections.abc import Sequence

import polars as pl

from howhard.core.errors import HowhardError
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.predictions.output import Pairing
from howhard.data.tables.join import matches
from howhard.data.tables.names import Listed


def by_name(keys: pl.Series, truth: Dataset) -> Pairing:
    images = truth.images["image"]
    try:
        found = matches(keys, Listed(images, truth.images["path"]))
    except HowhardError as error:
        raise HowhardError(f"{error} If the model ran on one subset of {truth.source}, give `subset=`.") from error
    at = found.positions
    paired = dict(zip(keys.filter(at >= 0), images.gather(at[at >= 0]), strict=True))
    return Pairing("the file's name", paired, [found.kept_apart] if found.kept_apart else [])


def by_id(keys: pl.Series, truth: Dataset) -> list[Pairing]:
    """COCO's own ids; a file's name, or the number that its name spells; or else a position, as loops count."""
    images, wanted = truth.images, set(keys)
    digits = (
        pl.col("image").str.extract(r"(?:^|[/\\])(?:COCO_[a-z]+\d+_)?(\d[\d_]*)(?:\.\w+)?$").str.replace_all("_", "")
    )
    numbered = images.select(digits.str.replace(r"^0+(\d)", "$1").alias("id"), "image").drop_nulls()
    spelled = dict(numbered.filter(pl.col("id").is_unique()).iter_rows())
    own = dict(images.select("record", "image").iter_rows()) if truth.format == "coco" else {}
    has_ids = not wanted.isdisjoint(own)
    if has_ids and len(own) < len(truth):
        raise HowhardError(f"The files of {truth.source} reuse image ids. Choose one with `subset=`.")
    are_numbers = all(key.isdecimal() for key in wanted)
    named = {} if has_ids and are_numbers else by_name(keys.filter(~keys.is_in(list(spelled))), truth).images
    found = [Pairing("the file's name", {**named, **spelled})]
    if has_ids:
        found.insert(0, Pairing("the dataset's ids", own))
    if are_numbers:
        found += _by_position(images["image"].to_list(), "in the dataset")
        found += _by_position(images["image"].sort().to_list(), "among the sorted names")
    return found


def _by_position(images: Sequence[str], where: str) -> list[Pairing]:
    return [
        Pairing(f"the position {where}, from {first}", {str(at): image for at, image in enumerate(images, first)})
        for first in (0, 1)
    ]
