from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import finish, progress_bar
from howhard.cli.table_options import Tables


def route(
    dataset: dataset_options.DatasetPath,
    cheap: Annotated[Path, typer.Option(metavar="PATH", help="The cheap model's predictions.")],
    costly: Annotated[Path, typer.Option(metavar="PATH", help="The costly model's predictions.")],
    cheap_cost: Annotated[
        float, typer.Option(metavar="COST", help="The cheap model's cost for an image, in any unit.")
    ],
    costly_cost: Annotated[float, typer.Option(metavar="COST", help="The costly model's cost, in the same unit.")],
    tables: Tables,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A score table, human or predicted. Not needed with --learn.")
    ] = None,
    learn: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Learn which images gain from the costly model, and write that model here."),
    ] = None,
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
    overwrite: options.Overwrite = False,
) -> None:
    """Divide images between a cheap model and a costly one.

    Routes by difficulty, or by what it learns about your two models. Sets that beside random routing, a cascade and
    each model alone, and names the best use of the budget.
    """
    from howhard.comparison.routing.result import ROUTES
    from howhard.data.tables.outputs import check_table_output

    check_table_output(output, ROUTES, inputs=(dataset, scores, cheap, costly), overwrite=overwrite)
    with progress_bar() as progress:
        result = howhard.route(
            dataset,
            tables.read(scores),
            cheap,
            costly,
            cheap_cost=cheap_cost,
            costly_cost=costly_cost,
            scorer_cost=scorer_cost,
            budget=budget,
            learn=learn,
            metric=metric and metric.value,
            images=images,
            subset=subset,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    finish(result, output=output, report=report, as_json=as_json, overwrite=overwrite)
