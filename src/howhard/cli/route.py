from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import print_json, print_table, progress_bar, save_report, say


def route(
    dataset: dataset_options.DatasetPath,
    scores: options.ScoresFile,
    cheap: Annotated[Path, typer.Option(metavar="PATH", help="The cheap model's predictions.")],
    costly: Annotated[Path, typer.Option(metavar="PATH", help="The costly model's predictions.")],
    cheap_cost: Annotated[float, typer.Option(help="The cheap model's cost for an image, in any unit.")],
    costly_cost: Annotated[float, typer.Option(help="The costly model's, in the same unit.")],
    scorer_cost: Annotated[float, typer.Option(help="The cost of scoring an image, in the same unit.")] = 0,
    budget: Annotated[
        float | None, typer.Option(help="The mean cost allowed for an image. Default: half go to each model.")
    ] = None,
    metric: dataset_options.Metric = None,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write each image's route to a table."),
    ] = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Find the score above which images should go to a costly model instead of a cheap one."""
    from howhard.curation import summary
    from howhard.tables.writer import write_table

    dataset_options.check_table_output(output, dataset, scores, cheap, costly)
    with progress_bar() as progress:
        result = howhard.route(
            dataset,
            scores,
            cheap,
            costly,
            cheap_cost=cheap_cost,
            costly_cost=costly_cost,
            scorer_cost=scorer_cost,
            budget=budget,
            metric=metric and metric.value,
            images=images,
            subset=subset,
            seed=seed,
            progress=progress,
        )
    say(*result.notes)
    if as_json:
        print_json(result)
    else:
        print_table(*summary.curve_table(result), f"Thresholds, on {result.n:,} images")
        print_table(*summary.option_table(result), "At the budget, with 95% intervals")
        typer.echo("\n".join(summary.routing_sentences(result)))
    if output:
        write_table(result.table, output)
    save_report(result, report)
