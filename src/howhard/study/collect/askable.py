"""What could be asked about each image, from a dataset's annotations or a table of questions."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import compress
from os.path import relpath
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.file_names import file_path
from howhard.core.files import StrPath
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.sources.finder import find_images
from howhard.data.sources.refs import FileRef, ImageRef
from howhard.data.tables.columns import MissingColumnError
from howhard.data.tables.join import matches
from howhard.data.tables.names import Listed, one_name_each
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.scores import IMAGE_COLUMN_NAMES
from howhard.data.tables.spelling import one_spelling_each

_TABLE_ENDINGS = {".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".parquet", ".xlsx"}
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
    is_listed: bool = False
    """Whether the researcher wrote these questions out."""

    @property
    def absent(self) -> list[str]:
        return [target for target in self.maybe_absent if target not in self.vetoed]

    def lacks(self, target: str) -> bool:
        return target not in self.vetoed and target in self.maybe_absent


def read_candidates(
    source: StrPath | Dataset, images: StrPath | None, subset: str | None, notes: list[str]
) -> list[Candidate]:
    if isinstance(source, Dataset) or Path(source).suffix.lower() not in _TABLE_ENDINGS:
        return _from_dataset(read_dataset(source, images=images, subset=subset), notes)
    try:
        listed = read_question_table(source, images, notes)
    except MissingColumnError:
        if (dataset := _table_of_boxes(source, images, subset)) is None:
            raise
        return _from_dataset(dataset, notes)
    if subset:
        raise UsageError("`subset=` is for a dataset, not for a table of questions.")
    return listed


def _table_of_boxes(path: StrPath, images: StrPath | None, subset: str | None) -> Dataset | None:
    """A table without boxes may be questions whose answers have another heading. As labels, each no would be a yes."""
    try:
        dataset = read_dataset(path, images=images, subset=subset)
    except HowhardError:
        return None
    return dataset if dataset.has_boxes else None


def _from_dataset(dataset: Dataset, notes: list[str]) -> list[Candidate]:
    notes += dataset.notes
    rows = dataset.images.join(_contents(dataset), on="image", how="left", maintain_order="left")
    rows = _without(rows, pl.col("path").is_null(), "have no image file (see `images=`)", notes)
    rows = _without(rows, pl.col("plain").list.len().fill_null(0) == 0, "have no plain object to ask about", notes)
    # A class that no image plainly shows would always mean no.
    classes = tuple(sorted({name for names in rows["plain"].to_list() for name in names}))
    checked = None if dataset.absent is None else _checked_absent(dataset.absent, set(classes))
    candidates = [
        Candidate(
            name,
            FileRef.at(file_path(path)),
            tuple(plain),
            classes if checked is None else checked.get(name, ()),
            frozenset(seen),
            ease,
        )
        for name, path, plain, seen, ease in rows.select("image", "path", "plain", "seen", "ease").iter_rows()
    ]
    has_no = [any(target not in image.vetoed for target in image.maybe_absent) for image in candidates]
    lacking = [image.name for image, has in zip(candidates, has_no, strict=True) if not has]
    why = "hold every class" if checked is None else "have no class that is known to be absent"
    _note_left_out(lacking, f"{why}, so cannot take a no question", notes)
    if not any(has_no):
        raise HowhardError(
            f"No image in {dataset.source} can take both a yes and a no question. {' '.join(notes)} "
            "You can give your own questions in an image,target,present table."
        )
    return list(compress(candidates, has_no))


def _contents(dataset: Dataset) -> pl.DataFrame:
    """An object that was not boxed is there, but may be of any size, so its image does not count as easy."""
    label, area = pl.col("label"), (pl.col("right") - pl.col("left")) * (pl.col("bottom") - pl.col("top"))
    objects = dataset.objects.select("image", "label", is_plain=~pl.col("difficult").fill_null(False), area=area)
    unboxed = dataset.incomplete.select("image", "label", is_plain=False, area=0.0)
    return (
        pl.concat([objects, unboxed], how="vertical_relaxed")
        .group_by("image")
        .agg(plain=label.filter("is_plain").unique().sort(), seen=label.unique(), ease=pl.min("area").fill_null(0))
    )


def _checked_absent(absent: pl.DataFrame, shown: set[str]) -> dict[str, tuple[str, ...]]:
    """The classes that annotators looked for and did not find. Those that some image shows are preferred."""
    lists = absent.group_by("image").agg(pl.col("label").unique().sort())
    return {image: tuple([name for name in names if name in shown] or names) for image, names in lists.iter_rows()}


def _without(rows: pl.DataFrame, unusable: pl.Expr, why: str, notes: list[str]) -> pl.DataFrame:
    _note_left_out(rows.filter(unusable)["image"].to_list(), why, notes)
    return rows.filter(~unusable)


def _note_left_out(names: list[str], why: str, notes: list[str]) -> None:
    if names:
        notes.append(f"{len(names):,} of the images {why}, and were left out: {some_of(names)}.")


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
    notes += [*table.notes, *merges]
    rows = pl.DataFrame({"image": one_name_each(table.text("image")), "target": classes, "present": present})
    files = [ref.id for ref in refs]
    names = [relpath(file, folder) for file in files]
    # One flat folder that the user names stands for whatever folder the table has.
    is_flat = images is not None and all(Path(name).name == name for name in names)
    found = matches(Listed(rows["image"], beside=Path(folder)), Listed(names, files), by_stem=is_flat)
    notes += filter(None, [found.how])
    rows = rows.with_columns(file=found.positions)
    if (clash := rows.select(pl.col("present").n_unique().over("image", "target") > 1).to_series()).any():
        table.reject("target", clash, "is said to be both present in this image and absent from it")
    if len(missing := rows.filter(file=-1)["image"].unique(maintain_order=True)):
        if len(missing) == rows["image"].n_unique():
            raise HowhardError(f"No image in {path} is under {folder}: {some_of(missing)}. See `images=`.")
        notes.append(f"{len(missing):,} of the images in {path} have no file under {folder}: {some_of(missing)}.")
    targets: dict[tuple[str, int], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for image, target, is_there, file in rows.filter(pl.col("file") >= 0).unique(maintain_order=True).rows():
        targets[image, file][0 if is_there else 1].append(target)
    return [
        Candidate(name, refs[file], tuple(yes), tuple(no), is_listed=True)
        for (name, file), (yes, no) in targets.items()
    ]
