"""What a person at a terminal is told about a run of `score` or `demo`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from howhard.cli.output import say

if TYPE_CHECKING:
    from howhard.data.tables.scores import ScoreTable

_FAILURES_SHOWN = 5


def print_extremes(table: "ScoreTable") -> None:
    from howhard.document.terminal import print_document

    print_document(replace(table.document(), lead=""), sys.stdout)


def say_counts(table: "ScoreTable") -> None:
    import polars as pl

    from howhard.scoring.report import count_noted, skipped_files

    for row in table.lazy().filter(pl.col("score").is_null()).head(_FAILURES_SHOWN).collect().iter_rows(named=True):
        say(f"Failed: {row['image']}: {row['note']}")
    counts = [f"{len(table) - table.failed:,} scored"]
    if noted := count_noted(table.lazy()):
        counts[0] += f" ({noted:,} with a note)"
    if table.failed:
        counts.append(f"{table.failed:,} failed")
    if table.skipped:
        counts.append(skipped_files(table))
    say(", ".join(counts) + ".")
