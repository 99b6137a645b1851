from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import options
from howhard.cli.output import finish, progress_bar
from howhard.cli.table_options import Tables

_BACKBONE_HELP = "fast (the default), accurate, a timm or transformers name, or an .onnx file. May be repeated."


def train(
    images: Annotated[str, typer.Argument(help="A folder, an annotated dataset, or anything else that score takes.")],
    scores: Annotated[Path, typer.Argument(help="A score table for those images.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The model folder to write.")],
    tables: Tables,
    backbone: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_BACKBONE_HELP)] = None,
    regressor: Annotated[str | None, typer.Option(metavar="krr|ridge|svr", help="Default: krr.")] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="paper", help="The paper's recipe: VGG, pyramid, flip and ν-SVR.")
    ] = None,
    vgg_f: options.VggF = None,
    size: Annotated[
        int | None, typer.Option(metavar="N", help="The backbones' input size. Default: their own.")
    ] = None,
    pyramid: Annotated[bool, typer.Option("--pyramid", help="Add features of 2×2 and 3×3 crops.")] = False,
    flip: Annotated[bool, typer.Option("--flip", help="Add features of the mirror image.")] = False,
    split: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of image,split. Default: hold out a seeded quarter."),
    ] = None,
    near_copies: Annotated[bool, typer.Option(help="Keep near-copies on one side of every split and fold.")] = True,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    report: options.Report = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a model to your own images and scores."""
    with progress_bar() as progress:
        result = howhard.train(
            images,
            tables.read(scores),
            output,
            backbones=backbone,
            regressor=regressor,
            preset=preset,
            vgg_f=vgg_f,
            size=size,
            pyramid=pyramid,
            flip=flip,
            split=split,
            near_copies=near_copies,
            seed=seed,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    finish(result, report=report, as_json=as_json, overwrite=overwrite)
