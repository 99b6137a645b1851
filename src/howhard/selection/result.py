"""What `select` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from howhard.core.files import StrPath
from howhard.core.results import BULK, Result
from howhard.core.statistics import Floats, Indices
from howhard.data.tables.scores import Join
from howhard.document.document import Document, Outcome
from howhard.selection import export
from howhard.selection.candidates import Candidates
from howhard.selection.near_copies import NearCopies

DISTRUST = pl.col("note").cast(pl.String).str.contains("(?i)not trust")
"""Whether a row's note warns against its score."""

_PART_COLUMNS = {"buckets": "bucket", "stages": "stage", "splits": "split"}


@dataclass(frozen=True)
class SelectionPart(Result):
    """One bucket, stage or split, or the whole of any other selection.

    Example:
        >>> howhard.select({"a.jpg": 3.0, "b.jpg": 4.0}, buckets=2).parts[1]
        SelectionPart(name='bucket-2', n=1, mean_score=4.0, min_score=4.0, max_score=4.0)
    """

    name: str
    """Such as `hardest`, `bucket-2` or `val`."""
    n: int
    """Its images."""
    mean_score: float
    """Their mean score."""
    min_score: float
    """The lowest."""
    max_score: float
    """The highest."""

    @classmethod
    def of(cls, name: str, scores: Floats) -> Self:
        return cls(name, len(scores), float(scores.mean()), float(scores.min()), float(scores.max()))


@dataclass(frozen=True)
class Selection(Outcome):
    """The images that `select` chose, part by part.

    Example:
        >>> selection = howhard.select(howhard.score("photos"), hardest=2)
        >>> selection.write("hard", copy=True)
        []
    """

    kind: str
    """`easiest`, `hardest`, `diverse`, `distinct`, `buckets`, `stages` or `splits`."""
    n: int
    """Images selected."""
    parts: tuple[SelectionPart, ...]
    """The size and scores of each part."""
    join: Join
    """What could be chosen from. Failed rows are its `images_without_score`."""
    near_copies: NearCopies | None
    """What was found, or None where the selection does not depend on them."""
    notes: tuple[str, ...]
    """What was left out, and what to beware of."""
    candidates: Candidates = field(metadata=BULK, repr=False, compare=False)
    members: Mapping[str, Indices] = field(metadata=BULK, repr=False, compare=False)
    failed: int = 0
    """After the command's `-o`, the files that were left out. `write` returns their names."""

    @property
    def table(self) -> pl.DataFrame:
        """The selected rows of the score table, part by part, with a `bucket`, `stage` or `split` column.

        A stage holds the earlier ones too, so an image's `stage` is its first.
        """
        parts = self._disjoint_parts()
        rows = self.candidates.rows[np.concatenate(parts)]
        if self.kind not in _PART_COLUMNS:
            return rows
        names = pl.Series(list(self.members) if self.kind == "splits" else range(1, len(parts) + 1))
        owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return rows.with_columns(names.gather(owners).alias(_PART_COLUMNS[self.kind]))

    @property
    def images(self) -> list[str]:
        """The `image` of each row of `table`."""
        return self.table["image"].to_list()

    @property
    def files(self) -> pl.Series:
        """Where the image of each row of `table` is."""
        return self.candidates.names["file"].gather(np.concatenate(self._disjoint_parts()))

    def write(  # type: ignore[override]
        self,
        path: StrPath,
        *,
        copy: bool = False,
        images_only: bool = False,
        document_root: StrPath | None = None,
        overwrite: bool = False,
    ) -> list[str]:
        """Save the selection. The ending of `path` picks the format.

        Args:
            path: A list (`.txt`), a table (`.csv`, `.jsonl`, `.parquet`), Label Studio tasks (`.json`), an archive of
                the images (`.zip`) or a folder. A folder gets a subset in the dataset's own format, or else the images.
            copy: Put copies of the images in a folder, not links.
            images_only: Put only the images in a folder, though there is a dataset.
            document_root: For tasks, the folder that Label Studio serves local files from. By default, the root.
            overwrite: Replace something other than an earlier selection. An input is never replaced.

        Returns:
            The files that were left out, because they are missing or are not images.
        """
        return export.write(self, export.Request(path, copy, images_only, document_root, overwrite)).missing

    def document(self) -> Document:
        from howhard.selection.report import document

        return document(self)

    def _disjoint_parts(self) -> list[Indices]:
        parts = list(self.members.values())
        return np.split(parts[-1], [len(part) for part in parts[:-1]]) if self.kind == "stages" else parts
