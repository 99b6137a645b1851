"""The pictures without scores, and what a model's card says of them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from howhard.data.sources.finder import find_images
from howhard.data.sources.refs import ImageRef
from howhard.models.manifest import DataRecord


@dataclass(frozen=True)
class Source:
    refs: list[ImageRef]
    record: DataRecord


def find_sources(folder: Path, role: str, use: str) -> dict[str, Source]:
    """Those of `sources.toml`'s folders that are in `folder / role`."""
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[role]
    found = {}
    for name, about in listed.items():
        if (folder / role / name).is_dir():
            refs = list(find_images(folder / role / name))
            record = DataRecord(description=f"{about['description']}, {use}", images=len(refs), terms=about["terms"])
            found[name] = Source(refs, record)
    return found
