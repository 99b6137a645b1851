"""Check a reading of boxes against the truth: the order of their numbers, and the images that they belong to.

A bad model fits the objects under no reading. Boxes that fit well under one reading and not under ours were misread.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.statistics import Floats
from howhard.data.datasets import boxes
from howhard.data.datasets.dataset import CORNERS, Dataset
from howhard.data.datasets.orientation import upright_fractions
from howhard.data.datasets.predictions.output import Layout, Output, Pairing

# An image fits if one of its few surest boxes overlaps an object this well. Guessed boxes reach 0.5 too often.
_FITS, _SUREST, _CLEARLY_BETTER = 0.7, 3, 0.15
_SAMPLE = 300


@dataclass(frozen=True)
class Reading:
    pairing: Pairing
    layout: Layout
    is_stored: bool = False
    """Whether the model saw EXIF-rotated photographs on their side."""

    def objects(self, rows: pl.DataFrame, truth: Dataset) -> pl.DataFrame:
        """The rows that have a true image, with corners as fractions."""
        sides = boxes.corners(self.layout.order, self.layout.columns)
        rows = on_images(rows, self.pairing).with_columns(*sides, confidence=self.layout.confidence)
        sizes = truth.images.select("image", "width", "height", "orientation")
        rows = rows.join(sizes, on="image", maintain_order="left")
        if square := self.layout.square:
            longest = pl.max_horizontal("width", "height")
            for side, ends in (("width", ("left", "right")), ("height", ("top", "bottom"))):
                filled = pl.col(side) / longest if self.layout.is_padded else 1
                rows = rows.with_columns((pl.col(ends) / square - 0.5) / filled + 0.5)
        return upright_fractions(rows, in_pixels=self.layout.in_pixels and not square, is_stored=pl.lit(self.is_stored))


def on_images(rows: pl.DataFrame, pairing: Pairing) -> pl.DataFrame:
    pairs = pl.DataFrame(list(pairing.images.items()), {"key": pl.String, "image": pl.String}, orient="row")
    return rows.join(pairs, on="key", maintain_order="left")


def sample_of(rows: pl.DataFrame, images: int) -> pl.DataFrame:
    keys = rows["key"].unique(maintain_order=True)
    return rows.filter(pl.col("key").is_in(keys.gather_every(max(1, len(keys) // images)).implode()))


def surest(objects: pl.DataFrame, count: int) -> pl.DataFrame:
    ranked = objects.drop_nulls("left").sort("confidence", descending=True, nulls_last=True, maintain_order=True)
    return ranked.filter(pl.int_range(pl.len()).over("key") < count)


def overlaps(found: pl.DataFrame, true: pl.DataFrame, on: str | None = "image") -> pl.DataFrame:
    """Each found box with each true one of its image, and their `iou`. The true one's columns end in `_true`."""
    others = true.select("image", "label", *CORNERS).drop_nulls("left").with_row_index("object")
    others = others.rename(lambda name: name if name in (on, "object") else f"{name}_true")
    pairs = found.join(others, on=on, how="inner" if on else "cross", maintain_order="left")
    left, top, right, bottom = ((pl.col(side), pl.col(f"{side}_true")) for side in CORNERS)
    across = (pl.min_horizontal(right) - pl.max_horizontal(left)).clip(0)
    shared = across * (pl.min_horizontal(bottom) - pl.max_horizontal(top)).clip(0)
    areas = [((right[at] - left[at]) * (bottom[at] - top[at])).abs() for at in (0, 1)]
    return pairs.with_columns(iou=(shared / (areas[0] + areas[1] - shared)).fill_nan(0))


class _Trial:
    """How well each of some images fits under a reading; NaN where the reading gives it no boxes to fit."""

    def __init__(self, rows: pl.DataFrame, truth: Dataset) -> None:
        self.rows, self.truth = sample_of(rows, _SAMPLE), truth

    @cached_property
    def keys(self) -> pl.DataFrame:
        return self.rows.select("key").unique(maintain_order=True)

    def fits(self, reading: Reading) -> Floats:
        wanted = {key: reading.pairing.images[key] for key in self.keys["key"] if key in reading.pairing.images}
        found = Reading(Pairing("", wanted), reading.layout, reading.is_stored).objects(self.rows, self.truth)
        true = self.truth.objects.filter(pl.col("image").is_in(list(wanted.values())))
        best = overlaps(surest(found, _SUREST), true).group_by("key").agg(pl.max("iou"))
        fits: Floats = self.keys.join(best, on="key", how="left", maintain_order="left")["iou"].to_numpy()
        return fits


def _share(fits: Floats) -> float:
    return float((fits >= _FITS).sum() / max(np.isfinite(fits).sum(), 1))


def _wins(fits: Floats, others: Floats) -> int:
    return int(((fits >= _FITS) & (fits > np.nan_to_num(others) + _CLEARLY_BETTER)).sum())


