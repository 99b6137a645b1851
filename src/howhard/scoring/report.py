"""The report on a score table. Its size does not grow with the table's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from howhard.core.parallel import thread_map
from howhard.data.sources.finder import ref_from_id
from howhard.data.tables.scores import ScoreTable
from howhard.document import charts
from howhard.document.page import picture_uri, render, thumbnail

_PER_GALLERY = 8
_MAX_SHOWN_WHOLE = 40
_MAX_LISTED = 200


@dataclass(frozen=True)
class Card:
    row: dict[str, Any]
    picture: str | None
    heatmap: str | None


def page(table: ScoreTable) -> str:
    frame = table.frame
    absent = [pl.lit(None).alias(name) for name in ("percentile", "status", "note", "model") if name not in frame]
    frame = frame.with_columns(absent)
    scored = frame.drop_nulls("score").sort("score", maintain_order=True)
    failed, noted = frame.filter(pl.col("score").is_null()), scored.drop_nulls("note")
    galleries = {title: list(thread_map(_card, part.iter_rows(named=True))) for title, part in gallery_rows(scored)}
    return render(
        "scores.html",
        scored=len(scored),
        skipped=table.skipped,
        models=frame["model"].drop_nulls().unique(maintain_order=True).head(3).to_list(),
        median=scored["score"].median(),
        lowest=scored["score"].min(),
        highest=scored["score"].max(),
        median_percentile=scored["percentile"].median(),
        distribution=_distribution(scored["score"].to_numpy()) if len(scored) > 1 else None,
        galleries=galleries,
        has_heatmaps=any(card.heatmap for cards in galleries.values() for card in cards),
        failed=len(failed),
        failure_counts=failed["status"].fill_null("no score").value_counts(sort=True).rows(),
        failures=failed.head(_MAX_LISTED).select("image", pl.col("note").fill_null("No score.")).rows(),
        noted=len(noted),
        notes=noted.head(_MAX_LISTED).select("image", "note").rows(),
    )


def gallery_rows(scored: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    if len(scored) <= _MAX_SHOWN_WHOLE:
        return [("From easiest to hardest", scored)] if len(scored) else []
    titles = ("Easiest", "Easier than most", "Typical", "Harder than most", "Hardest")
    starts = np.linspace(0, len(scored) - _PER_GALLERY, len(titles)).astype(int)
    return [(title, scored.slice(start, _PER_GALLERY)) for title, start in zip(titles, starts, strict=True)]


def _card(row: dict[str, Any]) -> Card:
    picture, heatmap = (
        picture_uri(thumbnail(ref_from_id(name))) if name else None for name in (row["image"], row.get("heatmap"))
    )
    return Card(row, picture, heatmap)


def _distribution(scores: np.ndarray) -> str:
    axes = charts.new_chart("Score (higher is harder)", "Images", height=2.6)
    axes.hist(scores, bins=int(np.clip(np.sqrt(len(scores)) * 1.5, 12, 60)), rwidth=0.9)
    axes.locator_params(axis="y", integer=True, nbins=5)
    return charts.chart_uri(axes)
