"""Decide which names in two lists mean the same image. `docs/formats.md` gives the rules."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.statistics import Indices
from howhard.data.splits import split_of
from howhard.data.tables.content import with_found, with_verdicts
from howhard.data.tables.names import Listed, Names, folder_tail, with_parts, with_reach

_WAYS = {
    "name": "by their whole name",
    "id": "by file name or id",
    "path": "by the end of their path",
    "moved": "as a folder that was moved",
    "content": "by their content",
    "stem": "by stem, whatever their folders",
}
_ROOTS = ["root", "root_right"]
_FEW_NAMESAKES = 4


@dataclass(frozen=True)
class Matches:
    positions: Indices
    """For each wanted name, the position of the offered name for the same image, or -1."""
    ways: Mapping[str, int]
    """How many were matched in each way: `name`, `id`, `path`, `moved`, `content` or `stem`."""
    how: str = ""
    """`ways` as a sentence with an example. It is empty if all that matched had equal names."""
    kept_apart: str = ""
    """A sentence on names that share a stem but were taken for different images, if there are any."""

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.how, self.kept_apart)))


def match_names(wanted: Names | Listed, offered: Names | Listed, *, by_stem: bool = False) -> Indices:
    """The `positions` of `matches`."""
    return matches(wanted, offered, by_stem=by_stem).positions


def matches(wanted: Names | Listed, offered: Names | Listed, *, by_stem: bool = False) -> Matches:
    """Pair names one to one. With `by_stem`, folders serve only to tell apart names that share a stem.

    A name that could equally be either of two others is an error.
    """
    wanted, offered = (side if isinstance(side, Listed) else Listed(side) for side in (wanted, offered))
    names, right = wanted.frame(), offered.frame().with_row_index("at")
    if names["name"].equals(right["name"]):
        return Matches(np.arange(names.height), {"name": names.height})
    left = names.unique("name", keep="first", maintain_order=True).with_row_index("at")
    pairs = left.join(right, on="name").select("at", "at_right", way=pl.lit("name"))
    kept_apart = ""
    if pairs.height < min(left.height, right.height):
        pairing = _Pairing(left, right, pairs, (wanted, offered))
        pairing.run(by_stem)
        pairs, kept_apart = pairing.pairs, pairing.kept_apart()
    positions: Indices = np.full(left.height, -1)
    positions[pairs["at"].to_numpy()] = pairs["at_right"].to_numpy()
    if left.height < names.height:
        at = names.join(left, on="name", maintain_order="left", nulls_equal=True)["at"]
        positions = positions.take(at.to_numpy())
    counts = dict(pairs["way"].value_counts().iter_rows())
    ways = {way: counts[way] for way in _WAYS if way in counts}
    return Matches(positions, ways, _how(ways, pairs, left["name"], right["name"]), kept_apart)


def _how(ways: Mapping[str, int], pairs: pl.DataFrame, left: pl.Series, right: pl.Series) -> str:
    if set(ways) <= {"name"}:
        return ""
    at, at_right, _ = pairs.filter(way=list(ways)[-1]).sort("at").row(0)
    counted = ", ".join(f"{count:,} {_WAYS[way]}" for way, count in ways.items())
    return f"Images were matched: {counted}. For one, '{right[at_right]}' was taken for '{left[at]}'."


class _Pairing:
    """The names that are not equal, paired from the surest evidence to the weakest."""

    def __init__(self, left: pl.DataFrame, right: pl.DataFrame, pairs: pl.DataFrame, lists: tuple[Listed, Listed]):
        left, right = with_reach(with_parts(left), with_parts(right))
        self.left, self.right = left.join(right, on="stem", how="semi"), right.join(left, on="stem", how="semi")
        self.pairs, self.lists = pairs, lists
        self.shown_to_differ = pairs.select("at", "at_right").clear()

    def run(self, by_stem: bool) -> None:
        # A folder goes with the one on the other side that shares most of its path.
        alike = _with_roots(self._proposed(pl.col("shared"), pl.col("shared")))
        accept = self._add if by_stem else self._add_checked
        accept(alike, _way_by_name())
        moves = alike.join(self.pairs, on="at", how="semi").filter(pl.col("root") != pl.col("root_right"))
        accept(self._tops(moves.select(_ROOTS).unique()), pl.lit("moved"))
        # A name with no more to it, such as a bare id, goes with the only name that ends so.
        for depth in self._whole_depths():
            for left_key, right_key in self._whole_keys(depth):
                found = self._proposed(left_key, right_key).with_columns(root=pl.lit(""), root_right=pl.lit(""))
                accept(found, pl.lit("path" if depth else "id"))
        if by_stem:
            self._add(self._proposed(pl.lit(""), pl.lit("")), pl.lit("stem"))
        else:
            self._add_by_content()
        if any(side.is_empty() for side in self._open()):
            return
        self._refuse_rivals(pl.col("shared"), pl.col("shared"))
        for depth in self._whole_depths():
            for keys in self._whole_keys(depth):
                self._refuse_rivals(*keys)
        if by_stem:
            self._refuse_rivals(pl.lit(""), pl.lit(""))

    def kept_apart(self) -> str:
        left, right = self._open()
        namesakes = left.join(right.sort("at").unique("stem", keep="first"), on="stem").sort("at")
        if namesakes.is_empty():
            return ""
        ours, theirs = namesakes.select("file", "file_right").row(0)
        return (
            f"{namesakes.height:,} of the names share only their stem with another, as '{ours}' does with '{theirs}', "
            "and were taken for different images. If they are the same, give `by_stem=True`."
        )

    def _open(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        return (
            self.left.join(self.pairs, on="at", how="anti"),
            self.right.join(self.pairs, left_on="at", right_on="at_right", how="anti"),
        )

    def _add(self, found: pl.DataFrame, way: pl.Expr) -> None:
        self.pairs = pl.concat([self.pairs, found.select("at", "at_right", way=way)])

    def _proposed(self, left_key: pl.Expr, right_key: pl.Expr) -> pl.DataFrame:
        """Open names that are alone on each side with their key and stem: first with their ending, then without."""
        open_left, open_right = self._open()
        left = self.left.join(open_right, on="stem", how="semi").with_columns(key=left_key).drop_nulls("key")
        right = self.right.join(open_left, on="stem", how="semi").with_columns(key=right_key).drop_nulls("key")
        found: list[pl.DataFrame] = []
        for columns in (["key", "stem", "ending"], ["key", "stem"]):
            first, second = (side.filter(pl.len().over(columns) == 1) for side in (left, right))
            pairs = first.join(second, on=columns, coalesce=False)
            for taken in (self.pairs, *found):
                pairs = pairs.join(taken, on="at", how="anti").join(taken, on="at_right", how="anti")
            found.append(pairs)
            if pairs.height == min(open_left.height, open_right.height):
                break
        return pl.concat(found)

    def _whole_depths(self) -> list[int]:
        depths = (side.filter(pl.col("reach") == pl.col("depth"))["depth"] for side in self._open())
        return sorted({int(depth) for side in depths for depth in side.unique()}, reverse=True)

    @staticmethod
    def _whole_keys(depth: int) -> list[tuple[pl.Expr, pl.Expr]]:
        tail = folder_tail(depth) if depth else pl.lit("")
        whole = pl.when(depth=depth).then(tail)
        return [(whole, tail), (tail, whole)]

    def _add_checked(self, found: pl.DataFrame, way: pl.Expr) -> None:
        """Where both files are here, their content has the last word. If not, `train` is still never `val`."""
        if found.is_empty():
            return
        doubtful = found.filter(pl.col("ending") != "", pl.col("ending_right") != "")
        left = with_found(doubtful.select("at", "file"), self.lists[0].beside)
        doubtful = doubtful.select("at", "at_right", *_ROOTS, file="file_right").join(left.drop("file"), on="at")
        right = with_found(doubtful.select("at", "file"), self.lists[1].beside)
        verdicts = with_verdicts(doubtful.join(right, on="at"), _ROOTS).select("at", "same")
        found = found.join(verdicts, on="at", how="left")
        kept = found.filter(pl.col("same").fill_null(~_are_other_splits(found)))
        self.shown_to_differ.extend(found.join(kept, on="at", how="anti").select("at", "at_right"))
        self._add(kept, way)

    def _tops(self, moves: pl.DataFrame) -> pl.DataFrame:
        """Files at the very top of a moved tree, whose nearest folder is the one that was renamed."""
        moves = moves.filter(pl.col("root").is_unique() & pl.col("root_right").is_unique())
        moved = pl.col("folder").replace_strict(
            moves["root"], moves["root_right"], default=None, return_dtype=pl.String
        )
        return self._proposed(moved, pl.col("folder")).with_columns(root="folder", root_right="folder_right")

    def _add_by_content(self) -> None:
        left, right = (side.filter(pl.col("folder") != "") for side in self._open())
        left = with_found(left.join(right, on="stem", how="semi"), self.lists[0].beside)
        right = with_found(right.join(left, on="stem", how="semi"), self.lists[1].beside)
        # Where many share a stem, as in class folders numbered from 1, only copies of equal size are looked for.
        both = pl.concat([left, right])
        crowded = both.filter(pl.len().over("stem") > _FEW_NAMESAKES)["stem"].implode()
        left, right = (
            side.with_columns(key=pl.when(pl.col("stem").is_in(crowded)).then("size").otherwise(0)).filter(
                pl.len().over("stem", "key") <= _FEW_NAMESAKES
            )
            for side in (left, right)
        )
        candidates = left.join(right, on=["stem", "key"]).join(self.shown_to_differ, on=["at", "at_right"], how="anti")
        judged = with_verdicts(candidates, ["folder", "folder_right"])
        self.shown_to_differ.extend(judged.filter(~pl.col("same")).select("at", "at_right"))
        # Of several copies of one picture, any will do.
        same = judged.filter("same").sort("at", "at_right")
        turn = pl.col("at").rank("dense").over("at_right") == pl.col("at_right").rank("dense").over("at")
        chosen = same.filter(turn).filter(pl.col("at").is_first_distinct() & pl.col("at_right").is_first_distinct())
        self._add(chosen, pl.lit("content"))

    def _refuse_rivals(self, left_key: pl.Expr, right_key: pl.Expr) -> None:
        # Where some names with a stem found their file, the rest are other files, not rivals.
        settled = self.left.join(self.pairs, on="at", how="semi")
        left, right = (
            side.join(settled, on="stem", how="anti")
            .join(self.shown_to_differ, left_on="at", right_on=at, how="anti")
            .with_columns(key=key)
            for side, key, at in zip(self._open(), (left_key, right_key), ("at", "at_right"), strict=True)
        )
        for names, others in ((left, right), (right, left)):
            rivals = others.join(names, on=["key", "stem"], how="semi").filter(pl.len().over("key", "stem") > 1)
            if (rivals := rivals.sort("stem", "key", "at")).height:
                name = names.filter(stem=rivals["stem"][0], key=rivals["key"][0]).sort("at")["name"][0]
                raise HowhardError(
                    f"'{name}' could be '{rivals['name'][0]}' or '{rivals['name'][1]}'. "
                    "Give its folder and ending, so that it names one image."
                )


def _with_roots(pairs: pl.DataFrame) -> pl.DataFrame:
    """What is left of each folder above the part that the two share."""
    shared = pl.when(pl.col("shared") != "").then("/" + pl.col("shared")).otherwise(pl.lit(""))
    return pairs.with_columns(
        root=pl.col("folder").str.strip_suffix(shared), root_right=pl.col("folder_right").str.strip_suffix(shared)
    )


def _way_by_name() -> pl.Expr:
    is_moved = (pl.col("root") != "") & (pl.col("root_right") != "")
    return pl.when(is_moved).then(pl.lit("moved")).when(folder="").then(pl.lit("id")).otherwise(pl.lit("path"))


def _are_other_splits(pairs: pl.DataFrame) -> pl.Expr:
    splits = []
    for column in _ROOTS:
        roots = pairs[column].unique()
        named = pl.Series([split_of(root.rpartition("/")[2]) for root in roots], dtype=pl.String)
        splits.append(pl.col(column).replace_strict(roots, named, default=None, return_dtype=pl.String))
    return (splits[0] != splits[1]).fill_null(False)
