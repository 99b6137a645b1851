import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import options
from howhard.cli.output import SOME_INPUTS_FAILED, print_json, progress_bar, save_report, say
from howhard.cli.score_summary import print_extremes, say_counts
from howhard.errors import HowhardError, UsageError
from howhard.limits import MAX_PIXELS

if TYPE_CHECKING:
    from howhard.tables.scores import ScoreTable

_PATHS_HELP = (
    "Images, folders, annotated datasets, zip or tar files, or URLs. With - or none: paths on standard input."
)


def score(
    paths: Annotated[list[str] | None, typer.Argument(help=_PATHS_HELP, metavar="PATH...")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write .csv, .jsonl or .parquet. Resumable."),
    ] = None,
    model: options.Model = "fast",
    report: options.Report = None,
    heatmaps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw which regions make each image hard.")
    ] = None,
    workers: options.Workers = None,
    device: options.Device = "auto",
    max_pixels: Annotated[int, typer.Option(min=1, help="Larger images fail at once.")] = MAX_PIXELS,
    as_json: options.Json = False,
) -> None:
    """Score images by how hard they are for a person to search.

    With no -o, a terminal gets a summary and a pipe gets CSV. The exit status is 3 if any image failed.
    """
    if not paths and sys.stdin.isatty():
        raise UsageError("Name some images or folders, as in: howhard score photos/")
    with progress_bar() as progress:
        table = howhard.score(
            paths if paths and "-" not in paths else _with_standard_input(paths or ["-"]),
            model=model,
            output=output,
            heatmaps=heatmaps,
            unique=True,
            workers=workers,
            device=device,
            max_pixels=max_pixels,
            progress=progress,
        )
    if as_json:
        print_json(table)
    elif sys.stdout.isatty():
        print_extremes(table)
    elif output is None:
        _print_csv(table)
    say_counts(table)
    if output:
        say(f"Scores: {output}")
    save_report(table, report)
    if table.frame["score"].has_nulls():
        raise typer.Exit(SOME_INPUTS_FAILED)


def _with_standard_input(paths: list[str]) -> Iterator[str]:
    for path in paths:
        if path != "-":
            yield path
            continue
        text = os.fsdecode(sys.stdin.buffer.read()).removeprefix("\ufeff")
        listed = list(
            filter(None, text.split("\0") if "\0" in text else text.replace("\r\n", "\n").split("\n"))
        )
        if not listed:
            raise HowhardError("Standard input held no paths.")
        yield from listed


def _print_csv(table: "ScoreTable") -> None:
    from howhard.tables.writer import to_csv

    for number, part in enumerate(table.frame.iter_slices()):
        typer.echo(to_csv(part, header=number == 0).encode(), nl=False)
