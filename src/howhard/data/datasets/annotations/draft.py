"""A format's module says what its files say, as a draft. Finding the images and checking the boxes is common to all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.data import walking
from howhard.data.datasets import assembly, locating
from howhard.data.datasets.dataset import IMAGE_SCHEMA, OBJECT_SCHEMA, PAIR_SCHEMA, Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.orientation import Habit, Pixels, placed
from howhard.data.splits import same_subset, split_of
from howhard.data.tables.spelling import one_spelling_each

Parts = Sequence[Evidence]
"""The files or folders that a format has claimed."""


@dataclass(frozen=True)
class Request:
    source: Path
    images: Path | None = None
    subset: str | None = None
    boxes_in: Pixels | None = None


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    find: Callable[[Evidence], Parts]
    """What is this format's of a file or folder, on positive evidence."""
    read: Callable[[Parts, Request], Dataset]
    at_root: Callable[[Path], Parts] = lambda _: ()
    """As `find`, for a layout that is unmistakable from the top of a folder."""


@dataclass(frozen=True)
class Draft:
    images: pl.DataFrame
    """`image` as written, and any other column of a dataset's. `split` is the file's own division."""
    objects: pl.DataFrame
    place: assembly.Place = str
    classes: dict[str, int] | None = None
    """With their numbers, where the format declares them. Else labels were typed, perhaps in several ways."""
    notes: Sequence[str] = ()
    in_pixels: bool = True
    habit: Habit = field(default_factory=Habit)
    max_overhang: float = assembly.MAX_OVERHANG
    first_number: int = 0
    keeps_names: bool = False
    """Whether an image goes by the name that was written, even where its file is found."""
    absent: pl.DataFrame | None = None
    incomplete: pl.DataFrame = field(default_factory=PAIR_SCHEMA.to_frame)


def file_format(
    name: str, title: str, claims: Callable[[Evidence], bool], read: Callable[[Evidence, Request], Draft]
) -> Format:
    """A format in which one file annotates many images. A folder may hold one for each subset."""
    return Format(name, title, lambda path: path.claimed(claims), lambda files, asked: read_files(files, asked, read))


def finished(draft: Draft, request: Request) -> Dataset:
    images = assembly.completed(draft.images, IMAGE_SCHEMA)
    objects = assembly.completed(draft.objects, OBJECT_SCHEMA).with_row_index("row")
    objects = objects.join(images, on="image", how="semi", maintain_order="left")
    notes = list(draft.notes)
    if (detects := objects["left"].is_not_null().any()) or not draft.in_pixels:
        images, objects, turned = placed(
            images, objects, in_pixels=draft.in_pixels, habit=draft.habit, boxes_in=request.boxes_in
        )
        objects, repairs = assembly.checked_boxes(objects, draft.place, draft.max_overhang)
        notes += [*turned, *repairs]
    if (classes := draft.classes) is None:
        labels, merges = one_spelling_each(objects["label"])
        objects, notes = objects.with_columns(labels), notes + merges
        classes = {label: number for number, label in enumerate(labels.unique().sort(), draft.first_number)}
    images, objects = images.select(IMAGE_SCHEMA.names()), objects.select(OBJECT_SCHEMA.names())
    dataset = Dataset("", request.source, tuple(classes), tuple(classes.values()), images, objects, tuple(notes))
    return replace(dataset, absent=draft.absent, incomplete=draft.incomplete, detects=detects)


def read_files(files: Parts, request: Request, read: Callable[[Evidence, Request], Draft]) -> Dataset:
    """`subset` chooses among the files by their names, or else among each file's own divisions."""
    names = [subset_name(file.path) for file in files]
    named = [file for file, name in zip(files, names, strict=True) if same_subset(request.subset or "", name)]
    drafts = [(file.path, read(file, request)) for file in (named if request.subset and named else files)]
    if request.subset and not named:
        own = [split for _, draft in drafts for split in _splits(draft)]
        if not any(same_subset(request.subset, split) for split in own):
            raise unknown_subset(request.subset, request.source, own or (names if len(names) > 1 else []))
        drafts = [(file, _only(draft, request.subset)) for file, draft in drafts]
    located = [_located(draft, file, request.images, qualified=len(drafts) > 1) for file, draft in drafts]
    dataset = _merged([finished(draft, request) for draft in located], [draft.classes is None for draft in located])
    return dataset if request.subset else replace(dataset, notes=(*dataset.notes, *_unannotated(files, request.source)))


