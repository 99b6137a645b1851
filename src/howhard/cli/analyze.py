from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import SOME_INPUTS_FAILED, print_json, print_table, progress_bar, save_report, say

if TYPE_CHECKING:
    from howhard.analysis.analyzer import Analysis


def analyze(
    dataset: dataset_options.DatasetPath,
    scores: options.ScoresFile,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    baselines: Annotated[bool, typer.Option(help="Measure the baselines, which read every image.")] = True,
    class_ap: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of class,ap: a model's AP for each class.")
    ] = None,
    split: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of image,split: fit on train rows, measure on val rows."),
    ] = None,
    file_sizes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of image,bytes, for files that were saved again."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write each image's values to a table."),
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Find what makes a dataset's images hard: properties, classes and baselines."""
    from howhard.tables.writer import write_table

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
    say(*result.notes)
    if as_json:
        print_json(result)
    else:
        _print_tables(result)
    if output:
        write_table(result.table, output)
    save_report(result, report)
    if result.failed_images:
        raise typer.Exit(SOME_INPUTS_FAILED)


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