def checked_reading(output: Output, pairings: list[Pairing], truth: Dataset, source: Path) -> tuple[Reading, list[str]]:
    """The format's own reading, unless the truth shows another to be right."""
    ours = Reading(pairings[0], output.layouts[0])
    if output.rows.is_empty() or not truth.has_boxes:
        return ours, []
    trial = _Trial(output.rows, truth)
    fits = trial.fits(ours)
    if (fits >= _FITS).mean() >= 0.9:
        return _with_rotation(ours, output.rows, truth, source)
    layouts = [own for own in dict.fromkeys(output.layouts) if trial.rows[own.confidence].is_between(0, 1).all()]
    readings = (Reading(*own) for own in product(pairings, layouts) if own[0] is pairings[0] or not own[1].square)
    rivals = [(reading, trial.fits(reading)) for reading in readings]
    rival, theirs = max(rivals, key=lambda own: np.nansum(own[1] * (own[1] >= _FITS)).round(6), default=(ours, fits))
    wins, losses, share, tried = _wins(theirs, fits), _wins(fits, theirs), _share(theirs), np.isfinite(theirs).sum()
    if wins < max(2, 3 * losses, 0.2 * tried) or share < (0.4 if wins >= 5 else 0.75):
        if _share(fits) < 0.2:
            _refuse_if_shuffled(surest(ours.objects(trial.rows, truth), _SUREST), truth, source)
        return _with_rotation(ours, output.rows, truth, source)
    changes = [f"boxes as {rival.layout}, not {ours.layout}"] if rival.layout != ours.layout else []
    if rival.pairing is not ours.pairing:
        changes.append(f"image ids as {rival.pairing.description}, not {ours.pairing.description}")
    evidence = (
        f"{(theirs >= _FITS).sum():,} of {tried:,} images tried fit their objects, against {(fits >= _FITS).sum():,}"
    )
    if wins < max(3, 10 * losses) or share < 0.6:
        raise HowhardError(
            f"{source} may be misread. With {' and '.join(changes)}, {evidence}: too few to be sure. Save the "
            "predictions as a table with the columns image, label, confidence, xmin, ymin, xmax and ymax."
        )
    rival, notes = _with_rotation(rival, output.rows, truth, source)
    return rival, [f"{source} was read with {' and '.join(changes)}: so {evidence}.", *notes]


def _with_rotation(reading: Reading, rows: pl.DataFrame, truth: Dataset, source: Path) -> tuple[Reading, list[str]]:
    """OpenCV gives a model the upright picture, and Pillow the stored one."""
    rotated = set(truth.images.filter(pl.col("orientation") > 1)["image"])
    if not (keys := [key for key, image in reading.pairing.images.items() if image in rotated]):
        return reading, []
    trial, stored = (
        _Trial(rows.filter(pl.col("key").is_in(keys)), truth),
        Reading(reading.pairing, reading.layout, True),
    )
    fits, theirs = trial.fits(reading), trial.fits(stored)
    if _wins(theirs, fits) <= 3 * _wins(fits, theirs) or _share(theirs) < 0.5:
        return reading, []
    return stored, [
        f"The boxes of {source} fit EXIF-rotated photographs in their stored pixels, and were turned upright."
    ]


def _refuse_if_shuffled(found: pl.DataFrame, truth: Dataset, source: Path) -> None:
    """Refuse boxes that each fit some other image, far better than the true images fit one another."""
    true = truth.objects.drop_nulls("left").head(10_000)
    own = sample_of(true.with_columns(key="image"), 40)

    def best_others(objects: pl.DataFrame) -> pl.DataFrame:
        pairs = overlaps(objects.select("key", "image", *CORNERS).with_row_index(), true, on=None)
        each = pairs.filter(pl.col("image") != pl.col("image_true")).group_by("key", "image_true", "index")
        best = each.agg(pl.max("iou")).group_by("key", "image_true").agg(pl.mean("iou"))
        return best.sort("iou", "image_true", descending=True).unique("key", keep="first", maintain_order=True)

    # As many of each image's boxes as it can be expected to have right.
    count = min(_SUREST, max(1, true.height // true["image"].n_unique()))
    ours, chance = (best_others(surest(objects, count)) for objects in (sample_of(found, 40), own))
    if ours.height < 4 or chance.is_empty() or ours["image_true"].n_unique() < 0.8 * ours.height:
        return
    if np.quantile(ours["iou"], 0.25) > max(0.8, np.quantile(chance["iou"], 0.75) + 0.02):
        key, other, _ = ours.row(0)
        raise HowhardError(
            f"The boxes of {source} fit the objects of other images than their own: those of {key} fit {other}. "
            f"They were probably made against another list of images than {truth.source}. Name each image by its file."
        )
