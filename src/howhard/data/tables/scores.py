"""The score table: what every part of howhard reads or writes, whether people or a model gave the scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.core.results import BULK, Result
from howhard.core.statistics import Floats, Indices
from howhard.data.tables.join import Names, match_names
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.writer import write_table

FORMAT_METADATA = {"howhard.score_table": "1"}
# An id may be a mere row number, so a column that names the file comes first.
_FILE_COLUMN_NAMES = ("image_path", "image_file", "image_name", "file_path", "file_name", "file", "path", "img")
IMAGE_COLUMN_NAMES = (*_FILE_COLUMN_NAMES, "image_id", "id", "name")

_NUMBER_COLUMNS = ("score", "percentile", "low", "high", "n_answers", "standard_error")
_COLUMNS = Columns(
    required={"image": IMAGE_COLUMN_NAMES, "score": ("difficulty", "difficulty_score", "vsd")},
    optional=dict.fromkeys((*_NUMBER_COLUMNS[1:], "status", "note", "model"), ()),
    headerless=True,
)


@dataclass(frozen=True)
class Join(Result):
    """How a score table lines up with a list of images. Nothing is dropped uncounted."""

    matched: int
    """Images that have a score."""
    images_without_row: int
    images_without_score: int
    """Images whose row has no number, such as a file that failed."""
    rows_without_image: int
    notes: tuple[str, ...]
    """The counts above as sentences with examples, for those that are not zero."""
    scores: Floats = field(metadata=BULK, repr=False)
    """One for each image, in the images' order; NaN where there is none."""
    rows: Indices = field(metadata=BULK, repr=False)
    """Each image's row in the table, or -1."""

    @property
    def scored(self) -> Indices:
        """Positions of the images that have a score."""
        return np.flatnonzero(~np.isnan(self.scores))


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Columns `image` and `score`, and any others. Higher is harder; a failed row has no score."""

    _rows: pl.DataFrame | pl.LazyFrame
    source: str = "the scores"
    skipped: Mapping[str, int] = field(default_factory=dict)
    """Straight after scoring: how many files of each kind were not images, and so have no row."""

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self._rows if isinstance(self._rows, pl.DataFrame) else self._rows.collect()

    def lazy(self) -> pl.LazyFrame:
        """Fresh scores stay compressed until `frame` is used. Queries on this leave them so."""
        return self._rows.lazy()

    def __len__(self) -> int:
        return self._height

    @cached_property
    def _height(self) -> int:
        return int(self.lazy().select(pl.len()).collect().item())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self.frame.iter_rows(named=True)

    def __getitem__(self, row: int) -> dict[str, Any]:
        return self.frame.row(row, named=True)

    def __repr__(self) -> str:
        return repr(self.frame)

    @property
    def images(self) -> list[str]:
        return self.frame["image"].to_list()

    @property
    def scores(self) -> Floats:
        """NaN where a row has no score."""
        return self.frame["score"].to_numpy()

    def to_dict(self) -> dict[str, list[Any]]:
        return self.frame.to_dict(as_series=False)

    def write(self, path: StrPath) -> None:
        """Save as CSV, JSON Lines or Parquet, by the ending of `path`."""
        write_table(self.lazy(), path, FORMAT_METADATA)

    def join(self, images: Names, described_as: str = "the images") -> Join:
        """Look up each image's score. It is an error if none has one, or if the table repeats an image."""
        names, own = pl.Series(images, dtype=pl.String), self.frame["image"]
        if (repeated := own.is_duplicated()).any():
            listed = some_of(own.filter(repeated).unique(maintain_order=True))
            raise HowhardError(f"{self.source} has more than one row for {listed}. Keep one row for each image.")
        rows = match_names(names, own)
        scores = np.append(self.scores, np.nan)[rows]
        no_row, no_score = names.filter(rows < 0), names.filter((rows >= 0) & np.isnan(scores))
        unused = own.filter(~np.isin(np.arange(len(own)), rows))
        if np.isnan(scores).all():
            raise HowhardError(
                f"{self.source} has no score for any of {described_as}: "
                f"it names {some_of(own.head(2))}, and they are named like {some_of(names.head(2))}."
            )
        notes = tuple(
            f"{len(left_out):,} {what}: {some_of(left_out)}."
            for left_out, what in (
                (no_row, f"of {described_as} had no row in {self.source}"),
                (no_score, f"of {described_as} had a row with no score in {self.source}"),
                (unused, f"of the rows in {self.source} matched none of {described_as}"),
            )
            if len(left_out)
        )
        matched = len(names) - len(no_row) - len(no_score)
        return Join(matched, len(no_row), len(no_score), len(unused), notes, scores, rows)


Scores = ScoreTable | StrPath | pl.DataFrame | Mapping[str, float]
"""What any function that takes scores accepts."""


def read_scores(source: Scores) -> ScoreTable:
    """Read a score table from a file, a Polars frame, or a mapping of image to score."""
    if isinstance(source, ScoreTable):
        return source
    if isinstance(source, Mapping):
        source = pl.DataFrame({"image": list(map(str, source)), "score": list(source.values())}, strict=False)
    table = read_table(source, _COLUMNS)
    frame = table.frame.with_columns(table.text("image"), *(table.numbers(c) for c in _NUMBER_COLUMNS if c in table))
    return ScoreTable(frame.cast({"n_answers": pl.Int64} if "n_answers" in table else {}, strict=False), table.source)


def require_order(scores: Floats, source: str, at_least: int = 2) -> None:
    """Refuse matched scores that are too few, or too alike, to rank images or to learn from."""
    if len(scores) < at_least:
        raise HowhardError(
            f"Too few images with a score in {source}: {len(scores)}, and at least {at_least} are needed."
        )
    if np.ptp(scores) == 0:
        raise HowhardError(f"The matched scores in {source} are all {scores[0]:g}, so they have no order.")
