"""The formats of predictions, and which of them a path is in."""

from howhard.core.errors import HowhardError
from howhard.data import walking
from howhard.data.datasets.annotations import lookalikes, tabular
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions import (
    box_table,
    class_table,
    coco_file,
    coco_results,
    label_table,
    named_text,
    text_files,
    ultralytics_json,
    voc_results,
    yolo_classes,
    yolo_text,
)
from howhard.data.datasets.predictions.output import Format

# The first that claims a path reads it, so the more particular come first.
FORMATS = (
    ultralytics_json.FORMAT,
    coco_results.FORMAT,
    coco_file.FORMAT,
    voc_results.FORMAT,
    yolo_classes.FORMAT,
    yolo_text.FORMAT,
    named_text.FORMAT,
    box_table.FORMAT,
    class_table.FORMAT,
    label_table.FORMAT,
)

_AS_TABLE = "Save a table with the columns image, label, confidence and, for boxes, xmin, ymin, xmax and ymax."


def find_format(path: Evidence, truth: Dataset) -> tuple[Format, Evidence]:
    """With the file or folder to read. Of an Ultralytics run's folder, that may be its `predictions.json`."""
    if _is_summary(path, truth):
        raise HowhardError(
            f"{path.path} looks like Ultralytics' summary, which names no image. Add an `image` column, or predict "
            "with save_txt=True save_conf=True."
        )
    results = [Evidence(file) for file in walking.files_in(path.path, lambda name: name.endswith("predictions.json"))]
    for candidate in (path, *results[:1]):
        if found := next((own for own in FORMATS if own.claims(candidate, truth)), None):
            return found, candidate
    raise _refusal(path)


def _is_summary(file: Evidence, truth: Dataset) -> bool:
    """Whether the column that passes for the images' is Ultralytics' `name`, which holds classes."""
    if file.table is None or file.table.headers["image"] != "name" or not file.column("class"):
        return False
    return not set(file.table.frame["image"]).isdisjoint(truth.classes)


def _refusal(path: Evidence) -> HowhardError:
    if path.is_folder:
        if lines := text_files.first_lines(text_files.text_files(path).values()):
            return HowhardError(f"{path.path} holds text files with lines such as {lines[0][:80]!r}. {_AS_TABLE}")
        return HowhardError(
            f"{path.path} holds no YOLO label files. Predict with save_txt=True save_conf=True, or give one file."
        )
    if path.column("PredictionString"):
        look = f"looks like a Kaggle submission, with all of an image's boxes in one cell. {_AS_TABLE}"
    elif path.table is not None:
        problem = "boxes in columns that are not known" if tabular.hints_at_boxes(path) else "no 'prediction' column"
        look = f"has {problem}: it is {lookalikes.contents(path)}. {_AS_TABLE}"
    elif path.problem and not (path.keys or path.first()):
        return path.problem
    else:
        look = f"is not a model's predictions: it holds {lookalikes.contents(path)}. {_AS_TABLE}"
    return HowhardError(f"{path.path} {look}")
