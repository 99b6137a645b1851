"""A model's predictions, read into the images and classes of the ground truth."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.data.datasets import assembly, locating
from howhard.data.datasets.annotations import coco
from howhard.data.datasets.annotations.labels import label_rows
from howhard.data.datasets.annotations.yolo_labels import is_label_name, names_in, read_labels
from howhard.data.datasets.dataset import OBJECT_SCHEMA, Dataset
from howhard.data.tables.join import match_names
from howhard.data.tables.spelling import spelling_key, tidy


def read_predictions(source: StrPath | Dataset, truth: Dataset) -> Dataset:
    """Read COCO detections, a YOLO prediction folder, or a table of `image,label`.

    The result has the images of `truth`: all of them for detections, where no entry means that nothing was
    found, and for labels only those that have a row.
    """
    if isinstance(source, Dataset):
        return _aligned(truth, source.format, source.source, source.objects, source.images["image"])
    path = Path(source)
    if not path.exists():
        raise HowhardError(f"{path} does not exist.")
    if path.is_dir():
        return _from_yolo(path, truth)
    if path.suffix.lower() == ".json":
        return _from_coco(path, truth)
    rows = label_rows(path, predicted=True)
    return _aligned(truth, "table", path, rows.drop_nulls("label"), rows["image"].unique(maintain_order=True))


def _from_yolo(folder: Path, truth: Dataset) -> Dataset:
    home = folder / "labels" if (folder / "labels").is_dir() else folder
    files = {locating.without_ending(n): locating.inside(home, n) for n in locating.files_under(home, is_label_name)}
    if not files:
        raise HowhardError(f"{folder} holds no YOLO label files. Predict with save_txt=True save_conf=True.")
    # A detector trained on COCO numbers its 80 classes from 0, with none of the gaps in COCO's ids.
    numbers = truth.class_ids if truth.format == "yolo" else range(len(truth.classes))
    names = names_in([home, folder]) or dict(zip(numbers, truth.classes, strict=True))
    objects, place = read_labels(files.items(), names, truth.keypoint_shape)
    assembly.check_predicted_boxes(objects, place)
    found = _aligned(truth, "yolo", folder, objects, pl.Series(list(files)))
    if truth.format == "yolo":
        return found
    numbering = _spelled_out({str(number): name for number, name in names.items()})
    return replace(found, notes=(*found.notes, f"Class numbers in {folder} were read as: {numbering}."))


def _from_coco(file: Path, truth: Dataset) -> Dataset:
    content = coco.read_detections(file)
    annotations = content if isinstance(content, list) else content.annotations
    objects = coco.annotation_frame(annotations, file).with_row_index()
    records = objects["record"].unique(maintain_order=True).to_list()
    if isinstance(content, list):
        names, labels = _names_of_ids(records, truth), _labels_of_ids(objects["category"], truth, file)
    else:
        names = dict(zip((str(image.id) for image in content.images), content.file_names(), strict=True))
        labels = content.labels() or _labels_of_ids(objects["category"], truth, file)
    listed = pl.Series([names.get(record, f"id {record}") for record in records], dtype=pl.String)
    objects = objects.with_columns(
        image=pl.col("record").replace(records, listed), label=pl.col("category").replace(labels)
    )
    objects, _, notes = _on_true_images(objects, listed, truth, file)
    if isinstance(content, list) and truth.format != "coco":
        notes.append(f"Category ids in {file} were read as: {_spelled_out(labels)}.")
    objects = assembly.as_fractions(objects, truth.images)
    assembly.check_predicted_boxes(objects, lambda row: coco.place(annotations[objects["index"][row]], file))
    return _finished(truth, "coco", file, objects, truth.images, notes)


def _names_of_ids(ids: Sequence[str], truth: Dataset) -> dict[str, str]:
    """COCO's own ids; for other formats, a file's name, or the number that its name spells."""
    images = truth.images
    if truth.format == "coco":
        if images["record"].is_duplicated().any():
            raise HowhardError(f"The files of {truth.source} reuse image ids. Choose one with --subset.")
        if not set(ids).isdisjoint(images["record"]):
            return dict(images.select("record", "image").iter_rows())
    digits = pl.col("image").str.extract(r"(?:^|[/\\])(\d[\d_]*)(?:\.\w+)?$").str.replace_all("_", "")
    numbered = images.select(digits.str.replace(r"^0+(\d)", "$1").alias("id"), "image").drop_nulls()
    return {**dict(zip(ids, ids, strict=True)), **dict(numbered.filter(pl.col("id").is_unique()).iter_rows())}


def _labels_of_ids(ids: pl.Series, truth: Dataset, file: Path) -> dict[str, str]:
    labels = dict(zip(map(str, truth.class_ids), truth.classes, strict=True))
    used = set(ids)
    unknown = sorted(used - labels.keys() - set(truth.classes), key=lambda id: (len(id), id))
    # A detector may know more classes than a COCO set has. But if only one side starts at 0, every id is off.
    if unknown and (truth.format != "coco" or ("0" in used) != ("0" in labels) or used.isdisjoint(labels)):
        known = _spelled_out(labels)
        raise HowhardError(
            f"{file} uses category_id {some_of(unknown)}, which {truth.source} lacks (it has {known}). "
            "Use the dataset's ids, or give a COCO file with its own `images` and `categories`."
        )
    return labels


def _spelled_out(labels: dict[str, str]) -> str:
    return some_of(f"{number} for {name}" for number, name in labels.items())


def _aligned(truth: Dataset, kind: str, source: Path, objects: pl.DataFrame, listed: pl.Series) -> Dataset:
    objects, covered, notes = _on_true_images(objects, listed, truth, source)
    has_boxes = kind == "yolo" or ("left" in objects.columns and objects["left"].is_not_null().any())
    return _finished(truth, kind, source, objects, truth.images if has_boxes else covered, notes)


def _on_true_images(
    objects: pl.DataFrame, listed: pl.Series, truth: Dataset, source: Path
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """The objects under the truth's image names, the true images that are listed, and a note on the rest."""
    at = match_names(listed, truth.images["image"])
    if len(at) and (at < 0).all():
        raise HowhardError(
            f"{source} has no prediction for any image of {truth.source}: it names "
            f"{some_of(listed.head(2))}, and they are named like {some_of(truth.images['image'].head(2))}."
        )
    pairs = pl.DataFrame({"image": listed.filter(at >= 0), "true": truth.images["image"].gather(at[at >= 0])})
    objects = objects.join(pairs, on="image", maintain_order="left").with_columns(image="true")
    notes = assembly.counted(listed.filter(at < 0), f"Images in {source} that are not in the dataset, left out")
    return objects, truth.images[np.sort(at[at >= 0])], notes


