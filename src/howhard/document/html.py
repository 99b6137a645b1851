"""A document as HTML: one file that needs no network."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata, resources
from typing import TYPE_CHECKING

from markupsafe import Markup

from howhard.document.blocks import Blocks, Figures, Gallery, Notes, Section, Table, Text, present
from howhard.document.drawing import draw_chart, draw_dots
from howhard.document.gallery import draw_gallery
from howhard.document.markup import Content, joined, tag
from howhard.document.plots import Chart, Dots

if TYPE_CHECKING:
    from howhard.document.document import Document

_ROWS_UNFOLDED = 25
_LONGEST_UNBROKEN = 24
_CREDIT = "Ionescu et al., “How hard can it be? Estimating the difficulty of visual search in an image”, CVPR 2016"


def asset(name: str, package: str = "howhard.document") -> Markup:
    return Markup(resources.files(package).joinpath("assets", name).read_text(encoding="utf-8"))


def page(document: "Document") -> str:
    return shell(document.title, _body(document), script=asset("tables.js"))


def fragment(document: "Document") -> str:
    """For a notebook. The styles reach nothing outside it."""
    return str(tag("style", asset("page.css")) + tag("div.howhard.embedded", _body(document)))


def shell(title: str, body: Content, *, script: Markup, style: Content = None, served: bool = False) -> str:
    """The browser is told to run only `script`, and to fetch nothing but from the server that `served` the page."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    own = " 'self' blob:; connect-src 'self'" if served else ""
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'; img-src data:{own}"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="generator", content="howhard"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("title", f"{title} · howhard"),
        tag("style", asset("page.css"), style),
    ]
    html = tag("html", tag("head", head), tag("body.howhard", body, tag("script", script)), lang="en")
    # A name that was not UTF-8 on disk holds surrogates, which cannot be written.
    return f"<!doctype html>\n{html}\n".encode(errors="replace").decode()


def header(title: str, lead: str) -> Markup:
    return tag("header", tag("p.brand", "howhard"), tag("h1", title), tag("p.lead", lead) if lead else None)


def footer(made_from: Mapping[str, str]) -> Markup:
    inputs = [[tag("dt", role), tag("dd", tag("bdi", name))] for role, name in made_from.items()]
    return tag(
        "footer",
        [tag("h2", "Made from"), tag("dl", inputs)] if inputs else None,
        tag("p", f"Made with howhard {metadata.version('howhard')}, after {_CREDIT}."),
    )


def _body(document: "Document") -> Markup:
    content = draw_blocks([*document.blocks, Section("Notes", [Notes(document.notes)])])
    return tag("main", header(document.title, document.lead), content, footer(document.inputs))


def draw_blocks(blocks: Blocks, level: int = 2) -> Iterator[Content]:
    for block in present(blocks):
        match block:
            case Section():
                yield tag("section", tag(f"h{min(level, 6)}", block.title), draw_blocks(block.blocks, level + 1))
            case Text():
                yield tag({"plain": "p", "quote": "blockquote", "code": "pre"}[block.style], block.text)
            case Notes():
                yield tag("ul.notes", (tag("li", sentence) for sentence in block.sentences))
            case Figures():
                yield tag("dl.tiles", (_tile(label, value) for label, value in block.pairs))
            case Table():
                yield _table(block)
            case Chart():
                yield draw_chart(block)
            case Dots() if block.rows:
                yield draw_dots(block)
            case Gallery():
                yield draw_gallery(block)


def _tile(label: str, value: str) -> Markup:
    return tag("div", tag("dt", label), tag("dd.long" if len(value) > 16 else "dd", _cell(value)))


def _table(table: Table) -> Markup:
    looks = [".number" * table.is_numeric(column) for column in range(len(table.header))]

    def row(element: str, cells: Sequence[str]) -> Markup:
        return tag("tr", (tag(element + look, _cell(cell)) for look, cell in zip(looks, cells, strict=True)))

    rows = [row("td", cells) for cells in table.rows]
    cut = _ROWS_UNFOLDED if len(rows) > _ROWS_UNFOLDED * 1.4 else len(rows)
    parts = [tag("thead", row("th", table.header)) if any(table.header) else None, tag("tbody", rows[:cut])]
    return tag(
        "div.table",
        tag("p.cue", "Scroll sideways for more columns →"),
        tag("div.scroll", tag("table", parts, tag("tbody.folded", rows[cut:]) if rows[cut:] else None), tabindex=0),
        tag("details", tag("summary", f"Show all {len(rows):,} rows")) if rows[cut:] else None,
    )


def _cell(text: str) -> Content:
    """An interval is set small and kept whole. A word breaks only if it is too long for any screen."""
    if match := re.fullmatch(r"(\S+) (\[[^\[\]]{1,30}\])", text):
        return joined([match[1], " ", tag("span.interval", match[2])])
    return tag("span.breakable", text) if any(len(word) > _LONGEST_UNBROKEN for word in text.split()) else text
