from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import print_table, progress_bar
from howhard.core.errors import UsageError
from howhard.core.limits import DEFAULT_BACKBONE

if TYPE_CHECKING:
    from howhard.localization.localization import Localization


def localize(
    dataset: dataset_options.DatasetPath,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.json", help="Write the boxes as COCO JSON.")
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
    backbone: Annotated[str, typer.Option(metavar="NAME", help="A timm or transformers model.")] = DEFAULT_BACKBONE,
    size: Annotated[
        int | None, typer.Option(metavar="N", help="The backbone's input size in pixels. Default: its own.")
    ] = None,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Find objects' boxes from image-level labels alone.

    Gives one box for each label of each image. True boxes, if there are any, only measure the result (CorLoc).
    """
    data = howhard.read_dataset(dataset, images=images, subset=subset)
    if output:
        _check_output(output, data.source, scores)
    elif not report and not data.has_boxes:
        raise UsageError("Say where the boxes should go, with -o FILE.json or --report FILE.html.")
    with progress_bar() as progress:
        result = howhard.localize(
            data,
            scores,
            order=order,
            compare=compare,
            iterations=iterations,
            batches=batches,
            repeats=repeats,
            backbone=backbone,
            size=size,
            seed=seed,
            device=device,
            progress=progress,
        )
    options.conclude(
        result,
        _print_tables,
        notes=result.notes,
        write=result.write,
        output=output,
        report=report,
        as_json=as_json,
        failed_images=result.failed_images,
    )


def _check_output(output: Path, *inputs: Path | None) -> None:
    if output.suffix.lower() != ".json" or output.is_dir():
        raise UsageError(f"{output}: the boxes are COCO JSON, so name a file that ends in .json.")
    # The annotations of a subset that was not read are the user's too.
    if output.exists() and any(path and output.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise UsageError(f"{output} is among the inputs. Choose another name for the output.")


def _print_tables(result: "Localization") -> None:
    from howhard.localization import summary

    print_table(*summary.class_table(result), "CorLoc of each class, by iteration" if result.corloc else None)
    if result.corloc:
        print_table(*summary.order_table(result.corloc), "CorLoc, with 95% intervals over images")
    typer.echo(summary.localization_sentence(result))
