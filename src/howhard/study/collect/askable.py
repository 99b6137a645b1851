"""What could be asked about each image, from a dataset's annotations or a table of questions."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.files import StrPath
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.sources.finder import find_images
from howhard.data.sources.refs import FileRef, ImageRef
from howhard.data.tables.join import match_names, one_name_each
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.scores import IMAGE_COLUMN_NAMES
from howhard.data.tables.spelling import one_spelling_each

_TABLE_ENDINGS = {".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".parquet"}
_COLUMNS = Columns({"image": IMAGE_COLUMN_NAMES, "target": ("class", "label"), "present": ("answer",)})


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    ref: ImageRef
    present: tuple[str, ...]
    """Classes that are plainly there."""
    maybe_absent: tuple[str, ...]
    vetoed: frozenset[str] = frozenset()
    """Those of `maybe_absent` that are there after all, if only as a `difficult` object."""
    ease: float = 0
    """The share of the image that its smallest object covers. Practice and checks take the easiest."""

    @property
    def absent(self) -> list[str]:
        return [target for target in self.maybe_absent if target not in self.vetoed]

    def lacks(self, target: str) -> bool:
        return target not in self.vetoed and target in self.maybe_absent


def read_candidates(
    source: StrPath | Dataset, images: StrPath | None, subset: str | None, notes: list[str]
) -> list[Candidate]:
    if not isinstance(source, Dataset) and Path(source).suffix.lower() in _TABLE_ENDINGS:
        if subset:
            raise UsageError("--subset is for a dataset, not for a table of questions.")
        return read_question_table(source, images, notes)
    return _from_dataset(read_dataset(source, images=images, subset=subset), notes)


def _from_dataset(dataset: Dataset, notes: list[str]) -> list[Candidate]:
    notes += dataset.notes
    label, area = pl.col("label"), (pl.col("right") - pl.col("left")) * (pl.col("bottom") - pl.col("top"))
    found = dataset.objects.group_by("image").agg(
        plain=label.filter(~pl.col("difficult").fill_null(False)).unique().sort(),
        seen=label.unique(),
        ease=area.min().fill_null(0),
    )
    rows = dataset.images.join(found, on="image", how="left", maintain_order="left")
    rows = _without(rows, pl.col("path").is_null(), "have no image file (see --images)", notes)
    rows = _without(rows, pl.col("plain").list.len().fill_null(0) == 0, "have no plain object to ask about", notes)
    # A class that no image plainly shows would always mean no.
    classes = tuple(sorted({name for names in rows["plain"].to_list() for name in names}))
    has_all = pl.col("seen").list.set_intersection(pl.lit(classes, pl.List(pl.String))).list.len() == len(classes)
    rows = _without(rows, has_all, "hold every class, so no question about them has the answer no", notes)
    if rows.is_empty():
        raise HowhardError(
            f"No image in {dataset.source} can take both a yes and a no question. {' '.join(notes)} "
            "You can give your own questions in an image,target,present table."
        )
    return [
        Candidate(name, FileRef.at(path), tuple(plain), classes, frozenset(seen), ease)
        for name, path, plain, seen, ease in rows.select("image", "path", "plain", "seen", "ease").iter_rows()
    ]


def _without(rows: pl.DataFrame, unusable: pl.Expr, why: str, notes: list[str]) -> pl.DataFrame:
    if len(names := rows.filter(unusable)["image"]):
        notes.append(f"{len(names):,} of the images {why}, and were left out: {some_of(names)}.")
    return rows.filter(~unusable)


def read_question_table(path: StrPath, images: StrPath | None, notes: list[str]) -> list[Candidate]:
    """The images are looked for under `images`, or else beside the table."""
    table = read_table(path, _COLUMNS)
    present = table.booleans("present")
    if present.has_nulls():
        table.reject("present", present.is_null(), "is neither true nor false")
    folder = Path(path).parent if images is None else images
    if not Path(folder).is_dir():
        raise HowhardError(f"{folder} is not a folder of images.")
    refs = list(find_images(folder))
    classes, merges = one_spelling_each(table.text("target"))
    notes += merges
    rows = pl.DataFrame({"image": one_name_each(table.text("image")), "target": classes, "present": present})
    rows = rows.with_columns(file=match_names(rows["image"], [ref.id for ref in refs]))
    if (clash := rows.select(pl.col("present").n_unique().over("image", "target") > 1).to_series()).any():
        table.reject("target", clash, "is said to be both present in this image and absent from it")
    if len(missing := rows.filter(file=-1)["image"].unique(maintain_order=True)):
        if len(missing) == rows["image"].n_unique():
            raise HowhardError(f"No image in {path} is under {folder}: {some_of(missing)}. See --images.")
        notes.append(f"{len(missing):,} of the images in {path} have no file under {folder}: {some_of(missing)}.")
    targets: dict[tuple[str, int], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for image, target, is_there, file in rows.filter(pl.col("file") >= 0).unique(maintain_order=True).rows():
        targets[image, file][0 if is_there else 1].append(target)
    if spare := sum(len(side[1:]) for sides in targets.values() for side in sides):
        notes.append(f"{spare:,} rows of {path} go unused, as an image gets one yes and one no question.")
    return [Candidate(name, refs[file], tuple(yes), tuple(no)) for (name, file), (yes, no) in targets.items()]
