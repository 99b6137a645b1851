"""The score table: what every part of howhard reads or writes, whether people or a model gave the scores."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.core.forks import fork_safe
from howhard.core.outputs import Kind
from howhard.core.results import BULK, Result
from howhard.core.statistics import Floats, Indices
from howhard.core.text import decoding
from howhard.data.tables.columns import MissingColumnError
from howhard.data.tables.join import matches
from howhard.data.tables.json_text import typed_column
from howhard.data.tables.names import Listed, Names, as_series
from howhard.data.tables.outputs import HUMAN_SCORES, OTHER_SCORES, PREDICTED_SCORES, save_table
from howhard.data.tables.reader import Columns, Frame, is_frame, read_table

if TYPE_CHECKING:
    from howhard.document.document import Document

FORMAT_METADATA = {"howhard.score_table": "1"}
# An id may be a mere row number, so a column that names the file comes first.
_FILE_COLUMN_NAMES = ("image_path", "image_file", "image_name", "file_path", "file_name", "file", "path", "img")
IMAGE_COLUMN_NAMES = (*_FILE_COLUMN_NAMES, "image_id", "id", "name")

_NUMBER_COLUMNS = ("score", "percentile", "low", "high", "n_answers", "standard_error")
_COLUMNS = Columns(
    required={"image": IMAGE_COLUMN_NAMES, "score": ("difficulty", "difficulty_score", "vsd")},
    optional=dict.fromkeys((*_NUMBER_COLUMNS[1:], "status", "note", "model", "fingerprint"), ()),
    headerless=True,
    settings={"image": "image_column", "score": "score_column"},
)


@dataclass(frozen=True)
class Join(Result):
    """How a score table lines up with a list of images. Nothing is dropped uncounted.

    Args:
        matched: Images that have a score.
        images_without_row: Images that the table does not name.
        images_without_score: Images whose row has no number, such as a file that failed.
        rows_without_image: Rows that name none of the images.
        notes: How the table was read, how names that are not equal were matched, and what was left over.
        scores: One for each image, in the images' order; NaN where there is none.
        rows: Each image's row in the table, or -1.
        matched_by: How many rows were matched in each way: by `name`, `id`, `path`, as a `moved` folder, by
            `content` or by `stem`.

    Example:
        >>> join = howhard.read_scores({"cat": 3.5, "dog": 2}).join(["photos/dog.jpg", "photos/owl.jpg"])
        >>> join.matched_by, join.images_without_row, join.scores.tolist()
        ({'id': 1}, 1, [2.0, nan])
    """

    matched: int
    images_without_row: int
    images_without_score: int
    rows_without_image: int
    notes: tuple[str, ...]
    scores: Floats = field(metadata=BULK, repr=False)
    rows: Indices = field(metadata=BULK, repr=False)
    matched_by: Mapping[str, int] = field(default_factory=dict)

    @property
    def scored(self) -> Indices:
        """Positions of the images that have a score."""
        return np.flatnonzero(~np.isnan(self.scores))


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Columns `image` and `score`, and any others. Higher is harder; a failed row has no score.

    `score` and `read_scores` return one. It is a sequence of rows, each a dict, and shows itself in a notebook.

    Args:
        source: Its name in messages.
        skipped: Straight after scoring: how many files of each kind were not images, and so have no row.
        notes: What the reader should know about how it was made.
        inputs: What it was read or made from. `write` never replaces these.
        by_stem: Whether `join` ignores folders.
        previews: Small JPEGs of images that were scored from memory, by name, for its report.
        file: The file that it was read from. Relative names are looked for beside it too.

    Example:
        >>> table = howhard.read_scores({"a.jpg": 3.5, "b.jpg": None})
        >>> len(table), table.failed, table[0]
        (2, 1, {'image': 'a.jpg', 'score': 3.5})
    """

    _rows: pl.DataFrame | pl.LazyFrame
    source: str = "the scores"
    skipped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    inputs: tuple[StrPath, ...] = ()
    by_stem: bool = False
    previews: Mapping[str, bytes] = field(default_factory=dict)
    file: Path | None = None

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self._rows if isinstance(self._rows, pl.DataFrame) else _collected(self._rows)

    def lazy(self) -> pl.LazyFrame:
        """Fresh scores stay compressed until `frame` is used. Queries on this leave them so."""
        return self._rows.lazy()

    def __len__(self) -> int:
        return self._height

    @cached_property
    def _height(self) -> int:
        return self._rows.height if isinstance(self._rows, pl.DataFrame) else _count(self._rows, pl.len())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self.frame.iter_rows(named=True)

    def __getitem__(self, row: int) -> dict[str, Any]:
        return self.frame.row(row, named=True)

    def __repr__(self) -> str:
        return repr(self.frame)

    def document(self) -> "Document":
        """The table as a page to explore, which `write_report` saves and a notebook shows."""
        from howhard.scoring.report import document

        return document(self)

    def _repr_html_(self) -> str:
        return self.document()._repr_html_()

    @property
    def reading_notes(self) -> tuple[str, ...]:
        """The `notes` of a table that was read from a file, which whatever uses it passes on."""
        return self.notes if self.file else ()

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
        if isinstance(self._rows, pl.DataFrame):
            return self._rows["score"].null_count()
        return _count(self._rows, pl.col("score").null_count())

    def write(self, path: StrPath, *, overwrite: bool = False, kind: Kind | None = None) -> None:
        """Save as CSV, JSON Lines or Parquet, by the ending of `path`.

        Args:
            path: A new file, or an earlier table of the same kind.
            overwrite: Replace any file but one of the `inputs`.
            kind: What the table counts as under the overwrite rule. By default its columns decide.
        """
        columns = self._rows.collect_schema()
        usual = PREDICTED_SCORES if "model" in columns else HUMAN_SCORES if "n_answers" in columns else OTHER_SCORES
        save_table(
            self._rows,
            path,
            kind or usual,
            inputs=self.inputs,
            overwrite=overwrite,
            empty=self.failed == len(self),
            metadata=FORMAT_METADATA,
        )

    @fork_safe
    def join(
        self,
        images: "Names | ScoreTable",
        described_as: str = "the images",
        *,
        files: Iterable[StrPath | None] | pl.Series | None = None,
    ) -> Join:
        """Look up each image's score. It is an error if none has one, or if the table repeats an image.

        Args:
            images: Their names, or another table.
            described_as: What messages call them.
            files: Each image's path, or None, where the names leave out folders.

        Returns:
            The scores in the images' order, how they were matched, and what was left over.
        """
        if (repeated := (own := self.frame["image"]).is_duplicated()).any():
            listed = some_of(own.filter(repeated).unique(maintain_order=True))
            raise HowhardError(f"{self.source} has more than one row for {listed}. Keep one row for each image.")
        if isinstance(images, ScoreTable):
            wanted, by_stem = images._listed(), self.by_stem or images.by_stem
        else:
            wanted, by_stem = Listed(as_series(images), files), self.by_stem
        names, found = as_series(wanted.names), matches(wanted, self._listed(), by_stem=by_stem)
        rows = found.positions
        scores = np.append(self.scores, np.nan)[rows]
        no_row, no_score = names.filter(rows < 0), names.filter((rows >= 0) & np.isnan(scores))
        unused = own.filter(~np.isin(np.arange(len(own)), rows))
        if np.isnan(scores).all():
            unlike = f"It names {some_of(own.head(2))}, and they are named like {some_of(names.head(2))}."
            raise HowhardError(f"{self.source} has no score for any of {described_as}. {found.kept_apart or unlike}")
        left_over = (
            f"{len(left_out):,} {what}: {some_of(left_out)}."
            for left_out, what in (
                (no_row, f"of {described_as} had no row in {self.source}"),
                (no_score, f"of {described_as} had a row with no score in {self.source}"),
                (unused, f"of the rows in {self.source} matched none of {described_as}"),
            )
            if len(left_out)
        )
        matched, notes = len(names) - len(no_row) - len(no_score), (*self.reading_notes, *left_over, *found.notes)
        return Join(matched, len(no_row), len(no_score), len(unused), notes, scores, rows, found.ways)

    def _listed(self) -> Listed:
        return Listed(self.frame["image"], beside=self.file and self.file.parent)


