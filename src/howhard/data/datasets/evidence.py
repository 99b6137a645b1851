"""What a path shows of its format. Each look is taken once, however many formats ask for it."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from howhard.core.errors import HowhardError
from howhard.core.file_names import is_image_name
from howhard.core.files import explained
from howhard.core.text import read_text
from howhard.data import walking
from howhard.data.splits import split_of
from howhard.data.tables.cells import Table, column_key
from howhard.data.tables.json_text import nan_as_null
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.scores import IMAGE_COLUMN_NAMES

Shape = TypeVar("Shape")

_MORE_IMAGE_NAMES = ("external_id", "fname", "img_path", "img_name", "img_file", "img_id", "frame")
IMAGE_NAMES = (*IMAGE_COLUMN_NAMES[:-2], *_MORE_IMAGE_NAMES, *IMAGE_COLUMN_NAMES[-2:])

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_ANNOTATION_NAME = re.compile(r"annot|instances|label|class|bbox|boxes|truth|metadata|^result|train|val|test")
_OUTPUT_NAME = re.compile(r"pred|detections|score|submission|mistakes")
# A folder with more holds a file for each image.
_MAX_FILES = 24


class Evidence:
    """A file or folder that formats are asked about. A look that fails finds nothing, and leaves its `problem`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ending = path.suffix.lower()
        self.is_folder = path.is_dir()
        self.problem: HowhardError | None = None
        self.notes: tuple[str, ...] = ()

    @cached_property
    def head(self) -> str:
        """The ASCII letters of the file's start, in any encoding."""
        if self.is_folder:
            return ""
        with explained("read", self.path), self.path.open("rb") as file:
            return file.read(1 << 14).replace(b"\0", b"").decode("ascii", "ignore").lstrip()

    @cached_property
    def text(self) -> str:
        return read_text(self.path)

    @cached_property
    def _json_text(self) -> str:
        return nan_as_null(self.text)

    def json(self, shape: type[Shape], format_name: str) -> Shape:
        try:
            return msgspec.json.decode(self._json_text, type=shape, strict=False)
        except msgspec.ValidationError as error:
            raise HowhardError(f"{self.path} is not in the {format_name} format: {error}.") from error
        except (msgspec.DecodeError, RecursionError) as error:
            raise HowhardError(f"{self.path} is not readable JSON: {error}.") from error

    @cached_property
    def _top(self) -> dict[str, msgspec.Raw] | list[msgspec.Raw] | None:
        if not self.is_folder and (self.ending == ".json" or self.head.startswith(("{", "["))):
            try:
                shape: Any = dict[str, msgspec.Raw] | list[msgspec.Raw]
                top: dict[str, msgspec.Raw] | list[msgspec.Raw] = self.json(shape, "JSON")
                return top
            except HowhardError as error:
                self.problem = self.problem or error
        return None

    @property
    def keys(self) -> set[str]:
        """Those of a JSON object."""
        return set(self._top) if isinstance(self._top, dict) else set()

    @property
    def is_empty_list(self) -> bool:
        return self._top == []

    def first(self, key: str | None = None) -> dict[str, Any]:
        """The first object of a JSON list, or of the list under `key`."""
        with suppress(msgspec.DecodeError, RecursionError, IndexError):
            if key is None and isinstance(self._top, list):
                return msgspec.json.decode(self._top[0], type=dict[str, Any])
            if isinstance(self._top, dict) and key in self._top:
                records = msgspec.json.decode(self._top[key or ""], type=list[msgspec.Raw])
                return msgspec.json.decode(records[0], type=dict[str, Any])
        return {}

    @property
    def xml_tag(self) -> str:
        """The root element's name."""
        prolog = r"(?s)(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+"
        return found[1] if (found := re.match(prolog + r"<([\w:.-]+)", self.head)) else ""

    @cached_property
    def table(self) -> Table | None:
        """The file as a table with an `image` column."""
        if self.is_folder or self.xml_tag or (self.ending == ".json" and len(self.keys) and "image" not in self.keys):
            return None
        try:
            table = read_table(self.path, Columns({"image": IMAGE_NAMES}))
        except HowhardError as error:
            self.problem = self.problem or error
            return None
        self.notes = table.notes
        return table

    def column(self, *names: str) -> str | None:
        """The table's column that has the first of `names`, however it is spelled."""
        columns = {column_key(name): name for name in (self.table.frame.columns if self.table else ())}
        return next((columns[key] for key in map(column_key, names) if key in columns), None)

    @cached_property
    def files(self) -> list["Evidence"]:
        """A file itself. Of a folder, the files that may each annotate many images, where exporters put them."""
        if not self.is_folder:
            return [self]
        found: list[Path] = []
        for home in (self.path, *filter(_may_hold_annotations, walking.folders_in(self.path))):
            for endings in ((".json", ".xml"), _TABLE_ENDINGS):
                files = walking.files_in(home, walking.ending(*endings))
                if len(files) > _MAX_FILES or endings is _TABLE_ENDINGS:
                    files = [file for file in files if _ANNOTATION_NAME.search(file.stem.lower())][:_MAX_FILES]
                found += (file for file in files if not _OUTPUT_NAME.search(file.stem.lower()))
        return [Evidence(file) for file in found]

    def claimed(self, claims: Callable[["Evidence"], bool]) -> list["Evidence"]:
        """Those of `files` that a format claims. A damaged one among them is an error, not a smaller dataset."""
        own = [file for file in self.files if claims(file)]
        kinds = {_kind(file.path) for file in own}
        for file in self.files:
            if file.problem and file not in own and _kind(file.path) in kinds:
                if file.head:
                    raise file.problem
                own[0].notes += (f"{file.path} is empty, and was left out.",)
        return own

    @cached_property
    def holds_images(self) -> bool:
        return any(is_image_name(entry.name) for entry in walking.entries(self.path))


def first_files(folder: Path, wanted: walking.Wanted, count: int = 8) -> list[Evidence]:
    return [Evidence(file) for file in walking.files_in(folder, wanted)[:count]]


def _may_hold_annotations(folder: Path) -> bool:
    return bool(split_of(folder.name)) or folder.name.lower() in ("annotations", "labels", "export")


def _kind(file: Path) -> tuple[str, ...]:
    """Equal for the files of one dataset's subsets."""
    return (*(word for word in re.split(r"[-_.]", file.stem.lower()) if not split_of(word)), file.suffix)
