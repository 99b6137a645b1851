from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import finish, progress_bar
from howhard.cli.table_options import Tables
from howhard.core.errors import UsageError


def localize(
    dataset: dataset_options.DatasetPath,
    tables: Tables,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.json", help="Write the boxes as COCO JSON.")
    ] = None,
    max_boxes: Annotated[int, typer.Option(metavar="N", help="The most boxes for one label of an image.")] = 1,
    preset: Annotated[
        str | None, typer.Option(metavar="paper", help="The paper's protocol: a CNN on each proposed window.")
    ] = None,
    order: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="How images join: standard (all at once), easy-to-hard, random or hard-to-easy."
        ),
    ] = "standard",
    compare: Annotated[bool, typer.Option("--compare", help="Measure all four orders on the true boxes.")] = False,
    scores: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A score table, for orders by difficulty. Default: score the images."),
    ] = None,
    iterations: Annotated[int, typer.Option(metavar="N", help="How many times to fit the SVM and pick the boxes.")] = 9,
    batches: Annotated[
        int, typer.Option(metavar="N", help="How many batches the images join in, unless the order is standard.")
    ] = 3,
    repeats: Annotated[int, typer.Option(metavar="N", help="Average CorLoc over this many seeds.")] = 1,
    windows: Annotated[
        int | None, typer.Option(metavar="N", help="The preset's windows an image. Default: 48.")
    ] = None,
    cost: Annotated[float, typer.Option(metavar="X", help="The SVM's penalty, summed over the positives.")] = 4,
    folds: Annotated[int, typer.Option(metavar="N", help="Pick boxes with SVMs that did not see their fold.")] = 1,
    relocalize: Annotated[
        str, typer.Option(metavar="all|joined", help="Whose boxes are updated before their batch joins.")
    ] = "all",
    backbone: Annotated[
        str | None, typer.Option(metavar="NAME", help="A timm or transformers model. Default: DINOv2, or the preset's.")
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(metavar="N", help="The backbone's input size in pixels. Default: its own, or the preset's 96."),
    ] = None,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    report: options.Report = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find objects' boxes from image-level labels alone.

    Gives a box for each label of each image. True boxes, if there are any, only measure the result (CorLoc).
    """
    from howhard.core.outputs import check_output
    from howhard.data.datasets.export.coco_writer import COCO_FILE

    if output and output.suffix.lower() != ".json":
        raise UsageError(f"{output}: the boxes are COCO JSON, so name a file that ends in .json.")
    data = howhard.read_dataset(dataset, images=images, subset=subset)
    check_output(output, COCO_FILE, inputs=(data.source, scores), overwrite=overwrite)
    if not output and not report and not data.has_boxes:
        raise UsageError("Say where the boxes should go, with -o FILE.json or --report FILE.html.")
    with progress_bar() as progress:
        result = howhard.localize(
            data,
            tables.read(scores),
            preset=preset,
            max_boxes=max_boxes,
            order=order,
            compare=compare,
            iterations=iterations,
            batches=batches,
            repeats=repeats,
            windows=windows,
            cost=cost,
            folds=folds,
            relocalize=relocalize,
            backbone=backbone,
            size=size,
            seed=seed,
            device=device,
            progress=progress,
        )
    finish(result, output=output, report=report, as_json=as_json, overwrite=overwrite)
