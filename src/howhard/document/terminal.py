"""A document as text for a terminal or a pipe."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TextIO

from howhard.document.blocks import Block, Blocks, Figures, Gallery, Notes, Section, Table, Text, present
from howhard.document.explorer.block import Explorer
from howhard.document.plots import Plot

if TYPE_CHECKING:
    from rich.console import RenderableType

    from howhard.document.document import Document

_ROWS_AT_EACH_END = 25
_IMAGES_AT_EACH_END = 5
_PIPE_WIDTH = 160
# Control characters, those that reverse the text after them, and the surrogates of a name that is not UTF-8.
_STEERING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPELLED = {
    "τ": "tau",
    "ν": "nu",
    "ρ": "rho",
    "−": "-",
    "–": "-",
    "…": "...",
    "×": "x",
    "≥": ">=",
    "≤": "<=",
    "→": "->",
}


def inert(text: object, encoding: str | None = None) -> str:
    """Text that cannot steer a terminal, and that a stream in `encoding` can take."""
    safe, encoding = _STEERING.sub("?", str(text)), encoding or "utf-8"
    for sign in _SPELLED.keys() & set(safe):
        if not sign.encode(encoding, "ignore"):
            safe = safe.replace(sign, _SPELLED[sign])
    return safe.encode(encoding, "backslashreplace").decode(encoding)


def print_document(document: "Document", file: TextIO, reword: Callable[[str], str] = str) -> None:
    """`reword` is for sentences, in which a command names options in place of Python's arguments."""
    from rich.console import Console

    is_terminal = file.isatty()
    width = None if is_terminal else _PIPE_WIDTH
    console = Console(file=file, markup=False, emoji=False, highlight=False, width=width, force_jupyter=False)
    blocks = list(present([Text(document.lead), *document.blocks], _is_for_terminal))
    for part in list(_parts(blocks, console.encoding, reword))[:-1]:
        console.print(part, soft_wrap=isinstance(part, str))


def _is_for_terminal(block: Block) -> bool:
    return not block.detail and not isinstance(block, Plot | Gallery)


def _parts(blocks: Blocks, encoding: str, reword: Callable[[str], str]) -> Iterator["RenderableType"]:
    from rich.text import Text as Styled

    for block in blocks:
        match block:
            case Section():
                yield Styled(inert(block.title, encoding), style="bold")
                yield from _parts(block.blocks, encoding, reword)
                continue
            case Text():
                yield inert(reword(block.text), encoding)
            case Notes():
                yield inert(reword("\n".join(block.sentences)), encoding)
            case Figures():
                yield _table(Table(("", ""), block.pairs), encoding)
            case Table():
                yield _table(block, encoding)
            case Explorer():
                yield from _parts(list(present([block.ends(_IMAGES_AT_EACH_END)])), encoding, reword)
                continue
        yield ""


def _table(table: Table, encoding: str) -> "RenderableType":
    from rich import box
    from rich.table import Column
    from rich.table import Table as Grid

    columns = (Column(inert(name, encoding), overflow="fold") for name in table.header)
    grid = Grid(*columns, box=box.SIMPLE_HEAD, show_header=any(table.header), show_edge=False, pad_edge=False)
    rows = list(table.rows)
    if (hidden := len(rows) - 2 * _ROWS_AT_EACH_END) > 1:
        rows[_ROWS_AT_EACH_END:-_ROWS_AT_EACH_END] = [[f"… {hidden:,} more rows in the report"]]
    for row in rows:
        grid.add_row(*(inert(cell, encoding) for cell in row))
    return grid