@fork_safe
def _collected(rows: pl.LazyFrame) -> pl.DataFrame:
    return rows.collect()


def _count(rows: pl.LazyFrame, counted: pl.Expr) -> int:
    return int(_collected(rows.select(counted)).item())


Scores = ScoreTable | StrPath | Frame | Mapping[str, float]
"""What any function that takes scores accepts."""


def is_scores(source: object) -> TypeGuard[Scores]:
    """Whether `source` names its images, as a plain sequence of numbers does not."""
    return isinstance(source, ScoreTable | str | os.PathLike | Mapping) or is_frame(source)


def read_scores(
    source: Scores,
    *,
    image_column: str | None = None,
    score_column: str | None = None,
    encoding: str | None = None,
    by_stem: bool = False,
) -> ScoreTable:
    r"""Read a score table, human or predicted. Every function that takes scores takes the result.

    Args:
        source: A CSV, JSON Lines, Parquet or `.xlsx` file, a pandas or Polars frame, or a mapping of image to score.
        image_column: The column of images, by name or by number from 1, if it has none of the usual names.
        score_column: Likewise, the column of scores.
        encoding: The code page of a file that is not Unicode, such as `cp1252` or `gbk`.
        by_stem: Match rows to images by file name, even where their folders differ.

    Returns:
        The table, with every column that the source has.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("ratings.csv").write_text("file;MOS\na.jpg;3,5\nb.jpg;2\n")
        >>> howhard.read_scores("ratings.csv", score_column="MOS").to_dict()
        {'image': ['a.jpg', 'b.jpg'], 'score': [3.5, 2.0]}
    """
    chosen = {name: str(c) for name, c in (("image", image_column), ("score", score_column)) if c is not None}
    if not isinstance(source, ScoreTable):
        source = _read(source, chosen, encoding)
    elif chosen:
        source = replace(source, _rows=_read(source.frame, chosen, None).frame)
    return replace(source, by_stem=True) if by_stem else source