def _unannotated(files: Parts, source: Path) -> list[str]:
    """Where each subset's folder has its own file, a note on the folders of images that have none."""
    homes, folders = {file.path.parent for file in files}, walking.folders_in(source)
    if not all(home in folders and split_of(home.name) for home in homes):
        return []
    others = [folder.name for folder in folders if folder not in homes and Evidence(folder).holds_images]
    return assembly.counted(others, "Folders of images with no annotations of their own, left out")


def subset_name(file: Path) -> str:
    """`val2017` for `instances_val2017.json`; `valid` for `valid/_annotations.coco.json`."""
    words = file.stem.replace("-", "_").split("_")
    folder = file.absolute().parent.name
    if split := next(filter(split_of, (*reversed(words), folder)), None):
        return split
    return folder if file.name.startswith("_") else file.stem.rpartition("_")[2]


def unknown_subset(subset: str, source: Path, known: Sequence[str]) -> HowhardError:
    choices = f"Choose from: {', '.join(known[:12])}." if known else "It has no subsets."
    return HowhardError(f"{source} has no subset {subset!r}. {choices}")


def image_folders(file: Path, images: Path | None) -> list[Path]:
    """Where exporters put the images of an annotation file."""
    subset = subset_name(file)
    roots = [images] if images else [file.parent, Path(locating.inside(file.parent, ".."))]
    homes = (f"images/{subset}", subset, f"{subset}/images", "images", "", "data", "JPEGImages", file.stem)
    return [*(root / home for home in homes for root in roots), *([] if images else [Path()])]


def _splits(draft: Draft) -> list[str]:
    return draft.images["split"].drop_nulls().unique().sort().to_list() if "split" in draft.images else []


def _only(draft: Draft, subset: str) -> Draft:
    wanted = [split for split in _splits(draft) if same_subset(subset, split)]
    images = draft.images.filter(pl.col("split").is_in(wanted)) if wanted else draft.images.clear()
    return replace(draft, images=images.unique("image", keep="first", maintain_order=True))


def _located(draft: Draft, file: Path, folder: Path | None, *, qualified: bool) -> Draft:
    """With each image's file, whose path is then its name."""
    images = draft.images.unique("image", keep="first", maintain_order=True) if draft.keeps_names else draft.images
    _require_once(images["image"], file)
    if "path" not in images:
        paths = locating.locate_images(images["image"].to_list(), image_folders(file, folder), folder)
        images = images.with_columns(path=pl.Series(paths, dtype=pl.String))
    written = f"{subset_name(file)}/" + pl.col("image") if qualified else pl.col("image")
    new = written if draft.keeps_names and not qualified else pl.coalesce("path", written)
    images = images.with_columns(new=new, annotation=pl.lit(str(file)))

    def renamed(rows: pl.DataFrame) -> pl.DataFrame:
        named = rows.join(images.select("image", "new"), on="image", how="left", maintain_order="left")
        return named.with_columns(image="new").drop("new")

    return replace(
        draft,
        images=images.with_columns(image="new"),
        objects=renamed(draft.objects),
        absent=None if draft.absent is None else renamed(draft.absent),
        incomplete=renamed(draft.incomplete),
    )


def _require_once(images: pl.Series, source: Path) -> None:
    if (repeated := images.is_duplicated()).any():
        twice = some_of(images.filter(repeated).unique(maintain_order=True))
        raise HowhardError(f"{source} lists {twice} more than once. Give a file that names each once.")


def _merged(parts: Sequence[Dataset], were_typed: Sequence[bool]) -> Dataset:
    images, objects = pl.concat(part.images for part in parts), pl.concat(part.objects for part in parts)
    _require_once(images["image"], parts[0].source)
    numbers, notes = _class_numbers(parts), [note for part in parts for note in part.notes]
    if len(parts) > 1 and all(were_typed):
        labels, merges = one_spelling_each(objects["label"])
        objects, notes = objects.with_columns(labels), notes + merges
        numbers = {label: number for number, label in enumerate(labels.unique().sort())}
    absent = [part.absent for part in parts if part.absent is not None]
    return replace(
        parts[0],
        classes=tuple(numbers),
        class_ids=tuple(numbers.values()),
        images=images,
        objects=objects,
        notes=tuple(notes),
        detects=any(part.detects for part in parts),
        absent=pl.concat(absent) if absent else None,
        incomplete=pl.concat(part.incomplete for part in parts),
    )


def _class_numbers(parts: Sequence[Dataset]) -> dict[str, int]:
    """Each class keeps its number, unless an earlier file gave that to another class."""
    numbers: dict[str, int] = {}
    taken: set[int] = set()
    for part in parts:
        for label, number in zip(part.classes, part.class_ids, strict=True):
            if label not in numbers:
                numbers[label] = next(free for free in count(number) if free not in taken)
                taken.add(numbers[label])
    return numbers
