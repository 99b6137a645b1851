"""The score table: what every part of howhard reads or writes, whether people or a model gave the scores."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.core.outputs import Kind
from howhard.core.results import BULK, Result
from howhard.core.statistics import Floats, Indices
from howhard.core.text import decoding
from howhard.data.tables.join import Names, match_names
from howhard.data.tables.outputs import HUMAN_SCORES, OTHER_SCORES, PREDICTED_SCORES, save_table
from howhard.data.tables.reader import Columns, read_table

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
    notes: tuple[str, ...] = ()
    inputs: tuple[StrPath, ...] = ()
    """What the table was read or made from. `write` never replaces these."""
    by_stem: bool = False
    """Whether `join` ignores folders."""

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

    @cached_property
    def failed(self) -> int:
        """How many rows have no score."""
        return int(self.lazy().select(pl.col("score").null_count()).collect().item())

    def write(self, path: StrPath, *, overwrite: bool = False, kind: Kind | None = None) -> None:
        """Save as CSV, JSON Lines or Parquet, by the ending of `path`.

        Args:
            path: A new file, or an earlier table of the same kind.
            overwrite: Replace any file but one of the `inputs`.
            kind: What the table counts as under the overwrite rule. By default its columns decide.
        """
        columns = self.lazy().collect_schema()
        usual = PREDICTED_SCORES if "model" in columns else HUMAN_SCORES if "n_answers" in columns else OTHER_SCORES
        save_table(
            self.lazy(),
            path,
            kind or usual,
            inputs=self.inputs,
            overwrite=overwrite,
            empty=self.failed == len(self),
            metadata=FORMAT_METADATA,
        )

    def join(self, images: Names, described_as: str = "the images") -> Join:
        """Look up each image's score. It is an error if none has one, or if the table repeats an image."""
        names, own = pl.Series(images, dtype=pl.String), self.frame["image"]
        if (repeated := own.is_duplicated()).any():
            listed = some_of(own.filter(repeated).unique(maintain_order=True))
            raise HowhardError(f"{self.source} has more than one row for {listed}. Keep one row for each image.")
        rows = match_names(names, own, by_stem=self.by_stem)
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


def read_scores(
    source: Scores,
    *,
    image_column: str | None = None,
    score_column: str | None = None,
    encoding: str | None = None,
    by_stem: bool = False,
) -> ScoreTable:
    """Read a score table, human or predicted. Every function that takes scores takes the result.

    Args:
        source: A CSV, JSON Lines, Parquet or `.xlsx` file, a pandas or Polars frame, or a mapping of image to score.
        image_column: The column of images, by name or by number from 1, if it has none of the usual names.
        score_column: Likewise, the column of scores.
        encoding: The code page of a file that is not Unicode, such as `cp1252` or `gbk`.
        by_stem: Match rows to images by file name, even where their folders differ.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("ratings.csv").write_text("file;MOS\\na.jpg;3,5\\nb.jpg;2\\n")
        >>> howhard.read_scores("ratings.csv", score_column="MOS").to_dict()
        {'image': ['a.jpg', 'b.jpg'], 'score': [3.5, 2.0]}
    """
    chosen = {name: str(c) for name, c in (("image", image_column), ("score", score_column)) if c is not None}
    if isinstance(source, ScoreTable):
        if chosen:
            source = replace(
                source, _rows=read_scores(source.frame, image_column=image_column, score_column=score_column).frame
            )
        return replace(source, by_stem=True) if by_stem else source
    if isinstance(source, Mapping):
        source = pl.DataFrame({"image": list(map(str, source)), "score": list(source.values())}, strict=False)
    with decoding(encoding) as notes:
        table = read_table(source, replace(_COLUMNS, chosen=chosen))
    frame = table.frame.with_columns(table.text("image"), *(table.numbers(c) for c in _NUMBER_COLUMNS if c in table))
    frame = frame.cast({"n_answers": pl.Int64} if "n_answers" in table else {}, strict=False)
    inputs = (Path(source).absolute(),) if isinstance(source, str | os.PathLike) else ()
    return ScoreTable(frame, table.source, notes=tuple(notes), inputs=inputs, by_stem=by_stem)


def require_order(scores: Floats, source: str, at_least: int = 2) -> None:
    """Refuse matched scores that are too few, or too alike, to rank images or to learn from."""
    if len(scores) < at_least:
        raise HowhardError(
            f"Too few images with a score in {source}: {len(scores)}, and at least {at_least} are needed."
        )
    if np.ptp(scores) == 0:
        raise HowhardError(f"The matched scores in {source} are all {scores[0]:g}, so they have no order.")
