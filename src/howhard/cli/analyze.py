from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import print_table, progress_bar, say

if TYPE_CHECKING:
    from howhard.analysis.analyzer import Analysis


def analyze(
    dataset: dataset_options.DatasetPath,
    scores: options.ScoresFile,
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
) -> None:
    """Find what makes a dataset's images hard.

    Sets the scores beside the annotations (objects, their size and place, classes) and beside simple measures of the
    pixels, called baselines.
    """
    from howhard.data.tables.writer import write_table

    dataset_options.check_table_output(output, dataset, scores, class_ap, split, file_sizes)
    with progress_bar() as progress:
        result = howhard.analyze(
            dataset,
            scores,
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
    options.conclude(
        result,
        _print_tables,
        notes=result.notes,
        write=partial(write_table, result.table),
        output=output,
        report=report,
        as_json=as_json,
        failed_images=result.failed_images,
    )


def _print_tables(result: "Analysis") -> None:
    from howhard.analysis import summary

    title = f"Kendall's τ with the score, and 95% intervals, on {result.n:,} images"
    print_table(*summary.measure_table("Property", result.properties), title)
    say(*summary.measure_notes(result.properties))
    if result.classes:
        print_table(*summary.class_table(result), "Classes, easiest first")
    if sentence := summary.ap_sentence(result):
        typer.echo(f"{sentence}\n")
    if result.baselines:
        print_table(*summary.measure_table("Baseline", result.baselines), "Baselines")
        say(*summary.measure_notes(result.baselines))
