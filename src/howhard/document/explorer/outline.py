"""What the page's script is told about a table before it asks for any row."""

import math
import os
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from howhard.document.explorer.block import Explorer, Order, decimals, interval_name
from howhard.document.plots import Axis
from howhard.document.privacy import shareable_column
from howhard.document.scales import Scale

_NUMBERS = ("score", "percentile", "low", "high")
_USUAL = ("image", *_NUMBERS, "status", "note", "model")
# Places on the writer's machine, and codes, are of no use to a reader.
_UNSHOWN = ("heatmap", "path", "fingerprint")
_MOST_OTHER_COLUMNS, _MOST_OTHER_FILTERS = 20, 3
_MOST_CHOICES, _MOST_FOLDERS, _DEEPEST_FOLDER = 50, 2000, 4
_LANDMARKS, _FEWEST_ROWS_FOR_LANDMARKS = 10, 30


@dataclass(frozen=True)
class Choice:
    """One entry of a filter's menu."""

    label: str
    count: int
    test: Literal["equals", "starts", "present", "absent"]
    value: str = ""


@dataclass(frozen=True)
class Filter:
    title: str
    everything: str
    column: str
    choices: list[Choice]


@dataclass(frozen=True)
class Outline:
    total: int
    columns: list[str]
    order: Order
    low: float
    high: float
    bars: list[int]
    """The histogram of all rows, from `low` to `high`."""
    decimals: int
    ticks: list[tuple[float, str]]
    interval_name: str
    root: str
    """The folders that all names begin with."""
    filters: list[Filter]
    landmarks: list[int]
    """Rows at even steps of the score, whose pictures show what the scale means."""
    heat_colours: list[str]
    heat_caption: str


def shown_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Finite numbers and text, with no credentials."""
    plain = [n for n, kind in frame.schema.items() if not (kind.is_nested() or kind in (pl.Binary, pl.Object))]
    others = [name for name in plain if name not in (*_USUAL, *_UNSHOWN)][:_MOST_OTHER_COLUMNS]

    def shown(column: pl.Series) -> pl.Series:
        if column.name in _NUMBERS or column.dtype.is_float():
            numbers = column.cast(pl.Float64, strict=False)
            return numbers.set(~numbers.is_finite().fill_null(True), None)
        text = column.dt.to_string() if column.dtype.is_temporal() else column.cast(pl.String)
        return shareable_column(text.fill_null("") if column.name == "image" else text)

    return pl.DataFrame([shown(frame[name]) for name in plain if name in _USUAL or name in others])


def outline(explorer: Explorer, rows: pl.DataFrame) -> Outline:
    """`rows` are the `shown_columns`."""
    scores = rows["score"].to_numpy()
    scored = scores[~np.isnan(scores)]
    low, high = (float(scored.min()), float(scored.max())) if len(scored) else (0.0, 0.0)
    digits = decimals(high - low)
    if high - low <= abs(high) * 1e-9:
        low, high = low - max(0.5, abs(low) / 10), high + max(0.5, abs(high) / 10)
    bar_count = min(72, max(12, round(math.sqrt(len(scored)) * 2))) if len(scored) > 1 else 0
    root, folders = _folders(rows["image"])
    filters = [folders, _status(rows), _notes(rows), *_other_filters(rows)]
    return Outline(
        total=rows.height,
        columns=rows.columns,
        order=explorer.order,
        low=low,
        high=high,
        bars=bar_heights(scored, low, high, bar_count),
        decimals=digits,
        ticks=Scale(Axis(), low, high).ticks,
        interval_name=interval_name(rows.columns),
        root=root,
        filters=[one for one in filters if any(0 < choice.count < rows.height for choice in one.choices)],
        landmarks=_landmarks(scores, low, high) if len(scored) >= _FEWEST_ROWS_FOR_LANDMARKS else [],
        heat_colours=list(explorer.pictures.heat_colours),
        heat_caption=explorer.pictures.heat_caption,
    )


def bar_heights(scores: np.ndarray, low: float, high: float, count: int) -> list[int]:
    """With the very arithmetic of rows.js, so that a score on an edge falls on the same side."""
    places = ((scores[~np.isnan(scores)] - low) / (high - low) * count).astype(int)
    return [int(height) for height in np.bincount(places.clip(max=count - 1), minlength=count)] if count else []


def _landmarks(scores: np.ndarray, low: float, high: float) -> list[int]:
    free, found = np.nan_to_num(scores, nan=np.inf), []
    for score in low + (np.arange(_LANDMARKS) + 0.5) / _LANDMARKS * (high - low):
        found.append(int(np.abs(free - score).argmin()))
        free[found[-1]] = np.inf
    return sorted(found, key=scores.__getitem__)


def _folders(names: pl.Series) -> tuple[str, Filter]:
    """An archive or a video is a folder too. Each choice takes in the folders below it."""
    root = os.path.commonprefix([str(names.min() or ""), str(names.max() or "")])  # noqa: RUF071 - text, not paths
    root = found[0] if (found := re.match(r"(?s).*(?:[/\\]|::)", root)) else ""
    below = names.str.slice(len(root)).str.replace_all("::", "\0/", literal=True).str.replace(r"[^/\\]*$", "")
    counts = below.rename("folder").value_counts()
    listed: list[tuple[str, int]] = []
    everything = "All folders"
    for depth in range(1, _DEEPEST_FOLDER + 1):
        folder = pl.col("folder").str.extract(rf"^(?:[^/\\]*[/\\]){{{depth}}}", 0)
        level = counts.group_by(folder).agg(pl.col("count").sum()).drop_nulls()
        if len(listed) + level.height > _MOST_FOLDERS:
            if not listed:
                listed = level.top_k(_MOST_FOLDERS, by=("count", "folder")).rows()
                everything += f" (the {_MOST_FOLDERS:,} largest are listed)"
            break
        listed += level.rows()
    named = [(folder.replace("\0/", "::"), count) for folder, count in sorted(listed)]
    choices = [Choice(name.removesuffix("::").rstrip("/\\") or name, n, "starts", root + name) for name, n in named]
    return root, Filter("Folder", everything, "image", choices)


def _values(column: pl.Series) -> list[Choice]:
    counts = column.rename("value").drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    return [Choice(value, count, "equals", value) for value, count in counts.head(_MOST_CHOICES).rows()]


def _filled_or_not(column: pl.Series, filled: str, empty: str) -> list[Choice]:
    return [Choice(filled, column.count(), "present"), Choice(empty, column.null_count(), "absent")]


def _status(rows: pl.DataFrame) -> Filter:
    if "status" in rows:
        return Filter("Status", "Any status", "status", _values(rows["status"]))
    return Filter("Status", "Any status", "score", _filled_or_not(rows["score"], "scored", "no score"))


def _notes(rows: pl.DataFrame) -> Filter:
    notes = rows.get_column("note", default=pl.Series(dtype=pl.String))
    return Filter("Note", "Note or none", "note", _filled_or_not(notes, "With a note", "No note") + _values(notes))


def _other_filters(rows: pl.DataFrame) -> list[Filter]:
    """Columns of text that hold few values, such as a class or a split."""
    others = (column for column in rows.drop("image", "status", "note", strict=False) if column.dtype == pl.String)
    few = [c for c in others if c.name != "n_answers" and 1 < c.n_unique() <= min(_MOST_CHOICES, rows.height / 2)]
    return [Filter(c.name, f"Any {c.name}", c.name, _values(c)) for c in few[:_MOST_OTHER_FILTERS]]
