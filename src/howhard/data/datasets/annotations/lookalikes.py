"""Say what a path that no format claims looks like, and how to get it in."""

import re
from collections import Counter
from collections.abc import Callable

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.file_names import is_image_name
from howhard.data import walking
from howhard.data.datasets.annotations import tabular
from howhard.data.datasets.evidence import Evidence

_EXPORT = "Export it as COCO JSON, Pascal VOC or YOLO."
_CONVERT = "Convert it to COCO JSON, for instance with Datumaro or FiftyOne."
_ONE_FILE = "Give the dataset's folder."
_NUMBER = r"-?\d[\d.e+-]*"


def _has(*keys: str) -> Callable[[Evidence], bool]:
    return lambda file: set(keys) <= file.keys or set(keys) <= file.first().keys()


def _says(pattern: str) -> Callable[[Evidence], bool]:
    return lambda file: bool(re.search(pattern, file.head[:4000], re.MULTILINE))


_LOOKS: tuple[tuple[Callable[[Evidence], bool], str, str], ...] = (
    (lambda file: is_image_name(file.path.name), "an image, one file of a dataset", _ONE_FILE),
    (lambda file: file.ending in (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"), "an archive", "Unpack it first."),
    (_says(r"\Aversion https://git-lfs"), "a Git LFS pointer", "Run `git lfs pull`."),
    (lambda file: file.ending in (".tfrecord", ".record", ".mat", ".pkl", ".npy"), "a binary file", _CONVERT),
    (_has("image_id", "category_id"), "a model's COCO results", "Give it as predictions, beside its ground truth."),
    (_says(r'"(_via_\w+|shape_attributes)"|region_shape_attributes'), "VGG Image Annotator's own", _EXPORT),
    (_says(r'"coordinates"\s*:\s*\{\s*"(x|y|width|height)"'), "Create ML JSON", _EXPORT),
    (_says(r'"(geometryType|classTitle)"'), "Supervisely JSON", _EXPORT),
    (_says(r'"(Labeled Data|data_row)"'), "a Labelbox export", _CONVERT),
    (_says(r'"(visitedFrames|sourceConnection)"|"asset"\s*:'), "a VoTT project", "Export it as Pascal VOC or CSV."),
    (_says(r'"box2d"'), "BDD100K or Scalabel JSON", _CONVERT),
    (_says(r"\APixel Value, ?Class"), "the classes of Roboflow's segmentation masks", _EXPORT),
    (_has("categories", "items"), "Datumaro JSON", _EXPORT),
    (_has("imgHeight", "objects"), "Cityscapes polygons", _CONVERT),
    (
        lambda file: bool(file.column("annotation_id") and file.column("annotator")),
        "Label Studio's CSV",
        "Export JSON.",
    ),
    (lambda file: isinstance(file.first().get("data"), dict), "Label Studio tasks", "None of them has an image."),
    (lambda file: file.xml_tag == "annotation", "Pascal VOC XML, one file of a dataset", _ONE_FILE),
    (lambda file: file.xml_tag == "dataset", "dlib's imglab XML", _CONVERT),
    (_says(rf"\A[A-Za-z_]+( {_NUMBER}){{14,15}}\s*$"), "KITTI labels", _CONVERT),
    (_says(rf"^({_NUMBER} ){{8}}[A-Za-z]"), "DOTA labels", "Convert it to YOLO's oriented boxes."),
    (_says(rf"\A({_NUMBER},){{7,9}}{_NUMBER},?\s*$"), "MOT or VisDrone labels", _CONVERT),
    (_says(rf"\A\S+( ({_NUMBER},){{4}}\d+)+\s*$"), "a Keras YOLO list of boxes", _EXPORT),
    (_says(rf"\A\d+( +{_NUMBER}){{4,}}\s*$"), "YOLO labels, one file of a dataset", _ONE_FILE),
    (_says(rf"\A[A-Za-z][\w -]*?( {_NUMBER}){{4}}\s*$"), "lines of a class's name and a box", _CONVERT),
    (
        tabular.hints_at_boxes,
        "a table of boxes",
        "Give it a row for each box, and the columns image, label, xmin, ymin, xmax and ymax.",
    ),
)


def look_of(file: Evidence) -> str | None:
    return next((f"looks like {what}. {advice}" for test, what, advice in _LOOKS if test(file)), None)


def contents(file: Evidence) -> str:
    """What a file that looks like nothing known holds."""
    if file.table is not None:
        columns = [file.table.headers.get(name, name) for name in file.table.frame.columns]
        return f"a table with the columns {some_of(columns, 12)}"
    if keys := file.keys or set(file.first()):
        return f"JSON with the keys {some_of(sorted(keys), 8)}"
    return f"XML that starts with <{file.xml_tag}>" if file.xml_tag else "nothing that is known"


def refusal(path: Evidence, titles: list[str]) -> HowhardError:
    known = f"These are read: {'; '.join(titles)}."
    if path.is_folder:
        return HowhardError(f"{path.path} is not an annotated dataset: {_folder_look(path)} {known}")
    if look := look_of(path):
        return (UsageError if look.endswith(_ONE_FILE) else HowhardError)(f"{path.path} {look}")
    if path.table is not None:
        return HowhardError(
            f"{path.path} has no 'label' column: it is {contents(path)}. Call its column of classes `label`. Boxes go "
            "in `xmin`, `ymin`, `xmax` and `ymax`, and 0/1 classes in a column each."
        )
    if path.problem and not (path.keys or path.first()):
        return path.problem
    return HowhardError(f"{path.path} is not an annotated dataset: it holds {contents(path)}. {known}")


def _folder_look(folder: Evidence) -> str:
    samples: dict[tuple[str, str], str] = {}
    kinds: Counter[str] = Counter()
    for name in walking.files_under(folder.path, lambda _: True):
        kinds[kind := walking.kind_of_file(name)] += 1
        if not is_image_name(name):
            samples.setdefault((name.rpartition("/")[0], kind), name)
    files = [Evidence(folder.path / name) for name in list(samples.values())[:20]]
    for file in (*folder.files, *files):
        if look := look_of(file):
            return f"{file.path} {look.replace(_ONE_FILE, 'Give its own folder.')}"
    if problem := next((file.problem for file in folder.files if file.problem), None):
        return str(problem)
    held = some_of((f"{count:,} {kind}" for kind, count in kinds.most_common()), 5) or "no files"
    names = some_of([own.name for own in walking.folders_in(folder.path)], 5)
    not_classes = f", and its folders ({names}) do not look like two or more classes" if names else ""
    return f"it holds {held}{not_classes}. Give the annotation file itself, or a table of image,label."
