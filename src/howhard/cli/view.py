from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import print_json, save_report, say
from howhard.cli.table_options import Tables


def view(
    scores: Annotated[Path, typer.Argument(help="A score table, human or predicted, of any size.")],
    tables: Tables,
    images: dataset_options.Images = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="Draw heat maps with this model. Not needed for fast.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write the page as one file, and serve nothing.")
    ] = None,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Browse a score table: search, sort, filter, and see heat maps.

    It prints a link, and serves the page on this machine only, until Ctrl-C.
    """
    table = tables.read(scores)
    say(*table.notes)
    if report:
        from howhard.viewer.viewing import table_document

        save_report(table_document(table, images=images, model=model), report, overwrite)
        return
    viewer = howhard.view(table, images=images, model=model, port=port, browser=browser)
    with suppress(KeyboardInterrupt):
        say(f"Serving {viewer.rows:,} row{'s' * (viewer.rows != 1)} at this link, until Ctrl-C:")
        print_json(viewer) if as_json else typer.echo(viewer.url)
        viewer.wait()
