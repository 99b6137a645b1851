"""What the viewer hands out. A picture is asked for by its row's number, so no request can name a file."""

import functools
import re
from urllib.parse import parse_qs

import msgspec

from howhard.document.document import Document
from howhard.document.explorer.block import Explorer
from howhard.document.explorer.drawing import draw_served
from howhard.document.explorer.outline import outline, shown_columns
from howhard.document.explorer.previews import Preview, preview
from howhard.document.html import page
from howhard.viewer.search import Query, Search

_SIDES = {"small": 400, "large": 1400}
_PREVIEWS_KEPT = {"small": 1000, "large": 20}


class Site:
    def __init__(self, document: Document) -> None:
        (self._explorer,) = (block for block in document.blocks if isinstance(block, Explorer))
        self._frame = self._explorer.rows.collect()
        rows = shown_columns(self._frame)
        facts = outline(self._explorer, rows)
        self._search = Search(rows, facts)
        self._page = page(document, lambda _: draw_served(facts)).encode()
        self._previews = {
            size: functools.lru_cache(kept)(functools.partial(self._preview, size))
            for size, kept in _PREVIEWS_KEPT.items()
        }

    def answer(self, path: str, query: str) -> tuple[str, bytes] | None:
        """The media type and the content, or None if there is no such thing. A bad query raises `ValueError`."""
        if not path:
            return "text/html; charset=utf-8", self._page
        if path == "rows":
            value = self._search.find(msgspec.json.decode(parse_qs(query).get("query", ["{}"])[0], type=Query))
        elif (asked := re.fullmatch(r"(row|small|large)/([0-9]{1,12})", path)) and int(asked[2]) < self._frame.height:
            at = int(asked[2])
            value = self._search.rows([at]) if asked[1] == "row" else self._previews[asked[1]](at)
        else:
            return None
        return "application/json", msgspec.json.encode(value)

    def _preview(self, size: str, at: int) -> Preview:
        row = self._frame.row(at, named=True)
        return preview(self._explorer.pictures, row, _SIDES[size], heat=size == "large", quality=82)
