"""What a person at a terminal is told about a run of `score` or `demo`."""

from typing import TYPE_CHECKING

from howhard.cli.output import print_table, say
from howhard.errors import some_of

if TYPE_CHECKING:
    from howhard.tables.scores import ScoreTable

_SHOWN_AT_EACH_END = 5
_FAILURES_SHOWN = 5


def print_extremes(table: "ScoreTable") -> None:
    ranked = table.frame.drop_nulls("score").sort("score", descending=True, maintain_order=True)
    parts = [ranked]
    if len(ranked) > 2 * _SHOWN_AT_EACH_END:
        parts = [ranked.head(_SHOWN_AT_EACH_END), ranked.tail(_SHOWN_AT_EACH_END)]
    rows: list[tuple[str, ...]] = []
    for part in parts:
        if rows:
            rows.append(("…", "", "", f"{len(ranked) - 2 * _SHOWN_AT_EACH_END:,} more"))
        for row in part.iter_rows(named=True):
            interval = f"{row['low']:.2f} to {row['high']:.2f}"
            rows.append((f"{row['score']:.2f}", f"{row['percentile']:.0f}", interval, row["image"]))
    if rows:
        print_table(("Score", "Percentile", "80% interval", "Image"), rows, title="Hardest first")


def say_counts(table: "ScoreTable") -> None:
    frame = table.frame
    failed = frame.filter(frame["score"].is_null())
    for row in failed.head(_FAILURES_SHOWN).iter_rows(named=True):
        say(f"Failed: {row['image']}: {row['note']}")
    counts = [f"{len(frame) - len(failed):,} scored"]
    if noted := frame["note"].count() - len(failed):
        counts[0] += f" ({noted:,} with a note)"
    if len(failed):
        counts.append(f"{len(failed):,} failed")
    if table.skipped:
        kinds = some_of((f"{kind}: {count:,}" for kind, count in table.skipped.items()), 6)
        counts.append(f"{sum(table.skipped.values()):,} skipped ({kinds})")
    say(", ".join(counts) + ".")
