"""What a YOLO dataset says of itself: an Ultralytics `data.yaml`, a Darknet `.data` file, or just folders."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from howhard.core.errors import HowhardError
from howhard.core.files import read_text
from howhard.data.datasets import locating
from howhard.data.datasets.annotations.yolo_labels import class_names, names_in, read_names

SUBSETS = ("train", "val", "valid", "test")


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


def usual_name(subset: str) -> str:
    return "val" if subset == "valid" else subset


def read_config(path: Path) -> Config:
    if path.is_dir():
        return _from_folders(path)
    return _from_darknet(path) if path.suffix.lower() == ".data" else _from_yaml(path)


def spellings(written: str, roots: list[Path]) -> list[str]:
    """Where a written path may lead. Exporters write them from another folder, or on another machine."""
    parts = written.replace("\\", "/").rstrip("/").split("/")
    # A bare name in another folder could be another image, so the last folder must agree.
    tails = ("/".join(parts[start:]) for start in range(max(1, len(parts) - 1)))
    return [locating.inside(root, tail) for tail in tails for root in roots]


def nearby(written: str, roots: list[Path]) -> list[str]:
    """As `spellings`, and last of all the bare name, unless every subset's folder is called that."""
    name = written.replace("\\", "/").rstrip("/").rpartition("/")[2]
    return spellings(written, roots) + ([] if name in ("", "images") else spellings(name, roots))


def _from_folders(root: Path) -> Config:
    subsets = {f.name: [f"images/{f.name}"] for f in locating.folders_in(root / "labels") if f.name in SUBSETS}
    subsets |= {name: [f"{name}/images"] for name in SUBSETS if (root / name / "labels").is_dir()}
    whole = {"train": ["images" if (root / "labels").is_dir() else "."]}
    return Config(
        [root], {usual_name(n): own for n, own in subsets.items()} or whole, names_in([root, root / "labels"])
    )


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
    subsets, home = _subsets(settings, file), settings.get("path")
    homes = (locating.inside(file.parent, f) for f in (home, f"../datasets/{home}")) if isinstance(home, str) else ()
    roots = [*map(Path, homes), file.parent]
    try:
        names = settings.get("names") or {}
        if isinstance(names, str):
            names = read_names(file.parent / names)
        classes = class_names(enumerate(names) if isinstance(names, list) else names.items())
        pose = {key: list(map(int, settings[key])) for key in ("kpt_shape", "flip_idx") if settings.get(key)}
        if len(pose.get("kpt_shape", (0, 0))) != 2:
            raise ValueError
    except (ValueError, TypeError, AttributeError) as error:
        raise HowhardError(
            f"{file}: `names` must be a list, or a map from number to name, and `kpt_shape` two numbers."
        ) from error
    return Config(roots, subsets, classes, pose)


def _subsets(settings: dict[str, Any], file: Path) -> dict[str, list[str]]:
    values = {name: settings.get(name) for name in SUBSETS}
    listed = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
    subsets = {
        usual_name(name): kept
        for name, entries in listed.items()
        if (kept := [entry for entry in entries if isinstance(entry, str) and entry not in ("", "~", "null")])
    }
    if not subsets:
        raise HowhardError(f"{file} is not a YOLO dataset's configuration: it has no `train`, `val` or `test`.")
    return subsets
