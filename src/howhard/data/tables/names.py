"""Image names, taken apart into folders, stem and ending."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from howhard.core.file_names import ESCAPED_BYTE, IMAGE_ENDINGS, table_name
from howhard.core.files import StrPath

Names = Iterable[StrPath] | pl.Series

_ENDINGS = "|".join(f"\\{ending}" for ending in sorted(IMAGE_ENDINGS))
_MAX_FOLDERS = 64


@dataclass(frozen=True)
class Listed:
    """Names, with what is known of where their files are."""

    names: Names
    files: Iterable[StrPath | None] | pl.Series | None = None
    """Each name's file, or None. A name that is only the end of its file's path gets that path's folders."""
    beside: Path | None = None
    """Where relative names are looked for after the working folder, such as the folder of their table."""

    def frame(self) -> pl.DataFrame:
        names = as_series(self.names)
        files = pl.lit(None, pl.String) if self.files is None else as_series(self.files)
        return names.to_frame("name").with_columns(file=files)


def as_series(names: Iterable[StrPath | None] | pl.Series) -> pl.Series:
    if isinstance(names, pl.Series):
        return names.cast(pl.String)
    spelled = (table_name(name) if isinstance(name, str | os.PathLike) else name for name in names)
    return pl.Series([None if name is None else str(name) for name in spelled], dtype=pl.String)


def one_name_each(names: pl.Series) -> pl.Series:
    """Where one path is written in several ways, as by Windows and macOS, the first way throughout."""
    name = pl.col(names.name)
    return names.to_frame().select(name.first().over(_plain_path(name))).to_series()


def with_parts(names: pl.DataFrame) -> pl.DataFrame:
    """Adds `folder`, `stem` and `ending` to `name` and `file`. A folder is `/a/b`, or empty for a bare name."""
    path = _comparable(pl.col("name"))
    parts = names.with_columns(path=path)
    if names["file"].is_not_null().any():
        file, here = pl.col("file"), table_name(Path.cwd())
        located = _comparable(pl.when(file.str.contains(r"[/\\]") & ~file.str.contains(r"^\./[^/]*$")).then(file))
        parts = parts.with_columns(located=pl.coalesce(located, _comparable(here + "/" + file)))
        is_its_end = _without_ending(pl.col("located")).str.ends_with(_without_ending(pl.col("path")))
        parts = parts.with_columns(path=pl.when(is_its_end).then("located").otherwise("path")).drop("located")
    parts = parts.with_columns(last=pl.col("path").str.extract("[^/]*$", 0), file=pl.coalesce("file", "name"))
    parts = parts.with_columns(stem=_without_ending(pl.col("last")))
    return parts.with_columns(
        folder=pl.col("path").str.strip_suffix("/" + pl.col("last")),
        ending=pl.col("last").str.strip_prefix(pl.col("stem")),
    ).drop("path", "last")


def folder_tail(depth: int | pl.Expr, folder: str = "folder") -> pl.Expr:
    """The last `depth` folders, or null if there are fewer."""
    parts = pl.col(folder).str.split("/")
    tail = parts.list.slice(parts.list.len() - depth).list.join("/")
    return pl.when(parts.list.len() > depth).then(tail)


def with_reach(left: pl.DataFrame, right: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Adds each folder's `depth`, and its `reach` and `shared`: the longest tail that the other side has too."""
    folders = [side.select("folder").unique() for side in (left, right)]
    found = [[side.with_columns(reach=0, shared=pl.when(folder="").then(pl.lit("")))] for side in folders]
    for depth in range(1, _MAX_FOLDERS + 1):
        tails = [side.select("folder", reach=depth, shared=folder_tail(depth)) for side in folders]
        folders = [tails[at].join(tails[1 - at], on="shared", how="semi") for at in (0, 1)]
        if folders[0].is_empty():
            break
        for so_far, side in zip(found, folders, strict=True):
            so_far.append(side)
    levels = pl.col("folder").str.count_matches("/", literal=True)
    first, second = (pl.concat(side).unique("folder", keep="last").with_columns(depth=levels) for side in found)
    return left.join(first, on="folder"), right.join(second, on="folder")


def _plain_path(name: pl.Expr) -> pl.Expr:
    visible = name.str.normalize("NFC").str.strip_chars().str.replace_all(r"[\s&&[^ ]]", " ")
    # Backslashes part folders, unless each of them spells a byte that is not UTF-8.
    spelled = visible.str.replace_all(ESCAPED_BYTE, "\ufffd$1")
    visible = pl.when(spelled.str.contains("\\", literal=True)).then(visible).otherwise(spelled)
    return visible.str.replace_all(r"\\|::", "/").str.replace(r"^(\./)+", "")


def _comparable(name: pl.Expr) -> pl.Expr:
    """Starts with a slash, and holds only what names a folder or the file. An archive counts as a folder."""
    name = name.str.replace_all(r"(?i)\.(zip|tar(\.\w+)?|tgz|tbz2|txz)::", "/")
    name = name.str.replace(rf"(?i)^(https?://[^?]*(?:{_ENDINGS}))\?.*", "$1")
    return ("/" + _plain_path(name)).str.replace(r"^.*/\.\./", "/").str.replace_all(r"/(\.?/)+", "/")


def _without_ending(path: pl.Expr) -> pl.Expr:
    return path.str.replace(f"(?i)({_ENDINGS})$", "")
