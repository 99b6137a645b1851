"""Put a table's images in a folder or an archive, wherever they lie now. A file that is not an image is left out."""

import io
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import IO

import polars as pl

from howhard.core.errors import HowhardError, ImageError
from howhard.core.file_names import file_path, table_name
from howhard.data.datasets.export.placing import Placer, write_new
from howhard.data.datasets.locating import is_file
from howhard.data.images.decoder import decode
from howhard.data.images.opening import open_image
from howhard.data.sources.finder import ref_from_id
from howhard.data.sources.refs import FileRef
from howhard.selection.candidates import FOLDER

_SIGNATURE_BYTES = 64

Layout = Iterable[tuple[str, Path]]
"""Files as a table names them, each with its place under the output."""


class ImagePlacer(Placer):
    """A table may be anyone's, and may name any file."""

    def place_image(self, source: str, target: Path) -> None:
        if is_image_file(source):
            super().place_image(source, target)
        else:
            self.missing.append(table_name(source))


def is_image_file(path: str) -> bool:
    if not is_file(path):
        return False
    with suppress(OSError), Path(path).open("rb") as file:
        return _holds_image(file)
    return False


def shared_depth(files: pl.Series) -> int:
    """How many leading folders they all share. Those below are kept, so class folders stay and no names clash."""
    parts = [_safe_parts(f"{folder}/_")[:-1] for folder in files.to_frame("file").select(FOLDER.unique()).to_series()]
    return sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*parts, strict=False)))


def name_below(file: str, depth: int) -> Path:
    return Path(*_safe_parts(file_path(file))[depth:])


def fill_folder(folder: Path, layout: Layout, placer: Placer) -> None:
    for file, name in layout:
        if isinstance(ref := ref_from_id(file), FileRef):
            placer.place_image(file_path(ref.path), folder / name)
        elif content := _content(file, placer):  # What lies in an archive or a video cannot be linked to.
            write_new(folder / name, content)


def fill_archive(path: Path, layout: Layout, placer: Placer) -> None:
    names = set()
    with zipfile.ZipFile(path, "w") as archive:
        for file, place in layout:
            # Names in an archive are UTF-8, so other bytes are read as Latin-1.
            name = re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), place.as_posix())
            if name in names:
                raise HowhardError(f"Two of the selected files would both be called {name}. Select them apart.")
            names.add(name)
            if content := _content(file, placer):
                archive.writestr(name, content)


def _content(file: str, placer: Placer) -> bytes | None:
    """An image file's own bytes, or a video's frame as PNG."""
    try:
        pixels = ref_from_id(file).load()
        if not isinstance(pixels, bytes):
            decode(pixels).image.save(frame := io.BytesIO(), "PNG", compress_level=1)
            return frame.getvalue()
        if _holds_image(io.BytesIO(pixels)):
            return pixels
    except ImageError:
        pass
    placer.missing.append(file)
    return None


def _holds_image(file: IO[bytes]) -> bool:
    """By its first bytes. An image that is damaged further on, or that needs an extra to decode, is still one."""
    try:
        open_image(io.BytesIO(file.read(_SIGNATURE_BYTES)))
    except Exception as error:  # So short a piece breaks each decoder in a way of its own.
        return not (isinstance(error, ImageError) and error.status in ("not_an_image", "empty"))
    return True


def _safe_parts(name: str) -> list[str]:
    """A name from a table or an archive must never lead out of the output folder."""
    parts = (part for part in re.split(r"[/\\]|::", name) if part not in ("", "."))
    return [re.sub(r"[:\0]|^[. ]+$", "_", part) for part in parts] or ["_"]
