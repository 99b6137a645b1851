from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import finish, progress_bar
from howhard.cli.table_options import Tables


def analyze(
    dataset: dataset_options.DatasetPath,
    scores: options.ScoresFile,
    tables: Tables,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    baselines: Annotated[bool, typer.Option(help="Also measure the pixels, which reads every image.")] = True,
    class_ap: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of class,ap: a model's AP for each class.")
    ] = None,
    split: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of image,split: fit on train rows, measure on val rows."),
    ] = None,
    file_sizes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A table of image,bytes, with the original sizes of files that were saved again."
        ),
    ] = None,
    output: Annotated[Path | None, options.table_output("each image's values")] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    report: options.Report = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find what makes a dataset's images hard.

    Sets the scores beside the annotations (objects, their size and place, classes) and beside simple measures of the
    pixels, called baselines.
    """
    from howhard.analysis.result import IMAGE_VALUES
    from howhard.data.tables.outputs import check_table_output

    check_table_output(output, IMAGE_VALUES, inputs=(dataset, scores, class_ap, split, file_sizes), overwrite=overwrite)
    with progress_bar() as progress:
        result = howhard.analyze(
            dataset,
            tables.read(scores),
            images=images,
            subset=subset,
            baselines=baselines,
            class_ap=class_ap,
            split=split,
            file_sizes=file_sizes,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    finish(result, output=output, report=report, as_json=as_json, overwrite=overwrite)
