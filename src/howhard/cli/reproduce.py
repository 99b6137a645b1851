import sys
from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import options
from howhard.cli.output import print_json, print_table, progress_bar

_TABLE_HELP = (
    "properties, classes, baselines, regression, cross-class, localization or self-training. "
    "May be repeated. Default: all, which takes hours on a CPU the first time."
)


def reproduce(
    data: Annotated[Path, typer.Argument(help="A folder with VSD_dataset.csv, PASCAL VOC 2012 and perhaps split.csv.")],
    table: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_TABLE_HELP)] = None,
    vgg_f: options.VggF = None,
    vgg_16: Annotated[Path | None, typer.Option(metavar="FILE.onnx", help="VGG-16, in place of timm's.")] = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Set the paper's tables beside ours.

    A pipe gets Markdown. Features are cached, so the same command carries on after an interruption.
    """
    with progress_bar() as progress:
        result = howhard.reproduce_paper(data, table, vgg_f=vgg_f, vgg_16=vgg_16, device=device, progress=progress)
    if as_json:
        print_json(result)
    elif not sys.stdout.isatty():
        typer.echo(result.to_markdown())
    else:
        for each in result.tables:
            print_table(each.columns, each.text_rows(), each.title)
            typer.echo("\n".join([*each.notes, ""]))
