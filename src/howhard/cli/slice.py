from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import print_table, progress_bar
from howhard.core.errors import UsageError

if TYPE_CHECKING:
    from howhard.comparison.slicing import Slices


def slice(
    dataset: dataset_options.DatasetPath,
    scores: options.ScoresFile,
    predictions: Annotated[
        list[str],
        typer.Option(
            "--predictions",
            "-p",
            metavar="[NAME=]PATH",
            help="COCO detections, a YOLO folder, or a table of image,label. Repeat for each model.",
        ),
    ],
    buckets: Annotated[int, typer.Option(metavar="N", help="How many equal-sized levels of difficulty.")] = 5,
    metric: dataset_options.Metric = None,
    confidence: Annotated[
        float, typer.Option(min=0, metavar="X", help="The list of easy failures ignores detections below this.")
    ] = 0.5,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    output: Annotated[Path | None, options.table_output("every easy failure")] = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Find where a model fails, from easy images to hard.

    Gives accuracy or mAP at each level of difficulty, and lists the easy images that go wrong.
    """
    from howhard.data.tables.writer import write_table

    models = _models(predictions)
    dataset_options.check_table_output(output, dataset, scores, *models.values())
    with progress_bar() as progress:
        result = howhard.slice_metrics(
            dataset,
            scores,
            models,
            buckets=buckets,
            metric=metric and metric.value,
            confidence=confidence,
            images=images,
            subset=subset,
            seed=seed,
            progress=progress,
        )
    options.conclude(
        result,
        _print_tables,
        notes=result.notes,
        write=partial(write_table, result.failures),
        output=output,
        report=report,
        as_json=as_json,
    )


def _print_tables(result: "Slices") -> None:
    from howhard.comparison.comparison import METRICS
    from howhard.comparison.summary import slice_table

    print_table(*slice_table(result), f"By difficulty: {METRICS[result.metric]}, with 95% intervals")
    if rows := [(f.image, f"{f.score:.2f}", f.model, f.problem) for f in result.easy_failures]:
        title = f"Easy failures, {len(rows)} of {result.failures.height:,}: likely bugs or wrong labels"
        print_table(("Image", "Score", "Model", "Problem"), rows, title)


def _models(arguments: list[str]) -> dict[str, Path]:
    from howhard.comparison.slicing import model_names

    # A path such as runs/lr=0.1/labels is not a name and a path.
    pairs = [("", text) if "=" not in text or Path(text).exists() else text.split("=", 1) for text in arguments]
    usual = model_names([path for _, path in pairs])
    models = {name or default: Path(path) for (name, path), default in zip(pairs, usual, strict=True)}
    if len(models) < len(arguments):
        raise UsageError("Two models have the same name. Give each its own, as NAME=PATH.")
    return models
