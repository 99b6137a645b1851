"""Figures go to standard output; messages and progress go to standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from howhard.core.errors import as_options
from howhard.core.progress import Progress
from howhard.core.results import Result

if TYPE_CHECKING:
    import polars as pl

    from howhard.data.tables.scores import ScoreTable
    from howhard.document.document import Outcome
    from howhard.document.writer import Documented
    from howhard.viewer.viewing import Viewer

FAILED = 1
WRONG_USAGE = 2
SOME_INPUTS_FAILED = 3

_SECONDS_BETWEEN_LOG_LINES = 30

said: set[str] = set()
"""What the running command has printed on standard error."""


def finish(
    result: "Outcome | ScoreTable",
    *,
    output: Path | None = None,
    report: Path | None = None,
    as_json: bool = False,
    overwrite: bool = False,
    show: Callable[[Any], None] | None = None,
) -> None:
    """How every command ends. Files are written first, so a pipe that closes early cannot cost them.

    `show` prints the result in place of its document's text.
    """
    say(*result.notes)
    if output:
        result.write(output, overwrite=overwrite)
        say(f"Output: {output}")
    save_report(result, report, overwrite)
    (print_json if as_json else show or print_text)(result)
    if result.failed:
        raise typer.Exit(SOME_INPUTS_FAILED)


def say(*messages: str) -> None:
    said.update(messages)
    for message in messages:
        typer.echo(_inert(as_options(message)), file=sys.stderr)


def _inert(text: object) -> str:
    from howhard.document.terminal import inert

    return inert(text, sys.stderr.encoding)


def print_text(result: "Documented") -> None:
    from howhard.document.terminal import print_document

    print_document(result.document(), sys.stdout, as_options)


def print_json(result: "Result | ScoreTable | Viewer") -> None:
    typer.echo(json.dumps(result.to_dict(), indent=2))


def print_csv(frame: "pl.DataFrame | pl.LazyFrame") -> None:
    """A pipe gets exact UTF-8, and a terminal nothing that could steer it. No large table is held twice."""
    from howhard.data.tables.writer import to_csv
    from howhard.document.terminal import inert

    def put(text: str) -> None:
        typer.echo(inert(text, sys.stdout.encoding) if sys.stdout.isatty() else text.encode(), nl=False)

    put(to_csv(frame.lazy().clear().collect()))
    for part in frame.lazy().collect_batches():
        put(to_csv(part, header=False))


def save_report(result: "Documented", path: Path | None, overwrite: bool = False) -> None:
    if path:
        from howhard.document.writer import write_report

        document = result.document()
        write_report(replace(document, notes=[*map(as_options, document.notes)]), path, overwrite=overwrite)
        say(f"Report: {path}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar for each stage on a terminal, and an occasional line in a log."""
    if not sys.stderr.isatty():
        yield _log_progress()
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:

        def update(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bar.add_task(_inert(stage), total=total)
            bar.update(tasks[stage], completed=done, total=total, visible=done != total)

        yield update


def _log_progress() -> Progress:
    last_line = time.monotonic()

    def update(stage: str, done: int, total: int | None) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            say(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""))

    return update
