"""A document as Markdown. Charts are left out, and a gallery becomes a list."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from howhard.document.blocks import Blocks, Figures, Gallery, Notes, Section, Table, Text, present
from howhard.document.explorer.block import Explorer
from howhard.document.plots import Plot
from howhard.document.privacy import shareable
from howhard.document.terminal import inert

if TYPE_CHECKING:
    from howhard.document.document import Document

_IMAGES_AT_EACH_END = 20
# Brackets are safe while they cannot become a link, and an underscore is safe inside a word.
_SPECIAL = re.compile(r"[\\`*<>|~$&]|\](?=[(:\[])|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?![\d.])|(?<=^\d)[.)](?= )")


def markdown(document: "Document") -> str:
    inputs = [f"{role}: {name}" for role, name in document.inputs.items()]
    closing = [Section("Notes", [Notes(document.notes)]), Section("Made from", [Notes(inputs)])]
    blocks = present([Text(document.lead), *document.blocks, *closing], lambda block: not isinstance(block, Plot))
    return "\n\n".join([f"# {_literal(document.title)}", *_paragraphs(list(blocks), 2)]) + "\n"


def _paragraphs(blocks: Blocks, level: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case Section():
                yield f"{'#' * level} {_literal(block.title)}"
                yield from _paragraphs(block.blocks, level + 1)
            case Text(text, "code"):
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
                yield "\n".join([fence, *map(inert, text.splitlines()), fence])
            case Text():
                yield "> " * (block.style == "quote") + _literal(block.text)
            case Notes():
                yield _bullets(block.sentences)
            case Figures():
                yield "\n".join(f"- {_literal(label)}: **{_literal(value)}**" for label, value in block.pairs)
            case Table():
                rule = ["---:" if block.is_numeric(column) else "---" for column in range(len(block.header))]
                rows = [map(_literal, block.header), rule, *(map(_literal, row) for row in block.rows)]
                yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
            case Explorer():
                yield from _paragraphs(list(present([block.ends(_IMAGES_AT_EACH_END)])), level)
            case Gallery():
                yield from _gallery(block)


def _gallery(gallery: Gallery) -> Iterator[str]:
    yield _bullets(" · ".join(filter(None, (card.name, card.headline, card.caption))) for card in gallery.cards)
    if (gallery.total or 0) > len(gallery.cards):
        yield f"Showing {len(gallery.cards):,} of {gallery.total:,}."


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {_literal(item)}" for item in items)


def _literal(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", inert(shareable(" ".join(text.split()))))
