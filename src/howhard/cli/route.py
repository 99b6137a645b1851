from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import print_table, progress_bar

if TYPE_CHECKING:
    from howhard.comparison.routing import Routing


def route(
    dataset: dataset_options.DatasetPath,
    scores: options.ScoresFile,
    cheap: Annotated[Path, typer.Option(metavar="PATH", help="The cheap model's predictions.")],
    costly: Annotated[Path, typer.Option(metavar="PATH", help="The costly model's predictions.")],
    cheap_cost: Annotated[
        float, typer.Option(metavar="COST", help="The cheap model's cost for an image, in any unit.")
    ],
    costly_cost: Annotated[float, typer.Option(metavar="COST", help="The costly model's cost, in the same unit.")],
    scorer_cost: Annotated[
        float, typer.Option(metavar="COST", help="The cost of scoring an image, in the same unit.")
    ] = 0,
    budget: Annotated[
        float | None,
        typer.Option(metavar="COST", help="The mean cost allowed for an image. Default: half go to each model."),
    ] = None,
    metric: dataset_options.Metric = None,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    output: Annotated[Path | None, options.table_output("each image's route")] = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Divide images between a cheap model and a costly one.

    Finds the score above which a budget lets images go to the costly model, and whether that beats choosing at random.
    Predictions are COCO detections, a YOLO folder, or a table of image,label.
    """
    from howhard.data.tables.writer import write_table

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
    options.conclude(
        result,
        _print_tables,
        notes=result.notes,
        write=partial(write_table, result.table),
        output=output,
        report=report,
        as_json=as_json,
    )


def _print_tables(result: "Routing") -> None:
    from howhard.comparison import summary

    print_table(*summary.curve_table(result), f"Thresholds, on {result.n:,} images")
    print_table(*summary.option_table(result), "At the budget, with 95% intervals")
    typer.echo("\n".join(summary.routing_sentences(result)))
