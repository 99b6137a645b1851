"""A folder of images for each class, alone or inside a folder for each subset.

Any folder has subfolders, so the evidence is that several hold images and that nothing says what else they are.
"""

import re
from pathlib import Path

import polars as pl

from howhard.core.file_names import table_name
from howhard.data import walking
from howhard.data.datasets import locating
from howhard.data.datasets.annotations.draft import Draft, Format, Parts, Request, finished, unknown_subset
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.everyday import EVERYDAY_KEYS, everyday_key
from howhard.data.datasets.evidence import Evidence
from howhard.data.splits import same_subset, split_of

# Folders that say what kind of file they hold, or when and with what it was taken.
_NO_CLASS = re.compile(
    r"(jpeg|png|jpg|raw|all|source|original|input|left|right)?[-_ ]?(images?|imgs?|photos|pictures|frames)"
    r"([-_ ]\w+|\d+|sets)?|(train|val|valid|test)[-_ ]?images|(labels?|annotations?|masks|gt)"
    r"|segmentation\w*|ground[-_ ]?truth|thumb(nail)?s|data(set)?s?|raw|rgb|depth|extra|unlabell?ed|trainval|outputs?"
    r"|results|dcim|\d{3}(apple|canon|nikon|media|andro)|(19|20)\d\d[-_.]\d\d([-_.]\d\d)?"
    r"|(batch|part|seq(uence)?|cam(era)?|day|session|fold|shard|video|run|set)[-_ ]?\d+",
    re.IGNORECASE,
)
_SIDECARS = walking.ending(".txt", ".xml", ".json")


def subset_of(folder: Path) -> str | None:
    """`train` for `Training`, and for `seg_train`."""
    return next(filter(None, map(split_of, (folder.name, *re.split(r"[-_ ]", folder.name)))), None)


def _class_folders(home: Path) -> list[Path]:
    """Those in `home`, or in the only folder there; none unless most of its folders could be classes."""
    folders = [folder for folder in walking.folders_in(home) if next(walking.walk(folder), None)]
    if len(folders) == 1:
        return [] if folders[0].is_symlink() else _class_folders(folders[0])
    splits = [folder for folder in folders if split_of(folder.name)]
    # Among everyday things, or many others, a lone `train` is the vehicle.
    is_vehicle = len(folders) > 4 or sum(everyday_key(folder.name) in EVERYDAY_KEYS for folder in folders) > 1
    if [folder.name.lower() for folder in splits] == ["train"] and is_vehicle and not walking.folders_in(splits[0]):
        splits = []
    classes = [folder for folder in folders if not (_NO_CLASS.fullmatch(folder.name) or _has_sidecars(folder))]
    named_as_splits = sum(bool(subset_of(folder)) for folder in folders if not split_of(folder.name))
    is_sound = not splits and 3 * len(classes) > 2 * len(folders) and 2 * named_as_splits < len(folders)
    return classes if is_sound and len(classes) > 1 else []


def _has_sidecars(folder: Path) -> bool:
    """Whether its images have a box or polygon file each. A caption beside an image says nothing against a class."""
    files = walking.files_in(folder, _SIDECARS)[:3]
    return len(files) > 1 and all(len(re.findall(r"\d+\.?\d*", Evidence(file).head)) >= 4 for file in files)


def _find(path: Evidence) -> Parts:
    """The folders that hold class folders."""
    if not path.is_folder:
        return []
    if _class_folders(path.path):
        return [path]
    return [Evidence(own) for own in walking.folders_in(path.path) if subset_of(own) and _class_folders(own)]


def _read(homes: Parts, request: Request) -> Dataset:
    source = homes[0].path.parent if subset_of(homes[0].path) and homes[0].path != request.source else homes[0].path
    classes = [folder for home in homes for folder in _class_folders(home.path)]
    # A small subset may hold just one of the classes.
    names = {folder.name for folder in classes}
    subsets = [own for own in walking.folders_in(source) if subset_of(own) and own not in classes]
    classes = sorted({*classes, *(own for home in subsets for own in walking.folders_in(home) if own.name in names)})
    if subset := request.subset:
        wanted = [own for own in subsets if same_subset(subset, own.name) or same_subset(subset, subset_of(own) or "")]
        if not wanted:
            raise unknown_subset(subset, source, [own.name for own in subsets])
        classes = [folder for folder in classes if any(folder.is_relative_to(own) for own in wanted)]
    rows = [(path, table_name(folder.name)) for folder in classes for path in locating.images_under(folder)]
    objects = pl.DataFrame(rows, {"image": pl.String, "label": pl.String}, orient="row")
    everything = [path for home in (wanted if subset else [source]) for path in locating.images_under(home)]
    loose = sorted(set(everything).difference(objects["image"]))
    notes = counted(loose, "Images in no class's folder, left out")
    return finished(Draft(objects.select("image", path="image"), objects, notes=notes), request)


FORMAT = Format("folders", "a folder for each class", _find, _read)
