"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _checked_report(context: typer.Context, path: Path | None) -> Path | None:
    if path:
        from howhard.document.writer import check_report

        check_report(path, overwrite=context.params.get("overwrite", False))
    return path


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
# Eager, so that it is known when the report's name is checked.
Overwrite = Annotated[
    bool, typer.Option("--overwrite", is_eager=True, help="Replace a file that would be refused. Never an input.")
]
Report = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE.html", callback=_checked_report, help="Also write a report: one page, or Markdown for FILE.md."
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed for every random choice.")]
ScoresFile = Annotated[Path, typer.Option("--scores", metavar="FILE", help="A score table, human or predicted.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="Where PyTorch backbones run: auto, cpu, cuda or cuda:N.")]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Images to work on at once. Default: enough for all cores.")
]
Model = Annotated[str, typer.Option(metavar="NAME|DIR", help="fast, accurate, or a folder that train wrote.")]
VggF = Annotated[Path | None, typer.Option(metavar="FILE.onnx", help="VGG-f itself, in place of the stand-in.")]


def table_output(contents: str) -> Any:
    return typer.Option("--output", "-o", metavar="FILE", help=f"Write {contents} as .csv, .jsonl or .parquet.")
