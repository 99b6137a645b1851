"""A study's tables: its trials under pseudonyms, and its people for paying them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import polars as pl

from howhard.core.files import StrPath
from howhard.core.results import BULK
from howhard.data.tables.outputs import check_table_output, save_table, table_kind
from howhard.document.blocks import Figures
from howhard.document.document import Document, Outcome
from howhard.study.database import PSEUDONYM, Study, open_study
from howhard.study.people import people_table

Contents = Literal["trials", "payments"]

_SCHEMA = {
    "participant": pl.String,
    "trial": pl.Int64,
    "role": pl.String,
    "image": pl.String,
    "target": pl.String,
    "present": pl.Int8,
    "response": pl.Int8,
    "correct": pl.Int8,
    "rt_s": pl.Float64,
    "interruption": pl.String,
    "display_width": pl.Float64,
    "display_height": pl.Float64,
    "pixel_ratio": pl.Float64,
    "input_device": pl.String,
    "frame_ms": pl.Float64,
    "yes_key": pl.String,
}
_QUERY = f"""
    SELECT {PSEUDONYM}, position, role, name, target, present, response, correct, round(rt_s, 6),
           interruption, display_width, display_height, pixel_ratio, input_device, frame_ms, yes_key
    FROM trial_details JOIN participants ON participants.id = participant
    WHERE state = 'done' ORDER BY participant, position
"""
_ROWS_AT_ONCE = 20_000
_PAYMENT_COLUMNS = ("participant", "link_id", "code", "status", "done", "total", "minutes", "accuracy")
_KINDS = {
    "trials": table_kind("a study's trials", _SCHEMA),
    "payments": table_kind("a study's payment list", _PAYMENT_COLUMNS),
}


@dataclass(frozen=True, eq=False)
class StudyTable(Outcome):
    """A study's trials or its payment list. It can be indexed, filtered and so on as its `frame` can."""

    study: Path
    """The study's folder."""
    contents: Contents
    """`trials` or `payments`."""
    n_rows: int
    """Trials done, or people."""
    people: int
    """Those who have a row."""
    frame: pl.DataFrame = field(metadata=BULK, repr=False)
    """The rows."""
    notes: tuple[str, ...] = field(default=())
    """Says if there are no rows."""

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save the rows as .csv, .jsonl or .parquet."""
        kind, metadata = _KINDS[self.contents], {f"howhard.{self.contents}": "1"}
        save_table(self.frame, path, kind, inputs=[self.study], overwrite=overwrite, metadata=metadata)

    def document(self) -> Document:
        trials = ("Trials", f"{self.n_rows:,}") if self.contents == "trials" else None
        blocks = [Figures([trials, ("People", f"{self.people:,}")])]
        title = _KINDS[self.contents].name.capitalize()
        return Document(title, blocks, notes=self.notes, made_from={"Study": self.study}, empty=not self.n_rows)

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, key: Any) -> Any:
        return self.frame[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.frame, name)


def export(study: StrPath, output: StrPath | None = None, *, overwrite: bool = False) -> StudyTable:
    """Every trial so far. It is safe while the study is being served, and works on a read-only copy.

    Args:
        study: A folder made by `new`.
        output: Also write the trials here, as .csv, .jsonl or .parquet.
        overwrite: Replace a file that is not an earlier export, or replace an export with an empty one.

    Returns:
        A row for each trial done. Nothing in it identifies a person: no id from a link, code or time of day.

    Example:
        >>> rows = [f"{name},cat,{int(name == 'chelsea')}" for name in ("astronaut", "chelsea", "coffee")]
        >>> _ = open("photos/questions.csv", "w").write("\\n".join(["image,target,present", *rows]))
        >>> plan = howhard.study.new("photos/questions.csv", "my-study")
        >>> howhard.study.export(plan.folder, "trials.csv").frame.columns[:5]
        ['participant', 'trial', 'role', 'image', 'target']
    """
    return _table(study, "trials", trial_table, output, overwrite)


def payments(study: StrPath, output: StrPath | None = None, *, overwrite: bool = False) -> StudyTable:
    """Everyone who has begun, with what is needed to pay them. Keep it private, as it undoes the pseudonyms.

    Args:
        study: A folder made by `new`.
        output: Also write the list here, as .csv, .jsonl or .parquet.
        overwrite: Replace a file that is not an earlier list, or replace a list with an empty one.

    Returns:
        Each person's pseudonym, id from the link, code, status, trials done and in all, minutes and accuracy.

    Example:
        >>> rows = [f"{name},cat,{int(name == 'chelsea')}" for name in ("astronaut", "chelsea", "coffee")]
        >>> _ = open("photos/questions.csv", "w").write("\\n".join(["image,target,present", *rows]))
        >>> howhard.study.payments(howhard.study.new("photos/questions.csv", "my-study").folder).people
        0
    """
    return _table(study, "payments", _payment_table, output, overwrite)


def _table(
    study: StrPath, contents: Contents, read: Callable[[Study], pl.DataFrame], output: StrPath | None, overwrite: bool
) -> StudyTable:
    with open_study(study) as opened:
        check_table_output(output, _KINDS[contents], inputs=[opened.folder], overwrite=overwrite)
        frame = read(opened)
    notes = () if frame.height else (f"{study} has no {'trials' if contents == 'trials' else 'participants'} yet.",)
    table = StudyTable(opened.folder, contents, frame.height, frame["participant"].n_unique(), frame, notes)
    if output:
        table.write(output, overwrite=overwrite)
    return table


def _payment_table(study: Study) -> pl.DataFrame:
    return people_table(study).with_columns(accuracy=pl.col("judged_accuracy").round(3)).select(_PAYMENT_COLUMNS)


def trial_table(study: Study) -> pl.DataFrame:
    cursor = study.db.execute(_QUERY)
    cursor.row_factory = None
    parts = [pl.DataFrame(schema=_SCHEMA)]
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        parts.append(pl.DataFrame(rows, _SCHEMA, orient="row"))
    return pl.concat(parts)