@fork_safe
def _read(source: StrPath | Frame | Mapping[str, float], chosen: Mapping[str, str], encoding: str | None) -> ScoreTable:
    if isinstance(source, Mapping):
        source = pl.DataFrame({"image": as_series(source), "score": typed_column(list(source.values()))})
    with decoding(encoding) as notes:
        table = read_table(source, replace(_COLUMNS, chosen=chosen))
    frame = table.frame.with_columns(table.text("image"), *(table.numbers(c) for c in _NUMBER_COLUMNS if c in table))
    frame = frame.cast({"n_answers": pl.Int64} if "n_answers" in table else {}, strict=False)
    file = Path(source).absolute() if isinstance(source, str | os.PathLike) else None
    inputs = (file,) if file else ()
    return ScoreTable(frame, table.source, notes=(*notes, *table.notes), inputs=inputs, file=file)


def read_several(
    sources: Sequence[Scores], *, image_column: str | None, score_column: str | None, by_stem: bool
) -> list[ScoreTable]:
    """One choice of columns for all: a name holds for the tables that have it, a number for those that need it."""
    chosen = {name: column for name, column in (("image", image_column), ("score", score_column)) if column}
    choices = [dict(some) for count in range(len(chosen), -1, -1) for some in combinations(chosen.items(), count)]
    choices.sort(key=lambda choice: sum(map(str.isdecimal, choice.values())))
    tables, unused = [], set(chosen)
    for source in sources:
        for choice in choices:
            with suppress(MissingColumnError):
                named = {f"{name}_column": column for name, column in choice.items()}
                tables.append(read_scores(source, by_stem=by_stem, **named))
                unused -= set(choice)
                break
        else:
            read_scores(source, image_column=image_column, score_column=score_column)  # It names what is missing.
    if unused:
        return [read_scores(s, image_column=image_column, score_column=score_column, by_stem=by_stem) for s in sources]
    return tables


def require_order(scores: Floats, source: str, at_least: int = 2) -> None:
    """Refuse matched scores that are too few, or too alike, to rank images or to learn from."""
    if len(scores) < at_least:
        raise HowhardError(
            f"Too few images with a score in {source}: {len(scores)}, and at least {at_least} are needed."
        )
    if np.ptp(scores) == 0:
        raise HowhardError(f"The matched scores in {source} are all {scores[0]:g}, so they have no order.")
