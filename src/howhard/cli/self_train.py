from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import SOME_INPUTS_FAILED, print_json, print_table, progress_bar, save_report, say
from howhard.errors import UsageError

if TYPE_CHECKING:
    from howhard.curriculum.self_training import SelfTraining

_HEURISTICS = "none, rand, gt-difficulty, pr-difficulty, hi-confidence, lo-confidence or lo-confidence+pr-difficulty."


def self_train(
    labelled: dataset_options.DatasetPath,
    pool: Annotated[
        str | None, typer.Argument(help="The images to label: a folder, or a dataset whose labels are ignored.")
    ] = None,
    test: Annotated[Path | None, typer.Option(metavar="DATASET", help="Labelled images to measure mAP on.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the pool's labels to a table.")
    ] = None,
    heuristic: Annotated[str, typer.Option(metavar="NAME", help=_HEURISTICS)] = "hi-confidence",
    compare: Annotated[bool, typer.Option("--compare", help="Measure every heuristic on the test set.")] = False,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Predicted difficulty. Default: the default model's.")
    ] = None,
    human_scores: Annotated[
        Path | None, typer.Option(metavar="FILE", help="People's scores, for gt-difficulty.")
    ] = None,
    per_round: Annotated[int, typer.Option(help="Images that each round takes from the pool (k).")] = 50,
    rounds: Annotated[int, typer.Option(help="The most rounds.")] = 20,
    candidates: Annotated[
        float, typer.Option(help="The combined heuristic's shortlist (K). Below 1, a share of the pool left.")
    ] = 2000,
    centring: Annotated[
        float, typer.Option(help="From 0, the SVM's own threshold, to 1, midway between the two sides' mean margins.")
    ] = 0.75,
    keep_labels: Annotated[
        int | None, typer.Option(metavar="N", help="Hide all but N images' labels; the rest join the pool.")
    ] = None,
    repeats: Annotated[int, typer.Option(help="Draw those N images this many times.")] = 1,
    backbone: Annotated[
        str, typer.Option(metavar="NAME", help="A timm or transformers model, or an ONNX file.")
    ] = "facebook/dinov2-small",
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    test_images: Annotated[Path | None, typer.Option(metavar="DIR", help="As --images, for the test set.")] = None,
    test_subset: Annotated[str | None, typer.Option(metavar="NAME", help="As --subset, for the test set.")] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Label a pool of images from a small labelled set, by self-training."""
    dataset_options.check_table_output(output, labelled, Path(pool) if pool else None, test, scores, human_scores)
    if not test and (test_images or test_subset):
        raise UsageError("--test-images and --test-subset describe the dataset given as --test.")
    if not (output or test or report or as_json):
        raise UsageError("Say where the pool's labels should go, with -o FILE, or measure with --test.")
    with progress_bar() as progress:
        result = howhard.self_train(
            howhard.read_dataset(labelled, images=images, subset=subset),
            pool,
            howhard.read_dataset(test, images=test_images, subset=test_subset) if test else None,
            scores=scores,
            human_scores=human_scores,
            heuristic=heuristic,
            compare=compare,
            per_round=per_round,
            rounds=rounds,
            candidates=candidates,
            centring=centring,
            keep_labels=keep_labels,
            repeats=repeats,
            backbone=backbone,
            seed=seed,
            device=device,
            progress=progress,
        )
    say(*result.notes)
    if output:
        result.write(output)
    save_report(result, report)
    if as_json:
        print_json(result)
    else:
        _print_tables(result)
    if result.failed_images:
        raise typer.Exit(SOME_INPUTS_FAILED)


def _print_tables(result: "SelfTraining") -> None:
    from howhard.curriculum import summary

    print_table(*summary.label_table(result))
    if result.heuristics:
        print_table(*summary.round_table(result), "mAP by round")
        print_table(*summary.heuristic_table(result), summary.heuristic_title(result))
    typer.echo(summary.self_training_sentence(result))
