"""A model's predictions, read into the images and classes of the ground truth."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.core.text import decoding
from howhard.data.datasets import assembly, boxes
from howhard.data.datasets.dataset import CORNERS, OBJECT_SCHEMA, Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions import fit, pairings
from howhard.data.datasets.predictions.classes import checked_classes
from howhard.data.datasets.predictions.formats import find_format
from howhard.data.datasets.predictions.output import Layout, Output, Pairing


def read_predictions(source: StrPath | Dataset, truth: Dataset) -> Dataset:
    """Read a model's predictions in any format that `docs/datasets.md` lists, and check the reading against the truth.

    Args:
        source: A file or a folder of predictions, or a `Dataset` whose objects have confidences.
        truth: The annotated images that the model ran on.

    Returns:
        The predictions under the truth's names for images and classes. A detector's have all of the truth's images,
        as no entry means that it found nothing. A classifier's have only the images that it labelled.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("truth.csv").write_text("image,label\\na.jpg,cat\\nb.jpg,dog\\n")
        >>> _ = Path("model.csv").write_text("image,prediction\\na,Cat\\n")
        >>> found = howhard.read_predictions("model.csv", howhard.read_dataset("truth.csv"))
        >>> found.objects.select("image", "label").rows()
        [('a.jpg', 'cat')]
    """
    if isinstance(source, Dataset):
        found = _aligned(_output_of(source), truth, source.source)
        return replace(found, format=source.format, recognised=source.recognised)
    if not (path := Path(source)).exists():
        raise HowhardError(f"{path} does not exist.")
    with decoding() as code_pages:
        own, file = find_format(Evidence(path), truth)
        output = own.read(file, truth)
    found = _aligned(output, truth, path)
    return replace(found, format=own.name, recognised=own.title, notes=(*found.notes, *file.notes, *code_pages))


def _output_of(found: Dataset) -> Output:
    rows = found.objects.rename({"image": "key"})
    layouts = [Layout(boxes.XYXY, False, CORNERS)] if found.has_boxes or found.detects else []
    return Output(
        rows, found.images["image"], lambda row: f"{found.source}, image {rows['key'][row]}", layouts, has_names=True
    )


def _aligned(output: Output, truth: Dataset, source: Path) -> Dataset:
    if output.layouts and truth.detects and not truth.has_boxes:
        raise HowhardError(f"{source} has boxes, but none of {truth.source} could be placed. {' '.join(truth.notes)}")
    output = replace(output, rows=output.rows.with_row_index("row"))
    ways = list(output.pairings) or [pairings.by_name(output.keys, truth)]
    if output.layouts:
        reading, notes = fit.checked_reading(output, ways, truth, source)
        pairing, objects = reading.pairing, reading.objects(output.rows, truth)
    else:
        pairing, objects, notes = ways[0], fit.on_images(output.rows, ways[0]), []
    notes = [*output.notes, *notes, *_unpaired(output.keys, pairing, truth, source)]
    _check_confidences(objects, output)
    if output.layouts:
        _check_boxes(objects, output, source)
        if objects.height and objects["left"].is_null().all():
            notes.append(f"The boxes in {source} were not used: they are in pixels, and no image's size is known.")
    labels, numbering = checked_classes(objects, output, truth, source)
    unknown = sorted(set(labels.values()) - set(truth.classes))
    notes += [*numbering, *assembly.counted(unknown, f"Classes in {source} that the dataset lacks")]
    covered = [pairing.images[key] for key in output.keys if key in pairing.images]
    first_free = max(truth.class_ids, default=0) + 1
    return replace(
        truth,
        source=source,
        classes=(*truth.classes, *unknown),
        class_ids=(*truth.class_ids, *range(first_free, first_free + len(unknown))),
        images=truth.images if output.layouts else truth.images.filter(pl.col("image").is_in(covered)),
        objects=assembly.completed(objects.with_columns(pl.col("label").replace(labels)), OBJECT_SCHEMA),
        notes=tuple(notes),
        detects=bool(output.layouts),
    )


def _unpaired(keys: pl.Series, pairing: Pairing, truth: Dataset, source: Path) -> list[str]:
    lost = [f"id {key}" if key.isdecimal() else key for key in keys if key not in pairing.images]
    if lost and len(lost) == len(keys):
        raise HowhardError(
            f"{source} has no prediction for any image of {truth.source}: it names {some_of(lost[:2])}, and they are "
            f"named like {some_of(truth.images['image'].head(2))}. {' '.join(pairing.notes)}".strip()
        )
    return [*assembly.counted(lost, f"Images in {source} that are not in the dataset, left out"), *pairing.notes]


def _check_confidences(objects: pl.DataFrame, output: Output) -> None:
    if not (wrong := objects.filter(~pl.col("confidence").is_between(0, 1.001))).is_empty():
        raise HowhardError(
            f"{output.place(wrong['row'][0])}: {wrong['confidence'][0]:.7g} is not a confidence, which is from 0 to 1. "
            "Check the order of the columns; divide percentages by 100, and put raw scores through a sigmoid."
        )


def _check_boxes(objects: pl.DataFrame, output: Output, source: Path) -> None:
    """Boxes stay as the model gave them, unless no model could have meant them so."""
    assembly.check_predicted_boxes(objects, output.place)
    if 5 * (inverted := objects.filter(assembly.IS_INVERTED)).height > objects.height:
        raise HowhardError(
            f"{output.place(inverted['row'][0])}: the box ends before it starts, as do {inverted.height:,} of the "
            f"{objects.height:,} in {source}. Check the order of the columns."
        )
