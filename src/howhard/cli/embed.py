from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import options
from howhard.cli.output import finish, progress_bar


def embed(
    images: Annotated[list[str], typer.Argument(help="Folders, files, or anything else that score takes.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="An .npz or .parquet file.")],
    model: options.Model = "fast",
    device: options.Device = "auto",
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Export each image's features, for FiftyOne and the like."""
    from howhard.selection.embedding import check_embeddings_output

    check_embeddings_output(output, *images, model, overwrite=overwrite)
    with progress_bar() as progress:
        result = howhard.embed(images, model=model, device=device, progress=progress)
    finish(result, output=output, as_json=as_json, overwrite=overwrite)
