"""Label Studio's JSON and JSON-MIN exports: a list of tasks, with regions in per cent of the image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.file_names import is_image_name
from howhard.data.datasets import locating
from howhard.data.datasets.annotations.draft import Draft, Request, file_format, image_folders
from howhard.data.datasets.annotations.drawings import Box, Mark, around, around_ellipse, around_turned, drawn
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.evidence import Evidence
from howhard.data.label_studio_addresses import served_file, without_upload_prefix

_COLUMNS = {"image": pl.String, "width": pl.Float64, "height": pl.Float64, "record": pl.String}


class _Result(msgspec.Struct):
    id: str | int | None = None
    value: dict[str, Any] = {}
    original_width: float | None = None
    original_height: float | None = None


class _Annotation(msgspec.Struct):
    result: list[_Result] | None = None
    was_cancelled: bool | None = None
    skipped: bool | None = None
    ground_truth: bool | None = None
    created_at: str | float | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any]
    id: str | int | None = None
    annotations: list[_Annotation] | None = None
    completions: list[_Annotation] | None = None


def _claims(file: Evidence) -> bool:
    first = file.first()
    return _is_minimal(file) or (isinstance(first.get("data"), dict) and bool(_image_of(first["data"])))


def _is_minimal(file: Evidence) -> bool:
    return {"id", "annotator", "annotation_id"} <= file.first().keys()


def _read(file: Evidence, request: Request) -> Draft:
    if _is_minimal(file):
        tasks = list(map(_expanded, file.json(list[dict[str, Any]], "Label Studio")))
    else:
        tasks = file.json(list[_Task], "Label Studio")
    done: dict[str, list[tuple[_Task, _Annotation]]] = defaultdict(list)
    for task in tasks:
        if len(addresses := _image_of(task.data)) != 1:
            problem = f"several images ({some_of(map(_name_in, addresses))})" if addresses else "no image"
            raise HowhardError(f"{file.path}, task {task.id}: it has {problem}. Only one image to a task is read.")
        own = task.annotations or task.completions or ()
        done[_name_in(addresses[0])] += [(task, one) for one in own if not (one.was_cancelled or one.skipped)]
    # A task that nobody has done is not a picture of nothing. If none is done, the file is only a list of images.
    written = [name for name in done if done[name]] or list(done)
    names, paths = _located(written, file.path, request.images)
    rows = []
    marks: list[Mark] = []
    for name, annotations in zip(names, (done[name] for name in written), strict=True):
        task, chosen = max(reversed(annotations), key=lambda pair: _rank(pair[1]), default=(_Task({}), _Annotation()))
        sized = next((result for result in chosen.result or () if result.original_width), _Result())
        rows.append((name, sized.original_width, sized.original_height, None if task.id is None else str(task.id)))
        marks += _marks(chosen.result or (), name, f"{file.path}, task {task.id}")
    notes = counted(sorted(done.keys() - written), "Tasks with no annotation, left out")
    several = [name for name in done if len(done[name]) > 1]
    notes += counted(several, "Images annotated more than once, of which the ground truth or else the latest was read")
    images = pl.DataFrame(rows, _COLUMNS, orient="row").with_columns(path=pl.Series(paths, dtype=pl.String))
    return drawn(images, marks, notes, in_pixels=False)


def _rank(annotation: _Annotation) -> tuple[bool, str]:
    return bool(annotation.ground_truth), str(annotation.created_at or "")


def _expanded(record: dict[str, Any]) -> _Task:
    """JSON-MIN writes a task's data, its `id`, each control's values, and then who annotated it."""
    data = dict(takewhile(lambda item: item[0] != "id", record.items())) or record
    after = dropwhile(lambda item: item[0] != "id", record.items())
    controls = [value for key, value in takewhile(lambda item: item[0] != "annotator", after) if key != "id"]
    values = [value for control in controls for value in (control if isinstance(control, list) else [control])]
    results = [
        {"value": value} | {side: value.get(side) for side in ("original_width", "original_height")}
        if isinstance(value, dict)
        else {"value": {"choices": [value]}}
        for value in values
        if value not in data.values()
    ]
    done = [{"result": results, "created_at": record.get("created_at")}] if record.get("annotation_id") else []
    try:
        return msgspec.convert({"data": data, "id": record.get("id"), "annotations": done}, _Task, strict=False)
    except msgspec.ValidationError as error:
        raise HowhardError(f"Task {record.get('id')} is not in Label Studio's JSON-MIN format: {error}.") from error


def _image_of(data: dict[str, Any]) -> list[str]:
    if isinstance(data.get("image"), str):
        return [data["image"]]
    texts = (text for value in data.values() for text in (value if isinstance(value, list) else [value]))
    return list(dict.fromkeys(text for text in texts if isinstance(text, str) and is_image_name(_name_in(text))))


def _name_in(address: str) -> str:
    """The file's path in an upload's, a local storage's or a bucket's address, without host or signature."""
    if "://" not in address and not address.startswith("/data/"):
        return address
    path = address.split("://", 1)[1].partition("/")[2] if "://" in address else address
    return served_file(address) or unquote(path.partition("?")[0]).lstrip("/")


def _located(written: Sequence[str], file: Path, folder: Path | None) -> tuple[list[str], list[str | None]]:
    """The copies in an export keep their upload prefix, so names are tried with it and without."""
    bare = list(map(without_upload_prefix, written))
    names = bare if len(set(bare)) == len(bare) else list(written)
    spellings = [list(written), names, [locating.base_name(name) for name in names]]
    unique = (own for own in spellings if len(set(own)) == len(own))
    found = (locating.locate_images(own, image_folders(file, folder), folder) for own in unique)
    return names, min(found, key=lambda paths: paths.count(None))


def _marks(results: Sequence[_Result], image: str, where: str) -> Iterator[Mark]:
    """A region's shape, its labels and its answers to other questions are separate results with one id."""
    regions: dict[object, list[_Result]] = defaultdict(list)
    for number, result in enumerate(results):
        regions[result.id or number].append(result)
    for own in regions.values():
        value = {key: part for result in own for key, part in result.value.items()}
        try:
            box = _box(value, own[0].original_width or 100, own[0].original_height or 100)
            labels = [label for key, listed in value.items() if key.endswith("labels") for label in listed]
            labels = labels or [*value.get("choices", ()), *(path[-1] for path in value.get("taxonomy", ()))]
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            raise HowhardError(f"{where}: a region lacks a number, or its labels are no list.") from error
        # One region is one object, whatever else is said of it.
        yield from (Mark(image, str(label), box, where) for label in ((labels or [""])[:1] if box else labels))


def _box(value: dict[str, Any], width: float, height: float) -> Box | None:
    """In fractions. Shapes turn in pixels, where a circle is round, and a rectangle turns about its first corner."""
    across, down, degrees = width / 100, height / 100, float(value.get("rotation") or 0)
    value = value | {
        key: float(value[key]) for key in ("x", "y", "width", "height", "radiusX", "radiusY") if key in value
    }
    if "points" in value:
        box = around((float(x) * across, float(y) * down) for x, y in value["points"])
    elif "radiusX" in value:
        x, y = value["x"] * across, value["y"] * down
        box = around_ellipse(x, y, value["radiusX"] * across, value["radiusY"] * down, degrees)
    elif "height" in value:
        x, y = value["x"] * across, value["y"] * down
        box = around_turned((x, y, x + value["width"] * across, y + value["height"] * down), degrees, (x, y))
    else:
        return None
    return box[0] / width, box[1] / height, box[2] / width, box[3] / height


FORMAT = file_format("label-studio", "Label Studio JSON", _claims, _read)
