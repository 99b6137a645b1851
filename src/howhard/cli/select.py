import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import finish, print_csv, print_text, progress_bar, say
from howhard.cli.table_options import Tables
from howhard.core.errors import UsageError, some_of

if TYPE_CHECKING:
    from howhard.selection.result import Selection

_OUTPUT_HELP = (
    "A list (.txt), a table (.csv, .jsonl, .parquet), Label Studio tasks (.json), a .zip for CVAT, or a folder."
)


def select(
    scores: Annotated[Path, typer.Argument(help="A score table, human or predicted.")],
    *,
    easiest: Annotated[str | None, typer.Option(metavar="N|P%", help="Keep the easiest images.")] = None,
    hardest: Annotated[str | None, typer.Option(metavar="N|P%", help="Keep the hardest images.")] = None,
    diverse: Annotated[
        str | None, typer.Option(metavar="N|P%", help="Keep images that cover the set, such as the first to label.")
    ] = None,
    buckets: Annotated[
        int | None, typer.Option(metavar="N", help="Cut into equal-sized buckets, easiest first.")
    ] = None,
    stages: Annotated[
        int | None, typer.Option(metavar="N", help="As --buckets, but each stage holds the easier ones too.")
    ] = None,
    splits: Annotated[
        str | None, typer.Option(metavar="80/10/10", help="Make train, val and test equally difficult.")
    ] = None,
    distinct: Annotated[bool, typer.Option("--distinct", help="Take one of each group of near-copies.")] = False,
    near_copies: Annotated[bool, typer.Option(help="Keep near-copies in one split.")] = True,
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
    tables: Tables,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP)] = None,
    copy: Annotated[bool, typer.Option("--copy", help="Put copies of images in the folder, not links.")] = False,
    images_only: Annotated[
        bool,
        typer.Option("--images-only", help="Put only images in the folder, not a subset of the dataset."),
    ] = False,
    document_root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder that Label Studio serves local files from.")
    ] = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Pick easy, hard or varied images, or divide a set.

    Give one of --easiest, --hardest, --diverse, --buckets, --stages and --splits, or --distinct alone. With no -o, a
    terminal gets a summary and a pipe gets CSV.
    """
    from howhard.selection import export

    request = export.Request(output, copy, images_only, document_root, overwrite) if output else None
    if (copy or images_only) and not (request and (request.kind.is_folder or request.ending == ".zip")):
        raise UsageError("--copy and --images-only need a folder to write: add -o FOLDER.")
    if document_root and not (request and request.ending == ".json"):
        raise UsageError("--document-root is for Label Studio tasks: add -o FILE.json.")
    if request:
        request.check([scores, dataset, images])
    with progress_bar() as progress:
        result = howhard.select(
            tables.read(scores),
            easiest=easiest,
            hardest=hardest,
            diverse=diverse,
            buckets=buckets,
            stages=stages,
            splits=splits,
            distinct=distinct,
            near_copies=near_copies,
            dataset=dataset,
            images=images,
            subset=subset,
            balance=balance,
            group=group,
            seed=seed,
            progress=progress,
        )
    if request:
        placer = export.write(result, request)
        say(f"Output: {output}")
        left_out = f"Files left out as missing or not images ({len(placer.missing):,}): {some_of(placer.missing)}."
        notes = (*result.notes, *placer.notes, *([f"{left_out} See --images."] if placer.missing else []))
        result = replace(result, notes=notes, failed=len(placer.missing))
    finish(result, report=report, as_json=as_json, overwrite=overwrite, show=None if output else _show_unwritten)


def _show_unwritten(result: "Selection") -> None:
    if sys.stdout.isatty():
        print_text(result)
        say("Add -o to write the selection to a file or a folder.")
    else:
        print_csv(result.table)
