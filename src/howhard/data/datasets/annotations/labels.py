"""Image-level labels: a folder for each class, or a table of `image,label`."""

from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.files import is_image_name
from howhard.data.datasets import assembly, locating
from howhard.data.datasets.dataset import IMAGE_SCHEMA, OBJECT_SCHEMA, Dataset
from howhard.data.tables.join import one_name_each
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.scores import IMAGE_COLUMN_NAMES
from howhard.data.tables.spelling import spelling_key

_SUBSET_FOLDERS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_TRUE_NAMES = ("label", "class", "class_name", "category", "labels", "target")
_PREDICTED_NAMES = ("prediction", "predicted", "predicted_label", "predicted_class", "pred")


def read_class_folders(root: Path, subset: str | None) -> Dataset:
    """`root/CLASS/…`, or `root/SUBSET/CLASS/…`."""
    folders = [folder.name for folder in locating.folders_in(root)]
    subsets = folders if {name.lower() for name in folders} <= _SUBSET_FOLDERS else []
    if subset and subset not in subsets:
        raise locating.unknown_subset(subset, root, subsets)
    depth = 1 if subsets else 0
    names = [name.split("/") for name in locating.files_under(root, is_image_name)]
    names = [parts for parts in names if subset in (None, parts[0]) and not parts[0].startswith(".")]
    rows = [(locating.inside(root, "/".join(parts)), parts[depth]) for parts in names if len(parts) > depth + 1]
    if not rows:
        raise HowhardError(
            f"{root} is not an annotated dataset: it holds no VOC XML, COCO JSON or YOLO labels, and no "
            "folder of images for each class."
        )
    objects, notes = assembly.with_merged_labels(pl.DataFrame(rows, ["image", "label"], orient="row"))
    loose = ["/".join(parts) for parts in names if len(parts) <= depth + 1]
    notes += assembly.counted(loose, "Images in no class's folder, left out")
    return _labelled("folders", root, objects.select("image", path="image"), objects, notes)


def read_label_table(file: Path, images: Path | None, subset: str | None) -> Dataset:
    """A row for each label of an image. An empty label means that the image has none."""
    rows, notes = assembly.with_merged_labels(label_rows(file, predicted=False))
    if subset:
        known = rows["split"].drop_nulls().unique().sort().to_list() if "split" in rows.columns else []
        if not (spellings := [name for name in known if spelling_key(name) == spelling_key(subset)]):
            raise locating.unknown_subset(subset, file, known)
        rows = rows.filter(pl.col("split").is_in(spellings))
    names = rows["image"].unique(maintain_order=True)
    folders = [images] if images else [file.parent, file.parent / "images", file.with_suffix(""), Path()]
    paths = pl.Series("path", locating.locate_images(names.to_list(), folders, images), pl.String)
    objects = rows.drop_nulls("label").unique(["image", "label"], keep="first", maintain_order=True)
    table = pl.DataFrame([names, paths]).with_columns(annotation=pl.lit(str(file)))
    return _labelled("table", file, table, objects, notes)


def label_rows(file: Path, *, predicted: bool) -> pl.DataFrame:
    """Columns `image` and `label`, and `confidence` and `split` where the table has them."""
    # A table of predictions often has the true label too, so a column that says "prediction" comes first.
    first, *others = (*_PREDICTED_NAMES, *_TRUE_NAMES) if predicted else _TRUE_NAMES
    optional = {"confidence": ("conf", "probability", "prob", "score")} if predicted else {"split": ("subset",)}
    table = read_table(file, Columns({"image": IMAGE_COLUMN_NAMES, first: others}, optional, headerless=True))
    # A data frame with a gap in it saves class 3 as 3.0.
    labels = table.frame[first].cast(pl.String).str.replace(r"^(\d+)\.0$", "$1").alias("label")
    if (listed := labels.str.contains(r"""^\[(['"\d].*)?\]$""")).any():
        table.reject(first, listed, "is a list. Give each label a row of its own")
    columns = [one_name_each(table.text("image")), labels]
    if predicted and "confidence" in table:
        columns.append(table.numbers("confidence"))
    if not predicted and "split" in table:
        columns.append(table.frame["split"].cast(pl.String))
    return pl.DataFrame(columns)


def _labelled(kind: str, source: Path, images: pl.DataFrame, objects: pl.DataFrame, notes: list[str]) -> Dataset:
    classes = tuple(objects["label"].unique().sort())
    images, objects = assembly.completed(images, IMAGE_SCHEMA), assembly.completed(objects, OBJECT_SCHEMA)
    return Dataset(kind, source, classes, tuple(range(len(classes))), images, objects, tuple(notes))
