"""Options for every command that reads score tables or other text."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, overload

import typer

from howhard.cli.dataset_options import BoxesIn
from howhard.cli.output import said, say
from howhard.core.text import decoding

if TYPE_CHECKING:
    from howhard.data.tables.scores import ScoreTable

ImageColumn = Annotated[
    str | None, typer.Option(metavar="NAME|N", help="The score table's column of images, by name or number.")
]
ScoreColumn = Annotated[
    str | None, typer.Option(metavar="NAME|N", help="The score table's column of scores, by name or number.")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The encoding of text that is not Unicode, such as cp1252 or gbk.")
]
ByStem = Annotated[bool, typer.Option("--by-stem", help="Match images by file name, even where their folders differ.")]


@dataclass(frozen=True)
class Tables:
    """How score tables are read and joined. A command's parameter of this type becomes an option for each field."""

    image_column: ImageColumn = None
    score_column: ScoreColumn = None
    by_stem: ByStem = False

    @overload
    def read(self, path: Path) -> "ScoreTable": ...
    @overload
    def read(self, path: None) -> None: ...
    def read(self, path: Path | None) -> "ScoreTable | None":
        from howhard.data.tables.scores import read_scores

        return None if path is None else read_scores(path, **vars(self))

    def read_each(self, *paths: Path | None) -> "list[Any]":
        """For a command with several tables. One that lacks the named columns may have the usual ones."""
        from howhard.data.tables.scores import read_several

        tables = iter(read_several([path for path in paths if path], **vars(self)))
        return [next(tables) if path else None for path in paths]


def with_shared_options(command: Callable[..., None], *, reads_text: bool) -> Callable[..., None]:
    """Spread each parameter that is a dataclass into its fields' options, and add the options on reading files."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    parameters = [
        spread
        for name, parameter in own.items()
        for spread in (inspect.signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]
    # A callback applies `--boxes-in`, so a command that reads a dataset need not know of it.
    for name, option, wanted in (("encoding", Encoding, reads_text), ("boxes_in", BoxesIn, "subset" in own)):
        if wanted and name not in own:
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option))

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        notes: list[str] = []
        said.clear()
        try:
            with decoding(given.get("encoding")) as notes:
                command(**{name: given[name] for name in own})
        finally:
            say(*(note for note in notes if note not in said))

    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
