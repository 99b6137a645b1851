"""What a person at a terminal is told about a run of `score` or `demo`."""

from typing import TYPE_CHECKING

from howhard.cli.output import print_table, say
from howhard.core.errors import some_of

if TYPE_CHECKING:
    from howhard.data.tables.scores import ScoreTable

_SHOWN_AT_EACH_END = 5
_FAILURES_SHOWN = 5


def print_extremes(table: "ScoreTable") -> None:
    scored = table.lazy().drop_nulls("score")
    hidden = len(table) - count_failed(table) - 2 * _SHOWN_AT_EACH_END
    hardest, easiest = (pick(_SHOWN_AT_EACH_END, by=("score", "image")) for pick in (scored.top_k, scored.bottom_k))
    rows: list[tuple[str, ...]] = []
    for part in [hardest, easiest] if hidden > 0 else [scored]:
        if rows:
            rows.append(("…", "", "", f"{hidden:,} more"))
        for row in part.sort("score", "image", descending=True).collect().iter_rows(named=True):
            interval = f"{row['low']:.2f} to {row['high']:.2f}"
            rows.append((f"{row['score']:.2f}", f"{row['percentile']:.0f}", interval, row["image"]))
    if rows:
        print_table(("Score", "Percentile", "80% interval", "Image"), rows, title="Hardest first")


def count_failed(table: "ScoreTable") -> int:
    return len(table) - _count_filled(table, "score")


def say_counts(table: "ScoreTable") -> None:
    import polars as pl

    failed = count_failed(table)
    for row in table.lazy().filter(pl.col("score").is_null()).head(_FAILURES_SHOWN).collect().iter_rows(named=True):
        say(f"Failed: {row['image']}: {row['note']}")
    counts = [f"{len(table) - failed:,} scored"]
    if noted := _count_filled(table, "note") - failed:
        counts[0] += f" ({noted:,} with a note)"
    if failed:
        counts.append(f"{failed:,} failed")
    if table.skipped:
        kinds = some_of((f"{kind}: {count:,}" for kind, count in table.skipped.items()), 6)
        counts.append(f"{sum(table.skipped.values()):,} skipped ({kinds})")
    say(", ".join(counts) + ".")


def _count_filled(table: "ScoreTable", column: str) -> int:
    return int(table.lazy().select(column).count().collect().item())
