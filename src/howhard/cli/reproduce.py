import sys
from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import options
from howhard.cli.output import finish, progress_bar

_TABLE_HELP = (
    "properties, classes, baselines, regression, cross-class, trained-model, localization, localization-variants, "
    "self-training or sampler. May be repeated. Default: all, which takes hours on a CPU the first time."
)


def reproduce(
    data: Annotated[Path, typer.Argument(help="A folder with VSD_dataset.csv, PASCAL VOC 2012 and perhaps split.csv.")],
    table: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_TABLE_HELP)] = None,
    photographs: Annotated[int | None, typer.Option(metavar="N", help="For a quicker run, use only so many.")] = None,
    vgg_f: options.VggF = None,
    vgg_16: Annotated[Path | None, typer.Option(metavar="FILE.onnx", help="VGG-16, in place of timm's.")] = None,
    device: options.Device = "auto",
    report: options.Report = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Set the paper's tables beside ours.

    A pipe gets Markdown. Features are cached, so the same command carries on after an interruption.
    """
    with progress_bar() as progress:
        result = howhard.reproduce_paper(
            data, table, photographs=photographs, vgg_f=vgg_f, vgg_16=vgg_16, device=device, progress=progress
        )
    show = None if sys.stdout.isatty() else lambda _: typer.echo(result.to_markdown(), nl=False)
    finish(result, report=report, as_json=as_json, overwrite=overwrite, show=show)
