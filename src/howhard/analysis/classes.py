"""How hard each class is for people, and whether a model finds the same classes hard."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.core.results import Result
from howhard.core.statistics import Estimate, Floats, mean_estimate, tau_estimate
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.spelling import spelling_key

ClassAp = StrPath | pl.DataFrame | Mapping[str, float]

_MIN_CLASSES = 3
_AP_COLUMNS = Columns(
    {
        "class": ("class_name", "label", "category", "name"),
        "ap": ("average_precision", "map", "ap50", "accuracy"),
    },
    headerless=True,
)


@dataclass(frozen=True)
class ClassScore(Result):
    """How hard one class is, and a model's average precision on it if that was given.

    Example:
        >>> howhard.ClassScore("cat", howhard.Estimate(3.1, 3.0, 3.2, 40)).score.value
        3.1
    """

    name: str
    score: Estimate
    """The mean over the images that hold an object of the class that is not flagged difficult."""
    ap: float | None = None


def class_scores(dataset: Dataset, scores: Floats, progress: Progress | None = None) -> tuple[ClassScore, ...]:
    """Easiest first. `scores` has one for each of the dataset's images."""
    held = dataset.objects.filter(~pl.col("difficult").fill_null(False)).select("label", "image").unique()
    rows = held.join(dataset.images.select("image").with_row_index(), on="image")
    members = rows.group_by("label").agg(pl.col("index").sort())
    listed = track(members.iter_rows(), "Classes", members.height, progress)
    found = (ClassScore(name, mean_estimate(scores[positions])) for name, positions in listed)
    return tuple(sorted(found, key=lambda entry: (entry.score.value, entry.name)))


def read_class_ap(source: ClassAp) -> dict[str, float]:
    if isinstance(source, Mapping):
        source = pl.DataFrame({"class": list(map(str, source)), "ap": list(source.values())}, strict=False)
    table = read_table(source, _AP_COLUMNS)
    names = table.text("class")
    if (repeated := ~names.is_first_distinct()).any():
        table.reject("class", repeated, "is listed twice")
    return {name: ap for name, ap in zip(names, table.numbers("ap"), strict=True) if ap is not None}


def compare_with_ap(
    classes: tuple[ClassScore, ...], ap: Mapping[str, float]
) -> tuple[tuple[ClassScore, ...], Estimate, list[str]]:
    """The classes with their AP, τ between score and AP, and notes. `TV monitor` matches `tvmonitor`."""
    loose = {spelling_key(name): name for name in ap}
    names = [entry.name if entry.name in ap else loose.get(spelling_key(entry.name)) for entry in classes]
    classes = tuple(replace(c, ap=ap[name]) if name else c for c, name in zip(classes, names, strict=True))
    pairs = [(entry.score.value, entry.ap) for entry in classes if entry.ap is not None]
    if len(pairs) < _MIN_CLASSES:
        raise HowhardError(
            f"Comparing scores with AP needs at least {_MIN_CLASSES} classes, and {len(pairs)} match. The AP "
            f"table names {some_of(ap)}; the dataset has {some_of(entry.name for entry in classes)}."
        )
    notes = counted([entry.name for entry in classes if entry.ap is None], "Classes with no AP")
    notes += counted(sorted(ap.keys() - set(names)), "Rows of the AP table that match no scored class")
    return classes, tau_estimate(*np.array(pairs).T), notes
