from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import options
from howhard.cli.output import print_json, print_table, say


def evaluate(
    predicted: Annotated[Path, typer.Argument(help="The score table to judge.")],
    human: Annotated[Path, typer.Argument(help="The score table to judge it by.")],
    as_json: options.Json = False,
) -> None:
    """Compare predicted scores with human ones."""
    result = howhard.evaluate(predicted, human)
    say(*result.join.notes)
    if as_json:
        print_json(result)
        return
    rows = [
        ("Images", f"{result.n:,}"),
        ("Kendall's τ", f"{result.tau:.3f} (95% interval {result.tau_low:.3f} to {result.tau_high:.3f})"),
        ("Pairs in order", f"{result.pairs_in_order:.1%}"),
        ("Mean squared error", f"{result.mse:.3f} (a constant gets {result.constant_mse:.3f})"),
    ]
    print_table(("", ""), rows)
