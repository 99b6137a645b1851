"""A document as HTML: one file that needs no network."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import metadata
from typing import TYPE_CHECKING

from markupsafe import Markup

from howhard.document.blocks import Block, Blocks, Figures, Gallery, Notes, Section, Table, Text, present
from howhard.document.charts import draw_chart, draw_dots
from howhard.document.explorer import drawing as explorer
from howhard.document.explorer.block import Explorer
from howhard.document.gallery import draw_gallery
from howhard.document.markup import Content, asset, data_uri, joined, tag
from howhard.document.plots import Chart, Dots

if TYPE_CHECKING:
    from howhard.document.document import Document

Explore = Callable[[Explorer], Content]

_ROWS_UNFOLDED = 25
_ROWS_AT_EACH_END = 10
_LONGEST_UNBROKEN = 24
_ICON = (
    b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#3aa7c9" d="M1 10h4v5H1z"/>'
    b'<path fill="#b3a2e0" d="M6 6h4v9H6z"/><path fill="#f2703c" d="M11 1h4v14h-4z"/></svg>'
)
_CREDIT = "Ionescu et al., “How hard can it be? Estimating the difficulty of visual search in an image”, CVPR 2016"


def page(document: "Document", explore: Explore | None = None) -> str:
    """With `explore`, the page is one that a server hands out, and may ask that server for more."""
    body = _body(document, explore or _explorer_on_page)
    return _shell(document.title, body, explores=_has_explorer(document.blocks), served=explore is not None)


def fragment(document: "Document") -> str:
    """For a notebook. The styles reach nothing outside it."""
    style = tag("style", asset(__package__, "page.css"))
    return _writable(style + tag("div.howhard.embedded", _body(document, _explorer_in_frame)))


def _shell(title: str, body: Content, *, explores: bool, served: bool = False) -> str:
    """The browser is told to run only our script, and to fetch nothing but from the server that `served` the page."""
    script, style = asset(__package__, "page.js"), asset(__package__, "page.css")
    if explores:
        script, style = script + explorer.script(), style + explorer.style()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'; img-src data:"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="generator", content="howhard"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy + "; connect-src 'self'" * served),
        tag("title", f"{title} · howhard"),
        tag("link", rel="icon", href=data_uri(_ICON, "image/svg+xml")),
        tag("style", style),
    ]
    html = tag("html", tag("head", head), tag("body.howhard", body, tag("script", script)), lang="en")
    return _writable(f"<!doctype html>\n{html}\n")


def _writable(html: str) -> str:
    """A name that was not UTF-8 on disk holds surrogates."""
    return html.encode(errors="replace").decode()


def _has_explorer(blocks: Blocks) -> bool:
    return any(_has_explorer(b.blocks) if isinstance(b, Section) else isinstance(b, Explorer) for b in blocks)


def _explorer_on_page(block: Explorer) -> Content:
    return [explorer.draw_embedded(block, explorer.PAGE), tag("noscript", _ends(block, _ROWS_AT_EACH_END))]


def _explorer_in_frame(block: Explorer) -> Content:
    """The frame keeps a notebook's shortcuts away. One that is not trusted drops it, and so there is a table too."""
    inner = _shell("Images", tag("main.framed", explorer.draw_embedded(block, explorer.NOTEBOOK)), explores=True)
    rights = {"sandbox": "allow-scripts allow-downloads", "allow": "clipboard-write *"}
    return [
        tag("iframe", srcdoc=inner, title="Images", **rights),
        tag("details", tag("summary", "The hardest and the easiest, as a table"), _ends(block, 5)),
    ]


def _ends(block: Explorer, at_each_end: int) -> Content:
    return _table(ends) if (ends := block.ends(at_each_end)).rows else None


def _body(document: "Document", explore: Explore) -> Markup:
    blocks, notes = list(present(document.blocks)), Notes(document.notes)
    lead = tag("p.lead", document.lead) if document.lead else None
    headlines = [blocks.pop(0)] if blocks and isinstance(blocks[0], Figures) else []
    # Few would reach the end of a page that has an explorer.
    if _has_explorer(blocks):
        headlines += present([notes])
    else:
        blocks += present([Section("Notes", [notes])])
    subject = [tag("bdi.subject", name) for name in document.inputs.values()][:1]
    header = tag("header", tag("p.brand", "howhard ", subject), tag("h1", document.title), lead)
    opening = tag("div.opening", header, _draw(headlines, explore))
    return tag("main", opening, _draw(blocks, explore), _footer(document.inputs))


def _footer(made_from: Mapping[str, str]) -> Markup:
    inputs = [[tag("dt", tag("bdi", role)), tag("dd", tag("bdi", name))] for role, name in made_from.items()]
    return tag(
        "footer",
        [tag("h2", "Made from"), tag("dl", inputs)] if inputs else None,
        tag("p", f"Made with howhard {metadata.version('howhard')}, after {_CREDIT}."),
    )


def _draw(blocks: Blocks, explore: Explore, level: int = 2) -> Iterator[Content]:
    for block in blocks:
        match block:
            case Section():
                yield tag("section", tag(f"h{min(level, 6)}", block.title), _draw(block.blocks, explore, level + 1))
            case Explorer():
                yield explore(block)
            case _:
                yield _draw_plain(block)


def _draw_plain(block: Block | None) -> Content:
    match block:
        case Text():
            return tag({"plain": "p", "quote": "blockquote", "code": "pre"}[block.style], block.text)
        case Notes():
            return tag("ul.notes", (tag("li", sentence) for sentence in block.sentences))
        case Figures():
            return tag("dl.tiles", (_tile(label, value) for label, value in block.pairs))
        case Table():
            return _table(block)
        case Chart():
            return draw_chart(block)
        case Dots() if block.rows:
            return draw_dots(block)
        case Gallery():
            return draw_gallery(block)
    return None


def _tile(label: str, value: str) -> Markup:
    return tag("div", tag("dt", tag("bdi", label)), tag("dd.long" if len(value) > 16 else "dd", _cell(value)))


def _table(table: Table) -> Markup:
    looks = [_look(table, column) for column in range(len(table.header))]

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


def _look(table: Table, column: int) -> str:
    """Short cells stay on one line, and long ones get room for more than a word on each."""
    longest = max(len(row[column]) for row in table.rows)
    return ".number" if table.is_numeric(column) else ".short" if longest <= 12 else ".wordy" * (longest > 24)


def _cell(text: str) -> Content:
    """An interval is set small and kept whole. A word breaks only if it is too long for any screen."""
    if match := re.fullmatch(r"(\S{1,16}) (\[[^\[\]]{1,30}\]|\(no interval\)|of [\d,]+)", text):
        return joined([match[1], " ", tag("span.interval", match[2])])
    return tag("span.breakable", text) if any(len(word) > _LONGEST_UNBROKEN for word in text.split()) else text
