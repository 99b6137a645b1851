from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import finish, progress_bar
from howhard.cli.table_options import Tables
from howhard.core.errors import UsageError


def self_train(
    labelled: dataset_options.DatasetPath,
    tables: Tables,
    pool: Annotated[
        str | None, typer.Argument(help="The images to label: a folder, or a dataset whose labels are ignored.")
    ] = None,
    test: Annotated[Path | None, typer.Option(metavar="DATASET", help="Labelled images to measure mAP on.")] = None,
    output: Annotated[Path | None, options.table_output("the pool's labels")] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="paper", help="The paper's protocol: an SVM for each class, on a CNN.")
    ] = None,
    heuristic: Annotated[
        str, typer.Option(metavar="NAME", help="Which images each round takes; see above.")
    ] = "hi-confidence",
    compare: Annotated[bool, typer.Option("--compare", help="Measure every heuristic on the test set.")] = False,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A score table, for pr-difficulty. Default: score the images.")
    ] = None,
    human_scores: Annotated[
        Path | None, typer.Option(metavar="FILE", help="People's scores, for gt-difficulty.")
    ] = None,
    per_round: Annotated[
        int | None,
        typer.Option(metavar="N", help="Images that a round takes. Default: an even share, or the preset's 50."),
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="Stop after so many rounds.")] = 20,
    candidates: Annotated[
        float, typer.Option(metavar="N", help="How many of the least sure to shortlist. Below 1, a share of the pool.")
    ] = 2000,
    centring: Annotated[
        float,
        typer.Option(
            metavar="X", help="With the preset, move each SVM's threshold: 1 is midway between its two sides."
        ),
    ] = 0,
    difficulty_prior: Annotated[
        bool, typer.Option("--difficulty-prior", help="Let difficulty bear on how many classes an image holds.")
    ] = False,
    keep_labels: Annotated[
        int | None, typer.Option(metavar="N", help="Hide all but N images' labels; the rest join the pool.")
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Repeat --keep-labels with so many draws.")] = 1,
    backbone: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A timm or transformers model, or an .onnx file. Default: DINOv2."),
    ] = None,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    test_images: Annotated[Path | None, typer.Option(metavar="DIR", help="As --images, for the test set.")] = None,
    test_subset: Annotated[str | None, typer.Option(metavar="NAME", help="As --subset, for the test set.")] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    report: options.Report = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Label a pool of images from a few labelled ones.

    Each round labels some of the pool, and learns from it. --heuristic says which images it takes:

    \b
      hi-confidence, lo-confidence  the surest, or the least sure
      pr-difficulty, gt-difficulty  the easiest by --scores or --human-scores
      lo-confidence+pr-difficulty   the easiest of the --candidates least sure
      rand, none                    any, or none
    """
    from howhard.data.tables.outputs import check_table_output
    from howhard.self_training.result import POOL_LABELS

    check_table_output(output, POOL_LABELS, inputs=(labelled, pool, test, scores, human_scores), overwrite=overwrite)
    if not test and (test_images or test_subset):
        raise UsageError("--test-images and --test-subset describe the dataset given as --test.")
    if not (output or test or report or as_json):
        raise UsageError("Say where the pool's labels should go, with -o FILE, or measure with --test.")
    predicted, human = tables.read_each(scores, human_scores)
    with progress_bar() as progress:
        result = howhard.self_train(
            howhard.read_dataset(labelled, images=images, subset=subset),
            pool,
            howhard.read_dataset(test, images=test_images, subset=test_subset) if test else None,
            preset=preset,
            scores=predicted,
            human_scores=human,
            heuristic=heuristic,
            compare=compare,
            per_round=per_round,
            rounds=rounds,
            candidates=candidates,
            centring=centring,
            difficulty_prior=difficulty_prior,
            keep_labels=keep_labels,
            repeats=repeats,
            backbone=backbone,
            seed=seed,
            device=device,
            progress=progress,
        )
    finish(result, output=output, report=report, as_json=as_json, overwrite=overwrite)
