"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer


def _checked_report(path: Path | None) -> Path | None:
    if path:
        from howhard.report.writer import require_report_path

        require_report_path(path)
    return path


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Report = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", callback=_checked_report, help="Also write a self-contained HTML report."),
]
Seed = Annotated[int, typer.Option(min=0, help="Seed for every random choice.")]
ScoresFile = Annotated[Path, typer.Option("--scores", metavar="FILE", help="A score table, human or predicted.")]
Device = Annotated[str, typer.Option(help="Where PyTorch backbones run: auto, cpu, cuda or cuda:N.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Images in work at once. Default: enough for all cores.")]
Model = Annotated[str, typer.Option(metavar="NAME|DIR", help="fast, accurate, or a folder that train wrote.")]
VggF = Annotated[Path | None, typer.Option(metavar="FILE.onnx", help="VGG-f itself, in place of the stand-in.")]
