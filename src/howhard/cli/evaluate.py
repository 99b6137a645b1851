from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import options
from howhard.cli.output import finish
from howhard.cli.table_options import Tables


def evaluate(
    predicted: Annotated[Path, typer.Argument(help="The score table to judge.")],
    human: Annotated[Path, typer.Argument(help="The score table to judge it by.")],
    tables: Tables,
    predicted_column: Annotated[
        str | None, typer.Option(metavar="NAME|N", help="PREDICTED's column of scores, if --score-column is HUMAN's.")
    ] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare predicted scores with human ones."""
    if predicted_column is None:
        ours, theirs = tables.read_each(predicted, human)
    else:
        ours, theirs = replace(tables, score_column=predicted_column).read(predicted), tables.read(human)
    finish(howhard.evaluate(ours, theirs), report=report, as_json=as_json, overwrite=overwrite)
