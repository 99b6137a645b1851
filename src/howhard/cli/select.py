import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import SOME_INPUTS_FAILED, print_csv, print_json, print_table, say
from howhard.core.errors import UsageError, some_of

if TYPE_CHECKING:
    from howhard.selection.selection import Selection

_PREVIEW_ROWS = 10


def select(
    scores: Annotated[Path, typer.Argument(help="A score table, human or predicted.")],
    easiest: Annotated[str | None, typer.Option(metavar="N|P%", help="Keep the easiest images.")] = None,
    hardest: Annotated[str | None, typer.Option(metavar="N|P%", help="Keep the hardest images.")] = None,
    buckets: Annotated[
        int | None, typer.Option(metavar="N", help="Cut into equal-sized buckets, easiest first.")
    ] = None,
    stages: Annotated[
        int | None, typer.Option(metavar="N", help="As --buckets, but each stage holds the easier ones too.")
    ] = None,
    splits: Annotated[
        str | None, typer.Option(metavar="80/10/10", help="Make train, val and test equally difficult.")
    ] = None,
    balance: Annotated[bool, typer.Option("--balance", help="Rank and split within each class.")] = False,
    group: Annotated[
        str | None,
        typer.Option(metavar="folder|COLUMN", help="Rank within groups. With --splits, keep each group whole."),
    ] = None,
    dataset: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The annotations, for classes and for writing a subset."),
    ] = None,
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A new .txt, .csv, .jsonl or .parquet file, or a new folder.",
        ),
    ] = None,
    copy: Annotated[bool, typer.Option("--copy", help="Put copies of images in the folder, not links.")] = False,
    images_only: Annotated[
        bool,
        typer.Option("--images-only", help="Put only images in the folder, not a subset of the dataset."),
    ] = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Pick the easiest or hardest images, or divide them.

    Give one of --easiest, --hardest, --buckets, --stages and --splits. With no -o, a terminal gets a summary and a pipe
    gets CSV.
    """
    from howhard.selection.export import is_folder_name, require_new_output

    if output:
        require_new_output(output)
    if (copy or images_only) and not (output and is_folder_name(output)):
        raise UsageError("--copy and --images-only need a folder to write: add -o FOLDER.")
    result = howhard.select(
        scores,
        easiest=easiest,
        hardest=hardest,
        buckets=buckets,
        stages=stages,
        splits=splits,
        dataset=dataset,
        images=images,
        subset=subset,
        balance=balance,
        group=group,
        seed=seed,
    )
    say(*result.notes)
    missing = result.write(output, copy=copy, images_only=images_only) if output else []
    if output:
        say(f"Output: {output}")
    if as_json:
        print_json(result)
    elif output or sys.stdout.isatty():
        _print_summary(result, preview=not output)
    else:
        print_csv(result.table)
    if missing:
        say(f"Images that could not be put there ({len(missing):,}): {some_of(missing)}. See --images.")
        raise typer.Exit(SOME_INPUTS_FAILED)


def _print_summary(result: "Selection", *, preview: bool) -> None:
    rows = [
        (p.name, f"{p.n:,}", f"{p.mean_score:.3f}", f"{p.min_score:.3f} to {p.max_score:.3f}") for p in result.parts
    ]
    print_table(("Part", "Images", "Mean score", "Scores"), rows)
    if preview and len(result.parts) == 1:
        first = result.table.head(_PREVIEW_ROWS).select("score", "image").iter_rows()
        print_table(("Score", "Image"), ((f"{score:.3f}", image) for score, image in first))
    if preview:
        say("Add -o to write the selection to a file or a folder.")
