"""The document of a score table."""

import polars as pl

from howhard.core.errors import some_of
from howhard.core.files import StrPath
from howhard.data.tables.scores import ScoreTable
from howhard.document.blocks import Figures, Section, Table
from howhard.document.document import Document
from howhard.document.explorer.block import Explorer, Order, decimals
from howhard.models.folder import SHIPPED
from howhard.models.model import Model
from howhard.scoring.pictures import TablePictures

_LEAD = (
    "A higher score means that a person needs longer to tell whether a named kind of object is in the image. "
    "It describes the whole image, not one particular target."
)
_LEAD_OF_OWN_MODEL = "A higher score means a harder image, in the sense of the scores that the model was trained on."
_MOST_INPUTS_NAMED = 5
_MOST_FAILURES_LISTED = 200


def explorer(
    table: ScoreTable,
    *,
    images: StrPath | None = None,
    model: Model | None = None,
    order: Order = "hardest",
    detail: bool = False,
) -> Explorer:
    """The block for any result's images. A `path` column says where each file is, and is not shown."""
    return Explorer(table.lazy(), TablePictures(table, images, model), order, detail=detail)


def document(table: ScoreTable, *, images: StrPath | None = None, model: Model | None = None) -> Document:
    """It reads the table column by column, so that a terminal's summary of a large run takes little memory."""
    rows = table.lazy()
    columns = rows.collect_schema()
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in ("note", "model") if name not in columns)
    models = rows.select(pl.col("model").cast(pl.String).drop_nulls().unique(maintain_order=True)).collect().to_series()
    return Document(
        "How hard are these images to search?",
        [_headlines(table, rows), explorer(table, images=images, model=model), _failures(table, rows)],
        lead=_LEAD if {name.partition("@")[0] for name in models} <= {*SHIPPED} else _LEAD_OF_OWN_MODEL,
        notes=[*table.notes, *([f"Other files: {skipped_files(table)}."] if table.skipped else [])],
        made_from={**_inputs(table), "Folder of images": images, "Model": some_of(models) or None},
        empty=table.failed == len(table),
    )


def skipped_files(table: ScoreTable) -> str:
    kinds = some_of((f"{kind}: {count:,}" for kind, count in table.skipped.items()), 6)
    return f"{sum(table.skipped.values()):,} skipped ({kinds})"


def count_noted(rows: pl.LazyFrame) -> int:
    """Images that were scored, but with a warning."""
    return int(rows.select((pl.col("score").is_not_null() & pl.col("note").is_not_null()).sum()).collect().item())


def _headlines(table: ScoreTable, rows: pl.LazyFrame) -> Figures:
    scores = rows.select("score").filter(pl.col("score").is_finite()).collect().to_series().to_numpy()
    items = [("scored", f"{len(scores):,}")]
    if len(scores) > 1:
        low, median, high = (pl.Series(scores).quantile(share, "linear") or 0 for share in (0, 0.5, 1))
        digits = decimals(high - low)
        items += [("median", f"{median:.{digits}f}"), ("range", f"{low:.{digits}f} to {high:.{digits}f}")]
    counts = {"with a note": count_noted(rows), "failed": table.failed}
    return Figures(items + [(label, f"{count:,}") for label, count in counts.items() if count], detail=True)


def _failures(table: ScoreTable, rows: pl.LazyFrame) -> Section | None:
    if not table.failed:
        return None
    failed = rows.filter(pl.col("score").is_null()).head(_MOST_FAILURES_LISTED)
    listed = failed.select(pl.col("image", "note").cast(pl.String).fill_null("")).collect().rows()
    title = "Failed" + f": the first {len(listed):,} of {table.failed:,}" * (table.failed > len(listed))
    return Section(title, [Table(["Image", "Reason"], listed)], detail=True)


def _inputs(table: ScoreTable) -> dict[str, object]:
    if table.source not in ("the predicted scores", "the scores", "the table"):
        return {"Scores": table.source}
    named = {
        f"Images {at}" if at > 1 else "Images": name for at, name in enumerate(table.inputs[:_MOST_INPUTS_NAMED], 1)
    }
    more = len(table.inputs) - len(named)
    return {**named, "Further inputs": f"{more:,}" if more else None} if named else {"Scores": "a table in Python"}
