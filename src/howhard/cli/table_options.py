"""Options for every command that reads a table or writes a file."""

from typing import Annotated

import typer

ImageColumn = Annotated[
    str | None, typer.Option(metavar="NAME|N", help="The score table's column of images, by name or number.")
]
ScoreColumn = Annotated[
    str | None, typer.Option(metavar="NAME|N", help="The score table's column of scores, by name or number.")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The encoding of text that is not Unicode, such as cp1252 or gbk.")
]
ByStem = Annotated[
    bool, typer.Option("--by-stem", help="Match scores to images by file name, even where their folders differ.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace an output that would otherwise be refused. Never an input.")
]
