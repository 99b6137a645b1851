"""What a YOLO dataset says of itself: an Ultralytics `data.yaml`, a Darknet `.data` file, or just folders."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from howhard.core.errors import HowhardError
from howhard.core.text import read_text
from howhard.data import walking
from howhard.data.datasets import locating
from howhard.data.datasets.annotations.yolo_labels import MAX_CLASS_NUMBER, class_names, names_in, read_names
from howhard.data.splits import SPELLINGS, split_of

ENDINGS = (".yaml", ".yml", ".data")

_MAX_BYTES = 1 << 20
_MAX_UNNAMED_CLASSES = 100_000


@dataclass(frozen=True)
class Config:
    roots: list[Path]
    """Folders that relative paths may start from, likeliest first."""
    subsets: dict[str, list[str]]
    """Each subset's image folders and list files, as written."""
    names: dict[int, str]
    pose: dict[str, list[int]] = field(default_factory=dict)
    """`kpt_shape` and `flip_idx`, where they are set."""

    @property
    def keypoint_shape(self) -> tuple[int, int] | None:
        return (shape[0], shape[1]) if (shape := self.pose.get("kpt_shape")) else None


def is_configuration(file: Path) -> bool:
    """Whether it names a subset and the classes. A trainer's other settings may lie beside it."""
    if file.stat().st_size > _MAX_BYTES:
        return False
    lines = file.read_bytes().replace(b"\0", b"").decode("ascii", "ignore").replace("=", ":").splitlines()
    keys = {line.partition(":")[0].strip("\"' ") for line in lines}
    return bool(keys & SPELLINGS.keys() and keys & {"names", "nc", "classes"})


def read_config(path: Path) -> Config:
    if path.is_dir():
        return _from_folders(path)
    if path.stat().st_size > _MAX_BYTES:
        raise HowhardError(f"{path} is not a YOLO dataset's configuration: it is larger than 1 MB.")
    return _from_darknet(path) if path.suffix.lower() == ".data" else _from_yaml(path)


def spellings(written: str, roots: list[Path]) -> list[str]:
    """Where a written path may lead. Exporters write them from another folder, or on another machine."""
    parts = written.replace("\\", "/").rstrip("/").split("/")
    # A bare name in another folder could be another image, so the last folder must agree.
    tails = ("/".join(parts[start:]) for start in range(max(1, len(parts) - 1)))
    return [locating.inside(root, tail) for tail in tails for root in roots]


def nearby(written: str, roots: list[Path]) -> list[str]:
    """As `spellings`, and last of all the bare name, unless every subset's folder is called that."""
    name = locating.base_name(written)
    return spellings(written, roots) + ([] if name in ("", "images") else spellings(name, roots))


def _from_folders(root: Path) -> Config:
    subsets: dict[str, list[str]] = {}
    found = [(folder.name, f"images/{folder.name}") for folder in walking.folders_in(root / "labels")]
    for folder in walking.folders_in(root):
        if not found or (folder / "labels").is_dir():
            found_beside = f"{folder.name}/images" if (folder / "labels").is_dir() else folder.name
            subsets.setdefault(split_of(folder.name) or "", []).append(found_beside)
    for name, images in found:
        subsets.setdefault(split_of(name) or "", []).append(images)
    subsets.pop("", None)
    whole = {"train": ["images" if (root / "labels").is_dir() else "."]}
    homes = [root, root / "labels", *(root / own for entries in subsets.values() for own in entries)]
    return Config([root], subsets or whole, names_in(homes))


def _from_darknet(file: Path) -> Config:
    pairs = (line.partition("=") for line in read_text(file).splitlines())
    settings = {key.strip(): value.strip() for key, _, value in pairs}
    roots = [file.parent, Path(locating.inside(file.parent, ".."))]
    names = next(filter(locating.is_file, nearby(settings.get("names", ""), roots)), None)
    return Config(roots, _subsets(settings, file), read_names(Path(names)) if names else {})


def _from_yaml(file: Path) -> Config:
    try:
        # Every value stays text: a class may be called `no` or `01`.
        settings = yaml.load(read_text(file), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        problem = " ".join(str(error).split()).replace('in "<unicode string>",', "at")
        raise HowhardError(f"{file} is not readable YAML: {problem}") from error
    settings = settings if isinstance(settings, dict) else {}
    subsets, roots = _subsets(settings, file), _roots(settings.get("path"), file)
    try:
        names = settings.get("names") or {}
        if isinstance(names, str):
            names = read_names(file.parent / names)
        classes = class_names(enumerate(names) if isinstance(names, list) else names.items())
        if not classes and 0 < (count := int(settings.get("nc") or 0)) <= _MAX_UNNAMED_CLASSES:
            classes = class_names((number, "") for number in range(count))
        if not all(0 <= number <= MAX_CLASS_NUMBER for number in classes):
            raise ValueError
        pose = {key: list(map(int, settings[key])) for key in ("kpt_shape", "flip_idx") if settings.get(key)}
        if len(pose.get("kpt_shape", (0, 0))) != 2:
            raise ValueError
    except (ValueError, TypeError, AttributeError) as error:
        raise HowhardError(
            f"{file}: `names` must be a list, or a map from number to name, and `kpt_shape` two numbers."
        ) from error
    return Config(roots, subsets, classes, pose)


def _roots(path: object, file: Path) -> list[Path]:
    """Ultralytics takes `path` from the working folder, or from its folder of datasets.

    A file that came from another machine lies in or beside the folder that the end of its `path` names.
    """
    if not isinstance(path, str):
        return [file.parent]
    homes = [file.parent, *([Path()] if path.strip("./") else []), file.parent / "../datasets", *_datasets_folder()]
    exact = [locating.inside(home, path) for home in homes]
    moved = nearby(path, [file.parent, file.parent / "datasets", file.parent / "../datasets"])
    above = [str(folder) for folder in file.absolute().parents if folder.name == locating.base_name(path)]
    folders = map(Path, dict.fromkeys([*exact, *moved, str(file.parent), *above[:1]]))
    return [folder for folder in folders if os.path.isdir(folder)]  # noqa: PTH112 - False for an impossible name.


def _datasets_folder() -> list[Path]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        settings = platformdirs.user_config_path("Ultralytics", appauthor=False, roaming=True) / "settings.json"
        return [Path(json.loads(settings.read_bytes())["datasets_dir"])]
    return []


def _subsets(settings: dict[str, Any], file: Path) -> dict[str, list[str]]:
    subsets: dict[str, list[str]] = {}
    for key, name in SPELLINGS.items():
        entries = value if isinstance(value := settings.get(key), list) else [value]
        if kept := [entry for entry in entries if isinstance(entry, str) and entry not in ("", "~", "null")]:
            subsets.setdefault(name, kept)
    if not subsets:
        raise HowhardError(f"{file} is not a YOLO dataset's configuration: it has no `train`, `val` or `test`.")
    return subsets
