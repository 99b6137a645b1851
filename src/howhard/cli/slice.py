from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import finish, progress_bar, say
from howhard.cli.table_options import Tables
from howhard.core.errors import UsageError


def slice(
    dataset: dataset_options.DatasetPath,
    scores: options.ScoresFile,
    predictions: Annotated[
        list[str],
        typer.Option(
            "--predictions",
            "-p",
            metavar="[NAME=]PATH",
            help="A model's detections, or its table of image,label. Repeat for each model.",
        ),
    ],
    tables: Tables,
    buckets: Annotated[int, typer.Option(metavar="N", help="How many levels of difficulty.")] = 5,
    metric: dataset_options.Metric = None,
    confidence: Annotated[
        float, typer.Option(min=0, metavar="X", help="The list of mistakes ignores detections below this.")
    ] = 0.5,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    mistakes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write every mistake, the likeliest wrong label first, as .csv, .jsonl or .parquet."
        ),
    ] = None,
    output: Annotated[Path | None, options.table_output("the easiest bucket's failed images")] = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find where a model fails, and which labels may be wrong.

    Gives accuracy or mAP by difficulty, class and object size, and lists each mistake, the likeliest wrong label first.
    """
    from howhard.comparison.slicing.result import FAILURES, MISTAKES
    from howhard.data.tables.outputs import check_table_output

    models = _models(predictions)
    if output and mistakes and output.resolve() == mistakes.resolve():
        raise UsageError("--output and --mistakes are different tables. Give each its own file.")
    for path, kind in ((output, FAILURES), (mistakes, MISTAKES)):
        check_table_output(path, kind, inputs=(dataset, scores, *models.values()), overwrite=overwrite)
    with progress_bar() as progress:
        result = howhard.slice_metrics(
            dataset,
            tables.read(scores),
            models,
            buckets=buckets,
            metric=metric and metric.value,
            confidence=confidence,
            images=images,
            subset=subset,
            seed=seed,
            progress=progress,
        )
    if mistakes:
        result.write_mistakes(mistakes, overwrite=overwrite)
        say(f"Mistakes: {mistakes}")
    finish(result, output=output, report=report, as_json=as_json, overwrite=overwrite)


def _models(arguments: list[str]) -> dict[str, Path]:
    from howhard.comparison.slicing.slicer import model_names

    # A path such as runs/lr=0.1/labels is not a name and a path.
    pairs = [("", text) if "=" not in text or Path(text).exists() else text.split("=", 1) for text in arguments]
    usual = model_names([path for _, path in pairs])
    models = {name or default: Path(path) for (name, path), default in zip(pairs, usual, strict=True)}
    if len(models) < len(arguments):
        raise UsageError("Two models have the same name. Give each its own, as NAME=PATH.")
    return models
