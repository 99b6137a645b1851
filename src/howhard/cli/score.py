import gc
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import options
from howhard.cli.listed_paths import with_standard_input
from howhard.cli.output import finish, print_csv, progress_bar, say
from howhard.cli.score_summary import print_extremes, say_counts
from howhard.core.errors import UsageError
from howhard.core.limits import MAX_PIXELS

if TYPE_CHECKING:
    from howhard.data.tables.scores import ScoreTable

_PATHS_HELP = (
    "Images, folders, annotated datasets, zip, tar or Parquet files, videos, or URLs. "
    "With - or none: paths on standard input."
)
_OUTPUT_HELP = "Write .csv, .jsonl or .parquet. Run again, it scores only what is new or has changed."
_RAY_HELP = "Score on a Ray cluster. An address may follow: auto, local or HOST:PORT. Needs -o."
_RAY_ADDRESS = re.compile(r"auto|local|(ray://)?([\w.-]+|\[[\da-fA-F:]+\]):\d+")


def score(
    paths: Annotated[list[str] | None, typer.Argument(help=_PATHS_HELP, metavar="PATH")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP)] = None,
    model: options.Model = "fast",
    report: options.Report = None,
    heatmaps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw which regions make each image hard.")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="Frames to take from each second of a video. Default: 1.")
    ] = None,
    workers: options.Workers = None,
    device: options.Device = "auto",
    max_pixels: Annotated[int, typer.Option(min=1, metavar="N", help="Larger images fail at once.")] = MAX_PIXELS,
    ray: Annotated[bool, typer.Option("--ray", help=_RAY_HELP)] = False,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score images by how hard they are for a person to search.

    A score is for a whole picture: scoring a crop does not tell how hard its object is to find.

    With no -o, a terminal gets a summary and a pipe gets CSV. The exit status is 3 if any image failed.
    """
    with _loading_for_good():
        scoring, paths = _on_ray(paths or [], output) if ray else (howhard.score, paths)
    if not paths and sys.stdin.isatty():
        raise UsageError("Name some images or folders, as in: howhard score photos/")
    # Ray prints news of its nodes on standard output, which is for results.
    with _hint_on_interrupt(output), progress_bar() as progress, redirect_stdout(sys.stderr):
        table = scoring(
            with_standard_input(paths or ["-"]),
            model=model,
            output=output,
            heatmaps=heatmaps,
            overwrite=overwrite,
            unique=True,
            fps=fps,
            workers=workers,
            device=device,
            max_pixels=max_pixels,
            progress=progress,
        )
    say_counts(table)
    if output:
        say(f"Scores: {output}")
    finish(table, report=report, as_json=as_json, overwrite=overwrite, show=partial(_show, is_saved=bool(output)))


def _show(table: "ScoreTable", *, is_saved: bool) -> None:
    if sys.stdout.isatty():
        print_extremes(table)
    elif not is_saved:
        print_csv(table.lazy())


def _on_ray(paths: list[str], output: Path | None) -> tuple[Callable[..., "ScoreTable"], list[str]]:
    """Typer has no option whose value is optional, so the address arrives among the paths."""
    if output is None:
        raise UsageError("--ray needs a file to write, as in: -o scores.parquet")
    addresses = [path for path in paths if _RAY_ADDRESS.fullmatch(path) and not os.path.lexists(path)]
    if len(addresses) > 1:
        raise UsageError(f"--ray takes one address, not {' and '.join(addresses)}.")
    os.environ.setdefault("RAY_DATA_LOG_LEVEL", "ERROR")
    scoring = partial(howhard.score_on_ray, address=addresses[0] if addresses else None)
    return scoring, [path for path in paths if path not in addresses]


@contextmanager
def _loading_for_good() -> Iterator[None]:
    """Libraries make no garbage. Searching them for it, as they load and again at the end, slows a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _hint_on_interrupt(output: Path | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        from howhard.scoring.journal import ROWS_ARE_KEPT, journal_path

        if output and journal_path(output).exists():
            say(f"Interrupted. {ROWS_ARE_KEPT}")
        raise