def _finished(
    truth: Dataset, kind: str, source: Path, objects: pl.DataFrame, images: pl.DataFrame, notes: list[str]
) -> Dataset:
    used = objects["label"].unique().sort().to_list()
    spellings = {spelling_key(name): name for name in truth.classes}
    known = set(truth.classes)
    labels = {name: name if name in known else spellings.get(spelling_key(name), tidy(name)) for name in used}
    numbers = dict(zip(map(str, truth.class_ids), truth.classes, strict=True))
    if used and set(labels.values()).isdisjoint(truth.classes):
        if not set(used) <= numbers.keys():
            raise HowhardError(
                f"{source} predicts {some_of(used)}, but the classes of {truth.source} are {some_of(truth.classes)}."
            )
        labels = {number: numbers[number] for number in used}
        notes = [*notes, f"Labels in {source} were read as class numbers: {_spelled_out(labels)}."]
    unknown = sorted(set(labels.values()) - set(truth.classes))
    notes = notes + assembly.counted(unknown, f"Classes in {source} that the dataset lacks")
    objects = assembly.completed(objects.with_columns(pl.col("label").replace(labels)), OBJECT_SCHEMA)
    first_free = max(truth.class_ids, default=0) + 1
    return replace(
        truth,
        format=kind,
        source=source,
        classes=(*truth.classes, *unknown),
        class_ids=(*truth.class_ids, *range(first_free, first_free + len(unknown))),
        images=images,
        objects=objects,
        notes=tuple(notes),
    )
