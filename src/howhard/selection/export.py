"""Write a selection, in the format that the output's name asks for and under the one overwrite rule."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.file_names import file_path
from howhard.core.files import StrPath
from howhard.core.outputs import Kind, check_output, writing
from howhard.data.datasets.export.placing import Placer
from howhard.data.datasets.export.subsets import SUBSET_FORMATS, write_subsets
from howhard.data.tables.scores import FORMAT_METADATA
from howhard.data.tables.writer import TABLE_ENDINGS, sink_table
from howhard.selection import image_files, label_studio
from howhard.selection.candidates import FOLDER

if TYPE_CHECKING:
    from howhard.selection.result import Selection

_UNWRITTEN_ENDINGS = (".yaml", ".yml", ".xml", ".tsv", ".xlsx", ".html", ".tar", ".gz")
_FOLDER = Kind("a folder of selected images", is_folder=True)


@dataclass(frozen=True)
class Request:
    path: StrPath
    copy: bool = False
    images_only: bool = False
    document_root: StrPath | None = None
    overwrite: bool = False

    @property
    def ending(self) -> str:
        return Path(self.path).suffix.lower()

    @property
    def kind(self) -> Kind:
        return _FILES[self.ending][0] if self.ending in _FILES else _FOLDER

    def check(self, inputs: Iterable[object]) -> None:
        """Call before long work, so that an output that would be refused fails early."""
        if self.ending in _UNWRITTEN_ENDINGS:
            raise UsageError(f"{self.path}: give a folder's name, or a file's that ends in {', '.join(_FILES)}.")
        check_output(self.path, self.kind, inputs=inputs, overwrite=self.overwrite)


def write(selection: "Selection", request: Request) -> Placer:
    """The placer that comes back knows what was left out."""
    is_folder_replaced = request.kind.is_folder and Path(request.path).exists()
    inputs = [*selection.candidates.inputs, *(_places_of_images(selection) if is_folder_replaced else ())]
    if request.ending == ".zip":
        inputs += _containers(selection)
    request.check(inputs)
    placer = image_files.ImagePlacer(request.copy)
    with writing(request.path, request.kind, inputs=inputs, overwrite=request.overwrite) as scratch:
        _FILES.get(request.ending, (_FOLDER, _write_folder))[1](selection, request, scratch, placer)
    placer.missing = list(dict.fromkeys(placer.missing))
    return placer


def _containers(selection: "Selection") -> list[str]:
    """The archives and videos that hold the table's images."""
    return selection.candidates.names["file"].str.extract(r"(?s)^(.*?)::").drop_nulls().unique().to_list()


def _places_of_images(selection: "Selection") -> Iterator[str]:
    """A folder that holds the table's images is an input, though nobody named it."""
    yield from _containers(selection)
    one_in_each_folder = selection.candidates.names.filter(FOLDER.is_first_distinct())["file"]
    yield from map(file_path, one_in_each_folder)
    yield from (os.path.dirname(file_path(file)) for file in one_in_each_folder)  # noqa: PTH120
    yield from filter(os.path.islink, map(file_path, selection.files))


def _write_table(selection: "Selection", request: Request, scratch: Path, _: Placer) -> None:
    sink_table(selection.table, scratch, request.path, FORMAT_METADATA)


def _write_list(selection: "Selection", request: Request, scratch: Path, _: Placer) -> None:
    if len(selection.parts) > 1:
        raise UsageError(
            f"{request.path}: a plain list cannot hold several {selection.kind}. Write a .csv or a folder."
        )
    files = selection.candidates.names["listed"].gather(*selection.members.values())
    if len(broken := files.filter(files.str.contains(r"[\n\r]"))):
        raise HowhardError(
            f"{request.path}: a plain list cannot hold a name with a line break: {some_of(map(repr, broken))}. "
            "Write a .csv or a folder, or rename the file."
        )
    scratch.write_bytes("".join(f"{file_path(file)}\n" for file in files).encode(errors="surrogateescape"))


def _write_tasks(selection: "Selection", request: Request, scratch: Path, placer: Placer) -> None:
    files = selection.files
    # Label Studio cannot look inside an archive or a video, so those images become files beside the tasks.
    beside = Path(request.path).with_name(f"{Path(request.path).stem}-images")
    inner = files.filter(files.str.contains("::", literal=True) & ~pl.Series(map(os.path.lexists, files)))
    depth = image_files.shared_depth(inner)
    names = {file: image_files.name_below(file, depth) for file in inner.sort()}
    places = {file: str(beside / name) for file, name in names.items()}
    urls = [label_studio.url_of(places.get(file, file_path(file)), request.document_root) for file in files]
    if names:
        with writing(beside, _FOLDER, inputs=_places_of_images(selection), overwrite=request.overwrite) as folder:
            image_files.fill_folder(folder, names.items(), placer)
    placer.missing += [
        file for file in files if not ("://" in file or file in names or image_files.is_image_file(file_path(file)))
    ]
    _require_some(placer, len(files))
    is_found = ~files.is_in(placer.missing)
    label_studio.write_tasks(selection.table.filter(is_found), pl.Series(urls).filter(is_found), scratch)


def _write_archive(selection: "Selection", _: Request, scratch: Path, placer: Placer) -> None:
    image_files.fill_archive(scratch, _layout(selection), placer)
    _require_some(placer, sum(part.n for part in selection.parts))


def _write_folder(selection: "Selection", request: Request, scratch: Path, placer: Placer) -> None:
    dataset, names = selection.candidates.dataset, selection.candidates.names
    if dataset and dataset.format in SUBSET_FORMATS and not request.images_only:
        parts = {name: names["image"].gather(rows) for name, rows in selection.members.items()}
        write_subsets(dataset, parts, scratch, placer, as_splits=selection.kind == "splits")
    else:
        image_files.fill_folder(scratch, _layout(selection), placer)
        _require_some(placer, sum(part.n for part in selection.parts))


def _layout(selection: "Selection") -> Iterator[tuple[str, Path]]:
    """Each file, and its place under the output: in its part's folder, if there are several parts."""
    files = selection.candidates.names["file"]
    depth = image_files.shared_depth(files)
    for part, rows in selection.members.items():
        for file in files.gather(sorted(rows)):  # In table order, a compressed archive is read once.
            yield file, Path(part if len(selection.members) > 1 else "", image_files.name_below(file, depth))


def _require_some(placer: Placer, wanted: int) -> None:
    if len(placer.missing) == wanted:
        raise HowhardError(
            f"None of the selected files could be found, or is an image: {some_of(placer.missing)}. Run this from the "
            "folder where they were scored, or give `images=`."
        )


_FILES: dict[str, tuple[Kind, Callable[["Selection", Request, Path, Placer], None]]] = {
    ".txt": (Kind("a list of selected images"), _write_list),
    **dict.fromkeys(TABLE_ENDINGS, (Kind("a table of selected images"), _write_table)),
    ".json": (Kind("a file of Label Studio tasks"), _write_tasks),
    ".zip": (Kind("an archive of selected images"), _write_archive),
}
