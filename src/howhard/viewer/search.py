"""Answer the page's questions about a table. `EmbeddedRows` in the page's rows.js gives the same answers."""

import functools
import threading
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl

from howhard.document.explorer.block import Order
from howhard.document.explorer.drawing import folded, in_order
from howhard.document.explorer.outline import Choice, Outline, bar_heights


class Query(msgspec.Struct, frozen=True):
    words: tuple[str, ...] = ()
    """Each is in lower case, and must be part of the name."""
    order: Order = "hardest"
    choices: tuple[int, ...] = ()
    """For each filter, the position of the chosen entry, or -1."""
    low: float | None = None
    high: float | None = None
    start: Annotated[int, msgspec.Meta(ge=0, le=2**40)] = 0
    count: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 0


class Search:
    def __init__(self, rows: pl.DataFrame, outline: Outline) -> None:
        self._rows, self._outline = rows, outline
        self._scores = rows["score"].to_numpy()
        self._lock = threading.Lock()
        self._in_order = functools.cache(functools.partial(in_order, rows))
        # Scrolling and dragging ask again and again about the same matches.
        self._matches = functools.lru_cache(2)(self._match)

    def find(self, query: Query) -> dict[str, Any]:
        with self._lock:
            ids, scores, bars = self._matches(query.words, query.choices, query.order)
        if query.low is not None or query.high is not None:
            low, high = -np.inf if query.low is None else query.low, np.inf if query.high is None else query.high
            ids = ids[(scores >= low) & (scores <= high)]
        return {"total": len(ids), "bars": bars, **self.rows(ids[query.start :][: query.count].tolist())}

    def rows(self, ids: list[int]) -> dict[str, Any]:
        return {
            "ids": ids,
            "columns": [column.gather(pl.Series(ids, dtype=pl.Int64)).to_list() for column in self._rows],
        }

    @functools.cached_property
    def _names(self) -> pl.Series:
        return folded(self._rows["image"])

    def _match(
        self, words: tuple[str, ...], choices: tuple[int, ...], order: Order
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        outline, passes = self._outline, np.ones(self._rows.height, bool)
        for word in words:
            passes &= self._names.str.contains(word, literal=True).to_numpy()
        for menu, at in zip(outline.filters, choices, strict=False):
            if 0 <= at < len(menu.choices):
                passes &= _passes(self._rows[menu.column], menu.choices[at]).fill_null(False).to_numpy()
        ids = self._in_order(order)
        ids = ids[passes[ids]]
        scores = self._scores[ids]
        return ids, scores, bar_heights(scores, outline.low, outline.high, len(outline.bars))


def _passes(cells: pl.Series, choice: Choice) -> pl.Series:
    match choice.test:
        case "equals":
            return cells == choice.value
        case "starts":
            return cells.str.starts_with(choice.value)
    return cells.is_not_null() if choice.test == "present" else cells.is_null()
